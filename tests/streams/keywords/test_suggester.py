import pytest

from models.errors import UserError
from models.events import IS_CLICK, conform
from models.keywords.options import KeywordOptions
from storage.database import Database
from streams.keywords.paper import PaperSuggester
from streams.keywords.suggester import Suggester
from streams.simulator import Simulator
from tests.streams.folding import frame
from tests.streams.keywords.shop import BRANDS, Shop, searches, shoe_export

DAY = 86_400
START = 1_700_000_000


@pytest.fixture(scope="module")
def shoes(tmp_path_factory):
    db = Database.open(f"sqlite:///{tmp_path_factory.mktemp('shoes') / 'test.db'}", create=True)
    yield Shop(db).learn(shoe_export())
    db.close()


def test_planted_rivals_are_found_and_every_keyword_is_what_it_says(db):
    simulator = Simulator(1)
    events = simulator.events(20_000)
    shop = Shop(db).learn(events)
    counts = events.group_by("query").agg(searches=(~IS_CLICK).sum(), clicks=IS_CLICK.sum())
    truth = {query: (found, clicks) for query, found, clicks in counts.iter_rows()}
    hits = 0
    for group in simulator.world.rivals():
        for seed in group:
            answer = shop.suggester.suggest(seed)
            related = [item.term for item in answer.related]
            hits += len(set(related[:5]) & set(group))
            assert len({item.keyword for item in answer.keywords}) == len(answer.keywords) > 0
            assert [item.score for item in answer.keywords] == sorted((i.score for i in answer.keywords), reverse=True)
            for item in answer.keywords:
                held = [term for term in (seed, *related) if f" {term} " in f" {item.keyword} "]
                assert held
                assert item.kind == ("expansion" if seed in held else "competitor")
                assert (item.searches, item.clicks) == truth[item.keyword]
                assert item.searches >= 3 <= len(item.keyword.split())
    assert hits >= 0.9 * 5 * 60


@pytest.mark.parametrize("brand", BRANDS)
def test_one_market_of_800_queries_gives_rivals_and_not_words_typed_beside(shoes, brand):
    assert set(shoes.related(brand, 5)) == set(BRANDS) - {brand}
    assert {item.kind for item in shoes.keywords(brand, top=40).values()} == {"expansion", "competitor"}


def test_words_that_are_always_typed_together_are_not_rivals_even_for_want_of_others(shop):
    shop.learn(searches({"oak dining table": 9, "small oak table for two": 9, "oak table wax kit": 9}))
    assert "table" not in shop.related("oak")


def test_a_rivals_queries_from_another_of_its_senses_stay_out(shop):
    simulator = Simulator(1)
    seed, rival = simulator.world.rivals()[0][:2]
    shop.feed(simulator.events(20_000)).learn(searches({f"{rival} heart rate chart": 10_000}))
    answer = shop.suggester.suggest(seed, top=200)
    assert rival in [item.via for item in answer.keywords]
    assert f"{rival} heart rate chart" not in [item.keyword for item in answer.keywords]
    assert answer.removed["off_topic"] > 0


def test_the_main_noun_is_a_seed_with_substitutes_and_phrases_can_be_related(shoes):
    assert set(shoes.related("running shoes", 2)) == {"trainers", "sneakers"}
    assert "running shoes" in shoes.related("trainers", 2)
    assert len(shoes.keywords("shoes")) == 20
    proposed = [busy.term for busy in shoes.suggester.seeds()]
    assert proposed[0] == "running shoes"
    assert "for" not in proposed


def test_a_seed_is_normalised_and_top_limits_both_lists(shoes):
    answer = shoes.suggester.suggest("  NEW\u00a0Balance ", top=3)
    assert (answer.seed, len(answer.related), len(answer.keywords), answer.reason) == ("new balance", 3, 3, None)


@pytest.mark.parametrize("seed", ["zzz", "shoes nike", "", "?!", "a\0b", "x" * 100_000, "\udcff", "%", "n_ke shoes"])
def test_an_unknown_seed_gets_an_empty_list_and_a_reason(shoes, seed):
    answer = shoes.suggester.suggest(seed)
    assert (answer.related, answer.keywords) == ([], [])
    assert answer.reason
    assert shoes.suggester.neighbourhood(seed).links == []


@pytest.mark.parametrize("limits", [{"top": 0}, {"top": 10**9}, {"min_words": -1}, {"min_searches": 10**30}])
def test_a_limit_out_of_range_is_refused(shoes, limits):
    with pytest.raises(UserError, match=next(iter(limits))):
        shoes.suggester.suggest("nike", **limits)


def test_denied_words_appear_nowhere(shoes):
    suggester = Suggester(shoes.db, KeywordOptions(deny_words=("HOKA", "flat feet", "sale")))
    answer = suggester.suggest("nike", top=500)
    shown = [answer.related, answer.keywords, suggester.seeds(), suggester.topics(), suggester.neighbourhood("nike")]
    assert not any(word in repr(shown) for word in ("hoka", "sale"))
    assert "flat feet" not in repr(answer.keywords)
    assert answer.removed["deny_words"] > 0


def test_the_neighbourhood_joins_the_seed_to_its_rivals_through_words(shoes):
    around = shoes.suggester.neighbourhood("nike", rivals=5)
    assert {link.term for link in around.links} == set(BRANDS)
    assert {link.word for link in around.links} == set(around.words)


