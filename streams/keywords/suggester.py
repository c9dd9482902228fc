"""The one source of keyword lists, for the topic, HTTP and the command line. It only reads, in any process."""

from dataclasses import replace

from models.answers import KeywordList
from models.keywords.corpus import MAX_QUERY_BYTES
from models.keywords.filters import Filters
from models.keywords.market import Neighbourhood
from models.keywords.options import KeywordOptions
from models.keywords.profile import BusyTerm, Report, TopicWords
from models.text import normalise
from models.words import join_words, split_words
from storage.database import Connection, Database
from storage.keywords import terms
from streams.keywords.reading import Reading, TermCache


class Suggester:
    """Every answer is as fresh as the database: there is nothing to refresh. Threads may share one."""

    def __init__(self, db: Database, options: KeywordOptions) -> None:
        self._db, self._options, self._filters = db, options, Filters(options)
        self._cache: TermCache | None = None

    def suggest(
        self, seed: str, *, top: int | None = None, min_words: int | None = None, min_searches: int | None = None
    ) -> KeywordList:
        """The list for any text. A limit that is not given is the setting's, and one out of range is a `UserError`."""
        options = self._options.with_limits(top, min_words, min_searches)
        seed = _key(seed)
        if reason := _refusal(seed):
            return KeywordList(seed=seed, related=[], keywords=[], reason=reason)
        return self._make(seed, options)

    def neighbourhood(self, seed: str, rivals: int = 8) -> Neighbourhood:
        seed = _key(seed)
        if _refusal(seed):
            return Neighbourhood(seed, [], {}, [])
        with self._db.read() as conn:
            return self._reading(conn, seed, replace(self._options, top=rivals)).neighbourhood()

    def seeds(self) -> list[BusyTerm]:
        """Seeds worth asking for: the busiest words and phrases."""
        with self._db.read() as conn:
            busiest = [(busy.term.split(" "), busy.searches) for busy in terms.overview(conn).busiest]
        return [BusyTerm(join_words(words), searches) for words, searches in busiest if not self._filters.denies(words)]

    def topics(self) -> list[TopicWords]:
        """LightLDA's topics with their top words, the largest first."""
        with self._db.read() as conn:
            topics = terms.overview(conn).topics
        denies = self._filters.denies
        return [TopicWords(each.topic, each.share, [w for w in each.words if not denies([w])]) for each in topics]

    def report(self) -> Report:
        with self._db.read() as conn:
            return terms.report(conn)

    def _make(self, seed: str, options: KeywordOptions) -> KeywordList:
        with self._db.read() as conn:
            return self._reading(conn, seed, options).keyword_list()

    def _reading(self, conn: Connection, seed: str, options: KeywordOptions) -> Reading:
        cache = self._cache
        if cache is None or cache.is_full or cache.revision != terms.revision(conn):
            cache = self._cache = TermCache(conn)
        return Reading(conn, cache, seed, options)


def _key(seed: str) -> str:
    """Cut well past the longest query that can be suggested, and without the half characters of a bad argument."""
    return normalise(seed[: 10 * MAX_QUERY_BYTES].encode(errors="replace").decode())


def _refusal(seed: str) -> str | None:
    if len(seed.encode()) > MAX_QUERY_BYTES:
        return f"the seed is over {MAX_QUERY_BYTES} bytes"
    if "\0" in seed:
        return "the seed holds a NUL character"
    return None if split_words(seed) else "the seed has no words"
