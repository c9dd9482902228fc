import msgspec
import pytest

from adtide.keyword_tables import print_keyword_evaluation
from models.errors import UserError
from models.keywords.options import KeywordOptions
from streams.evaluation.keywords import evaluate_keywords, read_rivals
from streams.simulator import Simulator, Sizes
from tests.streams.folding import frame

OPTIONS = KeywordOptions(topics=16)


def searches(volumes):
    return frame([{"query": query, "count": count} for query, count in volumes.items()])


def test_table_3_follows_the_papers_definitions():
    volumes = {"acme red lens": 9, "acme blue tripod": 3, "acme green strap": 2, "acme bag": 5, "orbit red lens": 7}
    result = evaluate_keywords(searches(volumes), [" ACME ", "acme", "unheard"], None, OPTIONS)
    assert result.seeds == {"acme": 3, "unheard": 0}
    assert [scores.method for scores in result.methods] == ["gibbs", "lightlda", "adtide"]
    default = result.methods[-1]  # It leaves out "acme bag", which is no long tail.
    assert (default.suggested, default.precision, default.recall, default.f1) == pytest.approx((2, 1, 2 / 3, 0.8))
    assert result.precision_at_10 == {}


def test_a_seed_that_nobody_searched_has_no_figures_but_still_prints(capsys):
    result = evaluate_keywords(searches({"red lens": 9}), ["[bold]acme\x1b"], None, OPTIONS)
    assert {(scores.precision, scores.recall, scores.f1) for scores in result.methods} == {(None, None, None)}
    assert msgspec.json.decode(msgspec.json.encode(result), type=type(result)) == result
    print_keyword_evaluation(result)
    assert "[bold]acme\\x1b" in capsys.readouterr().out


def test_the_default_finds_more_simulated_rivals_than_the_paper(tmp_path, capsys):
    simulator = Simulator(0, Sizes(markets=6, brands=5, queries=2000))
    groups = simulator.world.rivals()
    (tmp_path / "rivals").write_text("\n".join(",".join(group) for group in groups))
    result = evaluate_keywords(simulator.events(20_000), [], tmp_path / "rivals", OPTIONS)
    assert set(result.seeds) == {brand for group in groups for brand in group}
    assert max(result.precision_at_10["lightlda"], 0.25) < result.precision_at_10["adtide"] < 0.401  # 4 rivals each
    assert all(0 < scores.recall <= 1 for scores in result.methods)
    assert msgspec.json.decode(msgspec.json.encode(result), type=type(result)) == result
    print_keyword_evaluation(result)
    assert "adtide-without-topics" in capsys.readouterr().out


def test_without_seeds_the_busiest_terms_serve():
    result = evaluate_keywords(Simulator(0).events(2000), [], None, OPTIONS)
    assert len(result.seeds) == 5
    assert all(result.seeds.values())


@pytest.mark.parametrize(("rows", "message"), [(0, "no queries"), (1, "--seed")])
def test_a_log_with_nothing_to_judge_is_an_error(rows, message):
    with pytest.raises(UserError, match=message):
        evaluate_keywords(searches({"red lens": 1}).head(rows), [], None, OPTIONS)


def test_rivals_may_be_phrases_and_stand_in_several_groups(tmp_path):
    (tmp_path / "rivals").write_text("\ufeffAcme orbit\r\n\nloner\nnorth peak, ACME,\na b\tc\n", "utf-8")
    assert read_rivals(tmp_path / "rivals") == {
        "acme": {"orbit", "north peak"},
        "orbit": {"acme"},
        "north peak": {"acme"},
        "a b": {"c"},
        "c": {"a b"},
    }


@pytest.mark.parametrize("content", [None, b"", b"one\na\nline\n", b"\xff\xfe a b"])
def test_a_bad_file_of_rivals_is_an_error_that_names_it(tmp_path, content):
    if content is not None:
        (tmp_path / "groups").write_bytes(content)
    with pytest.raises(UserError, match="groups"):
        read_rivals(tmp_path / "groups")
