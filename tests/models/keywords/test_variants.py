import pytest

from models.keywords.variants import Wordings


def are_alike(first, second):
    seen = Wordings()
    assert seen.add(first.split())
    return not seen.add(second.split())


@pytest.mark.parametrize(
    "pair",
    [
        ("red running shoes", "running shoe red"),
        ("car battery", "cars batteries"),
        ("eiche tisch", "tische eiche"),
        ("wal mart", "walmart"),
        ("mortgage rates", "mortage rates"),
    ],
)
def test_order_endings_spaces_and_slips_make_no_new_keyword(pair):
    assert are_alike(*pair)
    assert are_alike(*reversed(pair))


@pytest.mark.parametrize(
    "pair", [("iphone1 case", "iphone15 case"), ("car wash", "carpet wash"), ("men shoes", "women shoes"), ("c", "c++")]
)
def test_other_models_and_other_words_are_other_keywords(pair):
    assert not are_alike(*pair)
