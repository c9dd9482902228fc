"""Rankings for requests. Those that come while one batch is being ranked make the next, which costs far less each."""

import asyncio
import gc
import logging
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from adtide.web.asks import AdsAsk
from models.ads.asks import Ask, CheckedAsk
from models.ads.options import MOST_ADS, AdsOptions
from models.answers import Ranking
from models.errors import UserError
from storage.database import Database, DatabaseAwayError

if TYPE_CHECKING:
    from streams.ads.ranker import Ranker

log = logging.getLogger(__name__)

_REFRESH_EVERY, _REFRESH_UNASKED, _UNASKED_AFTER = 0.25, 1.0, 10.0
_AT_ONCE = 64
_LOADING_PATIENCE = 5.0


class NotReadyError(Exception):
    def __str__(self) -> str:
        return "The ranker is still loading."


class _Waiting(NamedTuple):
    ask: CheckedAsk
    top: int | None
    answer: asyncio.Future[Ranking]


class Rankings:
    def __init__(self, db: Database, options: AdsOptions) -> None:
        self._db, self._options = db, options
        self._ranker: Ranker | None = None
        self._thread = ThreadPoolExecutor(1)
        self._queue: deque[_Waiting] = deque()
        self._serving: asyncio.Task[None] | None = None
        self._asked = time.monotonic()

    def keep_fresh(self) -> NoReturn:
        """Loads the ranker, and keeps it up to date. It takes a thread of its own."""
        away = False
        while True:
            try:
                if self._ranker:
                    self._ranker.refresh()
                else:
                    self._ranker = self._load()
                away = False
            except DatabaseAwayError as error:
                if not away:
                    log.warning("Answering from memory. %s", error)
                away = True
            time.sleep(_REFRESH_UNASKED if time.monotonic() > self._asked + _UNASKED_AFTER else _REFRESH_EVERY)

    def ready(self) -> "Ranker":
        if self._ranker is None:
            raise NotReadyError
        return self._ranker

    async def rank(self, asks: Sequence[AdsAsk]) -> list[Ranking]:
        """A long batch goes in slices, and so takes turns with other requests."""
        checked = [(_checked(ask, place if len(asks) > 1 else None), ask.top) for place, ask in enumerate(asks)]
        ranker, loop, rankings = self._ranker or await self._loaded(), asyncio.get_running_loop(), []
        for start in range(0, len(checked), _AT_ONCE):
            waiting = [_Waiting(ask, top, loop.create_future()) for ask, top in checked[start : start + _AT_ONCE]]
            self._queue += waiting
            if self._serving is None or self._serving.done():
                self._serving = loop.create_task(self._serve(ranker))
            rankings += [await each.answer for each in waiting]
        return rankings

    def _load(self) -> "Ranker":
        from streams.ads.ranker import Ranker

        ranker = Ranker(self._db, self._options)
        ranker.rank([Ask("warm up", "nobody"), Ask("warm up", candidates=["none"])])  # loads the compiled kernels
        gc.freeze()  # a full collection would walk the libraries, and hold up every request meanwhile
        return ranker

    async def _loaded(self) -> "Ranker":
        deadline = time.monotonic() + _LOADING_PATIENCE
        while self._ranker is None and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        return self.ready()

    async def _serve(self, ranker: "Ranker") -> None:
        while self._queue:
            self._asked = time.monotonic()
            taken = (self._queue.popleft() for _ in range(min(len(self._queue), _AT_ONCE)))
            batch = [each for each in taken if not each.answer.cancelled()]  # its client has given up
            work = asyncio.get_running_loop().run_in_executor(self._thread, _rank, ranker, batch)
            await asyncio.wait([work])
            for place, each in enumerate(batch):
                if each.answer.cancelled():
                    continue
                if error := work.exception():
                    each.answer.set_exception(error)
                else:
                    each.answer.set_result(work.result()[place])


def _checked(ask: AdsAsk, place: int | None) -> CheckedAsk:
    try:
        if ask.top is not None and not 1 <= ask.top <= MOST_ADS:  # here, or it would fail all that share its batch
            raise UserError(f"`top` must be from 1 to {MOST_ADS}.")
        return CheckedAsk.of(Ask(ask.query, ask.user, ask.candidates))
    except UserError as error:
        raise (error if place is None else UserError(f"At `$[{place}]`: {error}")) from None


def _rank(ranker: "Ranker", batch: Sequence[_Waiting]) -> list[Ranking]:
    tops = {each.top for each in batch}
    ranked = {top: iter(ranker.rank([each.ask for each in batch if each.top == top], top)) for top in tops}
    return [next(ranked[each.top]) for each in batch]
