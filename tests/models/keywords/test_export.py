import csv
import io

from models.answers import Keyword, KeywordList
from models.keywords.export import ads_editor_csv
from models.keywords.options import Match


def listed(seed, topics):
    keywords = [Keyword(text, "expansion", "wax", 1, 3, 0, None, None, topic) for text, topic in topics.items()]
    return KeywordList(seed=seed, related=[], keywords=keywords)


def rows(export):
    return list(csv.DictReader(io.StringIO(export.csv.decode("utf-8-sig"))))


def test_each_topic_is_an_ad_group_and_no_keyword_bids_against_itself():
    lists = [listed("oak", {"oak wax größe": 1, "oak legs": 2, "oak oil": 1}), listed("legs", {"oak legs": 2})]
    found = rows(ads_editor_csv(lists, "Tables", Match.EXACT))
    assert [(row["Ad Group"], row["Keyword"]) for row in found] == [
        ("oak - wax (topic 1)", "oak wax größe"),
        ("oak - wax (topic 1)", "oak oil"),
        ("oak - wax (topic 2)", "oak legs"),
    ]
    assert {(row["Campaign"], row["Criterion Type"], row["Status"]) for row in found} == {("Tables", "Exact", "Paused")}


def test_keywords_keep_within_googles_limits():
    export = ads_editor_csv([listed("oak", dict.fromkeys(['"oak", [8] seats!', "c++ a/v", "x" * 81, "w " * 11]))])
    assert [row["Keyword"] for row in rows(export)] == ["oak 8 seats", "c++ a/v"]
    assert export.too_long == 2


def test_no_cell_is_a_formula_or_a_negative_keyword():
    texts = ["=1+1 oak", "+oak -legs", "@sum(a1) oak", "=-2+3 oak", "\x85-oak", "=", "-=cmd|x oak"]
    found = rows(ads_editor_csv([listed("=oak", dict.fromkeys(texts))], campaign="\t@home"))
    assert len(found) == 6
    assert not any(cell.startswith(("=", "+", "-", "@", "\t")) for row in found for cell in row.values())
    assert (found[0]["Campaign"], found[0]["Ad Group"], found[1]["Keyword"]) == ("'@home", "'=oak", "oak legs")
