import pytest

from models.errors import UserError
from models.events import SCHEMA
from tests.streams.logs.conftest import epoch

AOL = (
    "AnonID\tQuery\tQueryTime\tItemRank\tClickURL\n"
    '7\t"cast iron pan"\t2006-04-02 09:00:00\t2\thttp://pans.example\n'
    '7\t"cast iron pan"\t2006-04-02 09:00:00\t5\thttp://pots.example\n'
    "7\tNone\t2006-04-03 09:00:00\n"
    '9\t"kettle\t2006-04-01 08:00:00\t\t\n'
)
GOOGLE_ADS = (
    'Search terms report\n"May 1, 2026 - May 31, 2026"\n'
    "Keyword,Cost,Search term,Match type,Added/Excluded,Campaign,Ad group,Impr.,Clicks\n"
    'pan,9.10,steel pan,Broad match,None,Kitchen,Pans,"2,310",12\n'
    'pan,1.00,"pan, 28 cm",Exact match,Excluded,Kitchen,Sale,2,3\n'
    "gym,0.00,total gym,Broad match,None,Sport,Gyms,5,0\n"
    "gym,0.00,total: war,Broad match,None,Sport,Gyms,< 10,1\n"
    'Total: Search terms,10.10, --, --,, --, --,"2,317",16\n'
    ',20.00,Total: Account,,,,,"8,000",40\n'
)
PLANNER = (
    'Keyword Stats 2026-06-01 at 10_00_00\n"June 1, 2025 - May 31, 2026"\n'
    "Keyword\tSegmentation\tAvg. monthly searches\tThree month change\tCompetition\tCompetition (indexed value)\n"
    "\tAll\t9000\t\t\t\n"
    "wok\t\t1K \u2013 10K\t-90%\tLow\t1\n"
    "carbon wok\t\t50\t\u221e\tHigh\t80\n"
    "wok lid\t\t\t --\tUnknown\t\n"
)
TABLE = "user,query,ad,time\nu1,red pan,0012,2026-05-01 10:00:00\nu2,wok,,2026-05-13 10:00:00\n"


def test_aol_rows_of_one_user_query_and_time_are_one_search_and_quotes_are_text(read):
    reading = read(AOL)
    assert reading.log.layout.format == "aol"
    assert reading.events.schema == SCHEMA
    assert reading.rows("row", "query", "ad", "position") == [
        (1, '"cast iron pan"', None, None),
        (1, '"cast iron pan"', "http://pans.example", 2),
        (2, '"cast iron pan"', "http://pots.example", 5),
        (3, "none", None, None),
        (4, '"kettle', None, None),
    ]


def test_aol_is_recognised_without_its_header_and_when_files_are_joined(read):
    assert read(AOL.partition("\n")[2]).counts == (3, 2, 0)
    assert read(AOL + AOL.replace("2006", "2007")).counts == (6, 4, 0)


