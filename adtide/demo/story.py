"""The demo's scenes. Every answer shown is read from an output topic; the planted truth only says what to wait for."""

import shlex
import socket
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from adtide.demo.screen import Screen
from adtide.demo.site import DAYS_A_SECOND, SEARCHES_A_SECOND, Site
from adtide.demo.stage import set_stage
from adtide.output import searches_and_clicks
from models.answers import KeywordList, Ranking
from streams.broker.server import HOST, free_port
from streams.options import Topic
from streams.wire import Seed

_HEAD_START = 10_000
_SETTLING_TICKS = 20


def play(home: Path | None, screen: Screen, *, keep: bool) -> None:
    port = free_port() if keep else None
    with ExitStack() as stack:
        with screen.scene("Starting a private Apache Kafka and an adtide worker"):
            stage = stack.enter_context(set_stage(home, port))
            site = stack.enter_context(closing(Site(stage)))
        stack.callback(screen.say, "Stopping the worker and Kafka")
        story = Story(site, screen)
        story.open_site()
        before = story.first_ranking()
        if port:
            site.until("the dashboard", partial(_is_listening, port))
            screen.say(f"The dashboard is at http://{HOST}:{port}/", "bold green")
        story.keyword_list()
        story.shift(before)
        if keep:
            story.stay(stage.home, f"http://{HOST}:{port}/")
        screen.say("`make demo ARGS=--keep` (or `adtide demo --keep`) keeps it running, with its dashboard.")


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class Story:
    def __init__(self, site: Site, screen: Screen) -> None:
        self._site = site
        self._screen = screen
        self._world = site.simulator.world
        self._query: str = self._world.queries[0]
        self._brands = self._world.market_of(self._query).brands

    def open_site(self) -> None:
        for ad, listing in self._world.catalogue().items():
            self._site.put(Topic.ADS, ad, listing)
        self._site.put(Topic.SEEDS, self._brands[0], Seed())
        self._site.send(_HEAD_START)
        self._screen.say(
            f"A simulated site with {len(self._world.ads)} ads by invented brands sends {SEARCHES_A_SECOND:,} "
            f"searches a second, with their clicks. Its clock runs at {DAYS_A_SECOND} days a second."
        )

    def first_ranking(self) -> Ranking:
        with self._screen.scene("Reading adtide.rankings"):
            # A first start compiles the learners' kernels, and more traffic would only queue up behind that.
            self._site.until("a ranking", self._ranking, self._site.listen)
            ranking = self._site.until("the best ad to rank first", self._ranking_led_by_the_best_ad)
        self._screen.ranking(ranking)
        return ranking

    def keyword_list(self) -> None:
        seed, *rivals = self._brands

        def with_a_rival() -> KeywordList | None:
            found = self._site.latest(Topic.KEYWORDS, seed, KeywordList)
            return found if found and found.keywords and found.related and found.related[0].term in rivals else None

        with self._screen.scene(f'An advertiser watches the brand "{seed}". Reading adtide.keywords'):
            answer = self._site.until("a keyword list", with_a_rival)
        self._screen.keywords(answer)

    def shift(self, before: Ranking) -> None:
        self._world.shift()
        favourite = self._world.best_ads(self._query)[0]
        with self._screen.scene(f"Demand shifts: people now prefer {favourite}. Only the clicks tell adtide"):
            place = self._place(favourite)
            while place > 1:
                place = self._site.until(
                    "the ranking to follow the shift", partial(self._place_above, favourite, place)
                )
                self._screen.say(f"It climbs to place {place}")
            for _ in range(_SETTLING_TICKS):
                self._site.tick()
            ranking = self._site.until("the ranking to settle", self._ranking_led_by_the_best_ad)
        simulator = self._site.simulator
        self._screen.say(f"After {searches_and_clicks(simulator.searches, simulator.clicks)}:")
        self._screen.ranking(ranking, before)

    def stay(self, home: Path, dashboard: str) -> None:
        for command in (("ads", self._query, "--user", "u1"), ("keywords", self._brands[1]), ("lag", "--watch")):
            self._screen.say(f"Try: {shlex.join(('adtide', *command, '--home', str(home)))}")
        with self._screen.scene(f"Traffic keeps flowing until Ctrl-C. Watch it at {dashboard}"):
            while True:
                self._site.tick()

    def _ranking(self) -> Ranking | None:
        return self._site.latest(Topic.RANKINGS, self._query, Ranking)

    def _place(self, ad: str) -> int:
        ranking = self._ranking()
        ads = [ranked.ad for ranked in ranking.ads] if ranking else []
        return [*ads, ad].index(ad) + 1

    def _place_above(self, ad: str, last: int) -> int | None:
        return place if (place := self._place(ad)) < last else None

    def _ranking_led_by_the_best_ad(self) -> Ranking | None:
        ranking = self._ranking()
        return (
            ranking if ranking and ranking.ads and ranking.ads[0].ad == self._world.best_ads(self._query)[0] else None
        )
