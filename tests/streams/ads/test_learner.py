"""The ads learner, from events to rankings and due keys."""

import polars as pl
import pytest

from models.ads import weights
from models.ads.asks import Ask
from models.errors import UserError
from storage import ads, journal
from storage.ads import reports, samples
from storage.database import Database, DatabaseAwayError
from storage.outbox import Urgency
from streams.ads.ranker import Ranker
from streams.options import Topic
from streams.simulator import Simulator
from tests.streams.ads.site import NOW, SMALL, Site, clicks, pass_time
from tests.streams.folding import feed, frame

YEAR = 365 * 86_400


def as_backfill(events):
    return frame(events).with_columns(backfill=True)


def named(ranking):
    return [ranked.ad for ranked in ranking.ads]


def test_an_empty_database_gives_an_empty_ranking(site):
    ranking = site.rank("shoes", "ann")
    assert (ranking.ads, ranking.basis, ranking.model) == ([], "popular", None)


def test_a_ranking_says_what_it_and_each_ad_rest_on(db):
    site = Site(db)
    mine = {"query": "red shoes", "ad": "mine", "user": "ann", "ts": NOW}
    site.learn([*clicks("red shoes", "red", 5), *clicks("blue shoes", "blue", 3), *clicks("tea", "tea", 9), mine])
    ranking = site.rank("  Red SHOES", "ann")
    assert (ranking.query, ranking.user, ranking.basis) == ("red shoes", "ann", "query")
    assert [(ranked.ad, ranked.reason, ranked.p_click) for ranked in ranking.ads] == [
        ("mine", "user-history", None),
        ("red", "query-history", None),
        ("blue", "similar-queries", None),
        ("tea", "popular", None),
    ]
    assert site.ads("red shoes")[0] == "red"
    assert (site.rank("blue boots").basis, site.ads("blue boots")[0]) == ("words", "blue")
    assert (site.rank("unheard of").basis, site.ads("unheard of")[0]) == ("popular", "tea")


def test_an_ad_ranks_from_its_first_click_even_where_the_tally_is_full(site):
    site.learn([click for number in range(70) for click in clicks("shoes", f"old{number}", 3)])
    site.learn(clicks("shoes", "new", ts=NOW + 1))
    assert "new" in site.ads("shoes")


@pytest.mark.parametrize(
    "flood",
    [
        [{"query": "red shoes", "ad": "spam", "user": "bot", "ts": NOW + number} for number in range(1000)],
        [{"query": "red shoes", "ad": "spam", "user": "bot", "ts": NOW + 1, "count": 1000}],
        [{"query": f"red shoes {number}", "ad": "spam", "user": "bot", "ts": NOW + number} for number in range(1000)],
    ],
    ids=["one by one", "counted", "varied"],
)
def test_one_user_s_thousand_clicks_do_not_capture_the_rankings(site, flood):
    site.learn(clicks("red shoes", "honest", 10), *(flood[start : start + 200] for start in range(0, len(flood), 200)))
    assert [site.ads(query, "ann")[0] for query in ("red shoes", "shoes", "anything")] == ["honest"] * 3


def test_overwhelming_clicks_win_whatever_the_blend_has_learnt(site):
    site.learn(clicks("rare tea", "proven", 300) + clicks("tea", "rival", 20) + clicks("rare tea", "stray"))
    learnt = site.ranker.scorer.weights()
    perverse = learnt._replace(blend=learnt.blend._replace(direct=-10 * learnt.blend.direct))
    site.ranker.refresh()
    site.ranker.shelf.put({weights.KEY: perverse.to_row()})
    assert site.ads("rare tea")[0] == "proven"


def test_a_count_stands_for_so_many_clicks(site):
    site.learn([{"query": "tea", "ad": "many", "count": 50}, {"query": "tea", "ad": "none", "count": 0}])
    site.learn([{"query": "tea", "ad": "few"}] * 3)
    assert site.ads("tea") == ["many", "few"]


def test_events_for_keywords_only_leave_the_rankings_alone(site):
    site.learn(frame(clicks("tea", "a")).with_columns(ranks=False))
    assert (site.ads("tea"), site.publish()) == ([], [])


def test_an_old_log_adds_history_without_pushing_fresh_clicks_out(site):
    site.learn(clicks("shoes", "fresh", 3))
    site.publish()
    old = [click for number in range(60) for click in clicks("shoes", f"old{number}", 10, NOW - 5 * YEAR)]
    site.learn(as_backfill(old + clicks("boots", "old", ts=NOW - 5 * YEAR)))
    assert (site.ads("shoes")[0], site.ads("boots")[0]) == ("fresh", "old")
    assert site.publish(Urgency.LIVE) == []
    assert sorted(site.publish()) == ["DEFAULT", "boots", "shoes"]
    with site.db.read() as conn:
        assert samples.after(conn, 0, 1000)["ad"].unique().to_list() == ["fresh"]