def test_aol_rows_of_one_search_may_lie_in_different_chunks(read, small_blocks):
    rows = [f"{user}\tq\t2006-04-02 09:00:00\t1\tad{turn}\n" for turn in range(3) for user in range(10)]
    assert read("".join(rows)).counts == (10, 30, 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_search_terms_report_gives_impressions_clicks_and_marks_but_not_totals(read, encoding):
    reading = read(GOOGLE_ADS.encode(encoding))
    assert reading.log.layout.format == "google-ads-search-terms"
    assert reading.rows("query", "ad", "count", "bid_on") == [
        ("steel pan", None, 2310, None),
        ("steel pan", "Kitchen > Pans", 12, None),
        ("pan, 28 cm", None, 2, True),
        ("pan, 28 cm", "Kitchen > Sale", 3, None),
        ("total gym", None, 5, None),
        ("total: war", "Sport > Gyms", 1, None),
    ]
    assert (reading.refused, reading.log.tally.passed_over) == ([], 2)


def test_totals_by_day_or_campaign_are_totals_too(read):
    header = "Search term,Day,Campaign,Ad group,Clicks,Impr.\n"
    reading = read(header + "Total: Recall,2026-05-01,Films,Old,1,5\nTotal: Campaign,2026-05-01,Films, --,9,90\n")
    assert reading.counts == (5, 1, 0)


def test_keyword_planner_keeps_competition_and_trend_and_a_blank_volume_is_no_error(read):
    reading = read(PLANNER.encode("utf-16"))
    assert reading.counts == (1050, 0, 0)
    assert reading.rows("competition") == pytest.approx([0.01, 0.8])
    assert reading.rows("trend") == [pytest.approx(0.1), None]


def test_search_console_clicks_name_no_ad(read):
    reading = read("Top queries,Clicks,Impressions,CTR,Position\nwok,3,90,3.3%,2.5\n")
    assert (reading.log.layout.format, reading.counts) == ("search-console", (90, 0, 0))


def test_kdd_takes_its_words_from_the_file_beside_it(read, tmp_path):
    row = "{}\t{}\t99\t300\t1\t3\t2\t{}\t1\t1\t1\t{}\n".format
    training = row(1, 4, 5, 0) + row(0, 1, 2, 8) + row(0, 1, 3, 8)
    with pytest.raises(UserError, match=r"queryid_tokensid\.txt"):
        read(training)
    (tmp_path / "queryid_tokensid.txt").write_text("5\t10|11\n2\t12\n")
    reading = read(training)
    assert reading.rows("query", "ad", "user", "count", "shown", "position") == [
        ("10 11", None, None, 4, ["300"], 2),
        ("10 11", "300", None, 1, None, 2),
        ("12", None, "8", 1, ["300"], 2),
    ]
    assert reading.causes == [(3, "missing-field")]


@pytest.mark.parametrize(
    ("text", "layout", "expected"),
    [
        ("wok\t12\n2025\t3\nsearch\t1\n", "query-volume", [("wok", 12), ("2025", 3), ("search", 1)]),
        ('wok,12\n"pan, red",3\n', "query-volume", [("wok", 12), ("pan, red", 3)]),
        ('query\tvolume\n"red pan"\t2\n"9"" pan"\t1\n', "query-volume", [('"red pan"', 2), ('9" pan', 1)]),
        ("wok,4\ntotal,9\npan,2\nTotal,15\n", "query-volume", [("wok", 4), ("total", 9), ("pan", 2)]),
        ("wok\nkeyword\npan, 28\n", "plain-queries", [("wok", 1), ("keyword", 1), ("pan, 28", 1)]),
        ("search, rescue\nwok\npan\n", "plain-queries", [("search, rescue", 1), ("wok", 1), ("pan", 1)]),
        ("pan, red", "plain-queries", [("pan, red", 1)]),
        ('Keyword\n"pan, red"\nwok, big\n', "table", [("pan, red", 1), ("wok, big", 1)]),
        ('Keyword\n"pan, red"\nwok, big\npot\n', "table", [("pan, red", 1), ("wok, big", 1), ("pot", 1)]),
    ],
)
def test_lists_of_queries(read, text, layout, expected):
    reading = read(text)
    assert (reading.log.layout.format, reading.rows("query", "count"), reading.refused) == (layout, expected, [])


def _reordered(text):
    return "".join(",".join(reversed(line.split(","))) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", "|"),
        lambda text: text.replace(",", " , "),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", ",\n"),
        lambda text: text.replace("\n", "\n,,,\n \n"),
        lambda text: text.replace("user,query,ad,time", "User ID,SEARCH_QUERY,Ad-Id,Timestamp"),
        lambda text: text.replace(",,", ",NULL,"),
        lambda text: text.replace("2026-05-01", "05/01/2026").replace("2026-05-13", "05/13/2026"),
        lambda text: text.replace(",time", ",date,time").replace(" 10:", ",10:"),
        lambda text: text.rstrip(),
        lambda text: text + "Total,,,\n",
        lambda text: "Search log,,,\nExported:,2026-06-01,,\n\n" + text,
        lambda text: "sep=,\n" + text,
        lambda text: f"```csv\n{text}```\n",
        lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
        _reordered,
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, change):
    reading = read(change(TABLE))
    first, second = epoch("2026-05-01 10:00"), epoch("2026-05-13 10:00")
    assert reading.rows("user", "query", "ad", "ts") == [
        ("u1", "red pan", None, first),
        ("u1", "red pan", "0012", first),
        ("u2", "wok", None, second),
    ]
    assert reading.refused == []


@pytest.mark.parametrize(
    ("text", "searches", "clicks"),
    [
        ("query,ad,clicked\nwok,a,true\nwok,b,false\nwok,c,0\n", 3, 1),
        ("query,ad,count\nwok,a,3\npan,,2\n", 5, 3),
        ("query,ad,impressions\nwok,a,3\n", 3, 0),
        ("query,campaign\nwok,spring\n", 1, 0),
        ("event,query,ad\nSite search,wok,\nsearch_result_click,wok,a\nadd_to_cart,wok,a\n", 1, 1),
        ("type,query,ad\nmobile,wok,a\n", 1, 1),
    ],
)
def test_columns_that_count_decide_what_a_row_stands_for(read, text, searches, clicks):
    assert read(text).counts == (searches, clicks, 0)


def test_ids_that_were_written_as_floats_are_the_same_ids(read):
    assert read("query,ad\nwok,12.0\nwok,v1.0\n").rows("ad") == [None, "12", None, "v1.0"]


def test_shown_is_a_list_in_one_cell(read):
    assert read('query,shown\nwok,a|b\npan,"[""c"", ""d""]"\npot,\n').rows("shown") == [["a", "b"], ["c", "d"], None]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Wer;Wonach;Anzeige\nu;wok;a\n", "query=wonach, user=Wer,ad=3"),
        ("u,x,wok,a\n", "user,-,query,ad"),
        ("u\tx\twok\ta\n", "query=3,user=1,ad=4"),
        ("search,u,wok,a\n", "-,user,query,ad"),
        ("user,query,ad,time\nu,wok,a,soon\n", "ts="),
        ('{"who": {"id": "u"}, "q": "wok"}\n{"who": {"id": "u"}, "q": "wok", "ad": "a"}\n', "query=q,user=who.id"),
    ],
)
def test_the_columns_option_settles_what_names_do_not(read, text, columns):
    assert read(text, columns=columns).rows("user", "query", "ad") == [("u", "wok", None), ("u", "wok", "a")]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("Wer;Wonach;Wie oft\nu;wok;3\n", None, "no column is named like a query.*Wer;Wonach.*--columns"),
        ("17\twok\n18\tpan\n", None, "no column is named like a query"),
        ("paris, france\nrome, italy\n", None, "--columns query if each whole line"),
        (TABLE, "query=phrase", "no column 'phrase'"),
        (TABLE, "ad=9", "no column '9'"),
        (TABLE, "qurey=query", "knows no 'qurey'"),
        ('[\n  {"query": "wok"}\n]\n', None, "not JSON Lines"),
        ('{\n  "query": "wok"\n}\n', None, "not JSON Lines"),
        ("<!DOCTYPE html>\n<p>Sign in\n", None, "web page"),
        ("     12 wok\n      3 pan\n", None, "uniq -c"),
    ],
)
def test_what_is_ambiguous_is_an_error_that_names_the_fix(read, text, columns, message):
    with pytest.raises(UserError, match=f"^log: .*{message}"):
        read(text, columns=columns)


def test_columns_query_reads_whole_lines(read):
    assert read("paris, france\nrome, italy\n", columns="query").rows("query") == ["paris, france", "rome, italy"]


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("Search term,Type,Ad ID,Impressions,Clicks\ntent,Search,a,150,10\nmap,Shopping,b,40,4\n", (190, 14, 0)),
        ("query,type\ntent,review\nmap,product\n", (2, 0, 0)),
        ("query,ad,clicks\ntent,a,500\n", (0, 500, 0)),
        ("query,ad,clicked\ntent,a,1\ntent,a,0\n", (2, 1, 0)),
        ("query,ad,position\ntent,,0\nmap,a,1\n", (2, 1, 0)),
        ("query,date,time\ntent,2026-05-01,101500\nmap,2026-05-01,10:15\n", (1, 0, 1)),
    ],
)
def test_a_column_is_read_in_the_light_of_the_others(read, text, counts):
    assert read(text).counts == counts
