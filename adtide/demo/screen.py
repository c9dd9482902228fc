"""What the demo shows: its story on standard error, and the published answers on standard output."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

from adtide.output import print_json, print_table
from models.answers import KeywordList, Ranking

_ROWS = 6


class Screen:
    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._console = Console(stderr=True, highlight=False, soft_wrap=True, markup=False)
        self._began = time.monotonic()

    def say(self, text: str, style: str = "") -> None:
        self._console.print(f"{time.monotonic() - self._began:4.0f} s  ", style="dim", end="")
        self._console.print(text, style=style)

    @contextmanager
    def scene(self, heading: str) -> Iterator[None]:
        self.say(heading, "bold cyan")
        with self._console.status(""):
            yield

    def ranking(self, ranking: Ranking, earlier: Ranking | None = None) -> None:
        """With `earlier`, each ad's move since then."""
        if self._as_json:
            return print_json(ranking)
        places = {ad.ad: place for place, ad in enumerate(earlier.ads, 1)} if earlier else {}
        rows = [
            (place, ad.ad, _move(places.get(ad.ad, place) - place), ad.score, ad.p_click, ad.reason)
            for place, ad in enumerate(ranking.ads[:_ROWS], 1)
        ]
        title = f'Ads for "{ranking.query}"' + (f", for user {ranking.user}" if ranking.user else "")
        return print_table(("#", "ad", "", "score", "p_click", "reason"), rows, title)

    def keywords(self, answer: KeywordList) -> None:
        if self._as_json:
            return print_json(answer)
        rivals = ", ".join(related.term for related in answer.related[:5])
        rows = [
            (each.keyword, each.kind, each.searches, each.clicks, each.competition)
            for kind in ("expansion", "competitor")
            for each in [keyword for keyword in answer.keywords if keyword.kind == kind][: _ROWS // 2 + 1]
        ]
        title = f'Keywords for "{answer.seed}", whose rivals are {rivals}'
        return print_table(("keyword", "kind", "searches", "clicks", "competition"), rows, title)


def _move(places: int) -> str:
    return f"{'up' if places > 0 else 'down'} {abs(places)}" if places else ""