def test_undated_clicks_keep_their_weight_when_dated_ones_follow(site):
    site.learn(as_backfill(clicks("tea", "undated", 20, None)), clicks("tea", "dated"))
    assert site.ads("tea") == ["undated", "dated"]


def test_an_undated_export_does_not_outweigh_live_clicks(site):
    site.learn(clicks("tea", "live", 10))
    site.learn(as_backfill(clicks("tea", "exported", 40, None)))
    assert site.ads("tea") == ["live", "exported"]


def test_a_small_cache_and_restarts_change_no_count(db, tmp_path):
    batches = list(Simulator(1, SMALL).batches(300, 100))  # too few clicks for a step of the blend after a restart
    steady, shaken = Site(Database.open(f"sqlite:///{tmp_path}/steady.db", create=True)), Site(db, cache_mb=1)
    for events in batches:
        steady.learn(events)
        shaken.learn(events)
        shaken.restart()
    for query, user in batches[0].select("query", "user").head(10).iter_rows():
        assert shaken.rank(query, user).ads == steady.rank(query, user).ads


def test_exactly_the_given_candidates_are_scored(site):
    site.learn(clicks("shoes", "17", 5) + clicks("shoes", "other", 9) + clicks("shoes", "b", 2))
    unknown = [f"x{number}" for number in range(497)]
    ranking = site.rank("shoes", candidates=[*unknown, "b", 17, "17"], top=3)
    assert named(ranking) == ["17", "b", *unknown]
    assert site.ads("shoes", candidates=[]) == []
    mixed = site.ranker.rank([Ask("shoes"), Ask("shoes", None, ["b"])])
    assert list(map(named, mixed)) == [["other", "17", "b"], ["b"]]
    with pytest.raises(UserError, match="at most 500"):
        site.rank("shoes", candidates=list(range(501)))


def test_a_paused_ad_leaves_every_answer_and_no_replay_brings_it_back(db):
    site = Site(db)
    site.learn(clicks("red shoes", "gone", 5) + clicks("blue shoes", "stays"))
    site.publish()
    site.list(("gone", "paused"))
    assert site.ads("red shoes") == site.ads("x", candidates=["gone", "stays"]) == ["stays"]
    site.catch_up()
    site.publish(Urgency.LIVE)
    assert {ad for found in (*site.rankings.values(), *site.user_rankings.values()) for ad in named(found)} == {"stays"}
    site.list(("gone", "withdrawn"))
    site.learn(as_backfill(clicks("red shoes", "gone", 9, name="again")))
    assert site.ads("red shoes") == ["stays"]
    site.list(("gone", "active"))
    assert site.ads("red shoes") == ["gone"]


@pytest.mark.parametrize(("partial", "expected"), [(False, ["listed"]), (True, ["unlisted", "listed"])])
def test_a_catalogue_with_an_active_ad_bars_unlisted_ones_unless_it_is_partial(sqlite_db, partial, expected):
    site = Site(sqlite_db, partial_catalogue=partial)
    site.learn(clicks("tea", "unlisted", 3))
    site.publish()
    site.list(("listed", "active"))
    site.catch_up()
    site.publish()
    assert site.ads("tea") == named(site.rankings["tea"]) == expected
    assert site.ads("tea", candidates=["listed", "unlisted", "new"])[0] == "unlisted"
    assert len(site.ads("tea", candidates=["listed", "unlisted", "new"])) == 3


def test_a_new_ad_is_found_by_its_present_text_and_keywords_before_its_first_click(sqlite_db):
    site = Site(sqlite_db, partial_catalogue=True)
    site.learn(*Simulator(2, SMALL).batches(6000, 1000))
    site.list(("kayak", "active", "Inflatable Kayaks", ["sea canoe"]))
    site.catch_up()
    firsts = [site.rank(query).ads[0] for query in ("cheap kayaks", "sea canoe")]
    assert [(ranked.ad, ranked.reason) for ranked in firsts] == [("kayak", "ad-text"), ("kayak", "keyword")]
    site.list(("kayak", "active", "Paddles"))
    site.catch_up()
    assert (site.rank("cheap kayaks").ads[0].ad != "kayak", site.ads("paddles")[0]) == (True, "kayak")