@pytest.mark.parametrize("inference", ["lightlda", "gibbs"])
def test_the_papers_method_gives_the_seeds_own_queries_through_the_same_filters(shoes, inference):
    suggester = PaperSuggester(shoes.db, KeywordOptions(deny_words=("sale",)), inference)
    answer = suggester.suggest("nike")
    assert answer.related
    assert answer.keywords
    assert all("nike" in item.keyword and "sale" not in item.keyword and item.searches > 2 for item in answer.keywords)
    assert suggester.suggest("zzz").reason


def test_a_list_tells_what_each_filter_removed_and_the_limits_move(db):
    counts = {"oak table": 9, "oak table legs": 2, "oak table wax": 5, "oak table round": 6, "round oak tables": 4}
    shop = Shop(db).learn(searches(counts | {"oak table call 555 0100": 9}))
    answer = shop.suggester.suggest("oak")
    assert {item.keyword for item in answer.keywords} == {"oak table wax", "oak table round"}
    assert answer.removed == {"min_words": 1, "min_searches": 1, "private": 1, "near_duplicate": 1}
    assert set(shop.keywords("oak", min_searches=6)) == {"oak table round"}
    assert shop.suggester.suggest("oak", min_searches=6).removed["min_searches"] == 3
    assert set(shop.keywords("oak", min_words=2, min_searches=1)) == set(counts) - {"round oak tables"}
    assert "filters" in shop.suggester.suggest("oak", min_words=9).reason


def test_what_fewer_than_three_users_typed_is_never_shown(shop):
    alone = [{"query": f"smithers {query['query']}", "user": "u1", "count": 50} for query in shoe_export(40)]
    pair = [{"query": "nike wedding shoes", "user": user, "count": 50} for user in ("u1", "u2")]
    shop.learn(shoe_export() + alone + pair)
    suggester = shop.suggester
    shown = [suggester.suggest(seed, top=500) for seed in ("nike", "cheap", "running shoes")]
    shown += [suggester.seeds(), suggester.topics(), suggester.neighbourhood("nike"), list(shop.publish())]
    assert not any(word in repr(shown) for word in ("smithers", "wedding"))
    shop.feed([{"query": "nike wedding shoes", "user": "u3"}])
    assert shop.keywords("nike", top=500)["nike wedding shoes"].searches == 101


def test_an_exports_marks_and_figures_are_kept_however_many_terms_are_taken(shop):
    taken = frame(searches({f"oak table model{number}": 900 for number in range(300)})).with_columns(bid_on=True)
    vendor = frame(searches({"oak table wax": 10})).with_columns(competition=0.75, trend=1.5)
    shop.feed(conform(taken)).learn(conform(vendor))
    answer = shop.suggester.suggest("oak")
    assert [(item.keyword, item.competition, item.trend) for item in answer.keywords] == [("oak table wax", 0.75, 1.5)]
    assert answer.removed == {"added_or_excluded": 300}


def test_of_equal_traffic_the_less_contested_and_the_rising_come_first(db):
    def daily(query, days, count):
        return [{"query": query, "ts": START + day * DAY, "count": count} for day in days]

    events = [event for name in ("calm", "busy") for event in daily(f"oak table {name}", range(40), 10)]
    events += daily("oak table rising", range(36, 40), 100)
    clicks = {"calm": ["a"], "rising": ["a"], "busy": list("abcdefghijkl")}
    events += [{"query": f"oak table {name}", "ad": ad, "ts": START} for name, ads in clicks.items() for ad in ads]
    rising, calm, busy = Shop(db).learn(events).keywords("oak").values()
    assert (rising.keyword, calm.competition, busy.competition) == ("oak table rising", 0.2, 0.75)
    assert calm.trend == pytest.approx(1, abs=0.15)
    assert rising.trend > 3


def test_without_times_or_ads_trend_and_competition_are_null(shoes):
    assert {(item.trend, item.competition) for item in shoes.keywords("nike").values()} == {(None, None)}


def test_a_query_known_only_from_clicks_takes_them_as_its_volume(shop):
    shop.learn([{"query": "oak table wax", "ad": "a", "count": 7}])
    assert shop.keywords("oak")["oak table wax"].searches == 7


def test_chinese_without_spaces_has_rivals_and_phrase_seeds(shop):
    cities = ("北京", "上海", "东京", "广州")
    ends = [kind + place for kind in ("便宜的", "最好的", "五星级", "附近") for place in ("酒店", "酒店预订", "餐厅")]
    shop.learn(searches({city + end: 5 for city in cities for end in ends}))
    assert set(shop.related("北京", 3)) == set(cities[1:])
    assert shop.keywords("酒店预订", top=50)["北京附近酒店预订"].kind == "expansion"


def test_a_seed_too_new_for_a_profile_gets_rivals_from_its_queries(shop):
    simulator = Simulator(1)
    shop.learn(simulator.events(20_000))
    brands = simulator.world.rivals()[0]
    like_the_first = [query for query in simulator.world.queries if query.startswith(f"{brands[0]} ")]
    shop.feed(searches({query.replace(brands[0], "newcomer"): 5 for query in like_the_first}))
    shop.learner.step()  # indexes them, and only starts a round
    assert len(set(shop.related("newcomer", 6)) & set(brands)) >= 4
    assert shop.keywords("newcomer")
