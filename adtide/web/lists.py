"""Keyword lists for requests, made off the event loop, and remembered for the time that the database is away."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from adtide.web.asks import KeywordsAsk
from models.answers import KeywordList
from models.keywords.options import KeywordOptions
from storage.database import PATIENCE, Database, DatabaseAwayError
from streams.keywords.suggester import Suggester

T = TypeVar("T")

_REMEMBERED = 1_000


class Lists:
    def __init__(self, db: Database, options: KeywordOptions) -> None:
        self._suggester, self._threads = Suggester(db, options), ThreadPoolExecutor(2)
        self._last: OrderedDict[KeywordsAsk, KeywordList] = OrderedDict()
        self._answered, self._patience = 0.0, None if db.file else PATIENCE

    async def suggest(self, asks: Sequence[KeywordsAsk]) -> list[KeywordList]:
        """One after another, so that a batch takes turns with other requests."""
        answers: list[KeywordList] = []
        try:
            for ask in asks:
                answers.append(await self._suggest(ask))
        except DatabaseAwayError:
            if any(ask not in self._last for ask in asks[len(answers) :]):
                raise
            answers += [self._last[ask] for ask in asks[len(answers) :]]
        return answers

    async def read(self, question: Callable[[Suggester], T]) -> T:
        work = asyncio.wrap_future(self._threads.submit(question, self._suggester))
        try:
            # While others are being answered, the wait is a queue's and not the database's.
            while not (await asyncio.wait([work], timeout=self._patience))[0]:
                if time.monotonic() > self._answered + PATIENCE:
                    raise DatabaseAwayError(f"The database has not answered for {PATIENCE:g} seconds.")
        finally:
            work.cancel()
        self._answered = time.monotonic()
        return work.result()

    async def _suggest(self, ask: KeywordsAsk) -> KeywordList:
        self._last[ask] = answer = await self.read(
            lambda lists: lists.suggest(ask.seed, top=ask.top, min_words=ask.min_words, min_searches=ask.min_searches)
        )
        self._last.move_to_end(ask)
        if len(self._last) > _REMEMBERED:
            self._last.popitem(last=False)
        return answer