def test_user_rankings_hold_an_active_user_s_latest_queries_until_they_expire(db, monkeypatch):
    site = Site(db)
    site.learn([{"query": "q0", "ad": "a", "user": "ann"}, {"query": "q0", "user": "only looks"}])
    assert sorted(site.publish(Urgency.LIVE)) == ["DEFAULT", "ann\tq0", "q0"]
    site.learn([{"query": f"q{number}", "user": "ann"} for number in range(1, 6)])
    site.publish()
    held = sorted(key for key, ranking in site.user_rankings.items() if ranking)
    assert (held, site.user_rankings["ann\tq0"]) == ([f"ann\tq{number}" for number in range(1, 6)], None)
    assert site.user_rankings["ann\tq3"].ads == site.rank("q3", "ann").ads
    pass_time(monkeypatch, 25 * 3600)
    site.catch_up()
    site.publish()
    assert not any(site.user_rankings.values())
    assert site.learner.answers(Topic.RANKINGS, ["never clicked", ""]) == [None, None]


def test_user_rankings_are_bounded(sqlite_db, monkeypatch):
    site = Site(sqlite_db, max_user_rankings=5)
    site.learn(clicks("tea", "a", 20))
    pass_time(monkeypatch, 10)
    site.catch_up()
    site.publish()
    assert {key for key, ranking in site.user_rankings.items() if ranking} == {f"ua{n}\ttea" for n in range(15, 20)}


def test_once_events_pause_every_published_ranking_becomes_the_present_one(db, monkeypatch):
    site = Site(db)
    for events in (clicks("red shoes", "a"), clicks("blue shoes", "b", 9)):
        site.learn(events)
        site.publish()
    pass_time(monkeypatch, 10)
    site.catch_up()
    site.publish()
    assert named(site.rankings["red shoes"]) == site.ads("red shoes") == ["a", "b"]
    assert named(site.user_rankings["ua0\tred shoes"]) == ["a", "b"]
    with db.read() as conn:
        assert not reports.read(conn).refreshing
    site.catch_up()
    assert site.publish() == []


def test_the_oldest_rows_are_evicted_and_their_rankings_withdrawn(db, monkeypatch):
    site = Site(db, max_rows=60)
    for wave in range(4):
        site.learn([{"query": f"q{wave}x{number}", "ad": "a"} for number in range(25)])
        site.publish()
    pass_time(monkeypatch, 10)
    site.catch_up()
    site.publish()
    assert (site.rankings["q0x0"], site.rank("q0x0").basis, site.rankings["q3x0"].basis) == (None, "popular", "query")


def test_a_learner_that_the_journal_has_passed_rebuilds_from_the_graph(db, caplog):
    site = Site(db)
    site.learn(clicks("tea", "early", 2))
    feed(db, site.fold, clicks("tea", "missed", 9), clicks("coffee", "bean"))
    feed(db, site.fold, frame(clicks("tea", "for keywords", 50)).with_columns(ranks=False))
    with db.write() as conn:
        journal.advance(conn, "ads", 4)
        journal.trim(conn, 0)
        journal.advance(conn, "ads", 1)
    site.catch_up()
    assert "rebuilds from the graph" in caplog.text
    assert site.ads("tea") == ["missed", "early", "bean"]
    assert "coffee" in site.publish()


def test_an_erased_user_is_not_brought_back_by_waiting_events(db):
    site = Site(db)
    own = [{"query": "tea", "ad": "odd", "user": "ann", "ts": NOW}]
    site.learn(clicks("tea", "usual", 9) + own)
    assert site.ads("tea", "ann")[0] == "odd"
    feed(db, site.fold, own)
    with db.write() as conn:
        ads.erase(conn, "ann")
    site.catch_up()
    site.publish()
    assert site.rank("tea", "ann").ads == site.rank("tea", "a stranger").ads
    assert site.user_rankings["ann\ttea"] is None
    with db.read() as conn:
        assert samples.after(conn, 0, 100).filter(pl.col("user") == "ann").is_empty()


def test_a_ranker_answers_from_what_it_holds_while_the_database_is_away(postgres, postgres_url):
    site = Site(Database.open(postgres_url, create=True))
    site.learn(clicks("red shoes", "a", 3))
    strict, before = Ranker(site.db, site.options, strict=True), site.rank("red shoes").ads
    site.learn(clicks("tea", "a"))
    site.ranker.refresh()
    postgres.stop()
    try:
        assert named(site.ranker.rank([Ask("red shoes", "a stranger")])[0]) == [ranked.ad for ranked in before]
        with pytest.raises(DatabaseAwayError):
            site.ranker.refresh()
        assert named(site.ranker.rank([Ask("blue shoes")])[0]) == ["a"]
        with pytest.raises(DatabaseAwayError):
            strict.rank([Ask("tea")])
    finally:
        postgres.start()
