"""The one ranker behind the topics, HTTP and the command line. It only reads."""

from collections.abc import Sequence

from models.ads.asks import Ask, CheckedAsk
from models.ads.candidates import Voice
from models.ads.options import MOST_ADS, AdsOptions
from models.ads.scorer import Scorer
from models.answers import Ranking
from models.errors import UserError
from storage import catalogue, forgotten
from storage.ads import stock, versions
from storage.ads.shelf import CachedShelf
from storage.database import Database, DatabaseAwayError


class Ranker:
    """Unless it is `strict`, `rank` answers from what is held while the database is away.

    `refresh` may run on another thread than `rank`.
    """

    def __init__(self, db: Database, options: AdsOptions, *, strict: bool = False) -> None:
        self._db, self._options, self._strict = db, options, strict
        self.shelf = CachedShelf(db, options.cache_mb << 20, strict=strict)
        self.scorer = Scorer(self.shelf, options)
        self.live = versions.Live()
        self.catalogue_revision = self.forgotten_revision = 0
        self.refresh()

    def rank(self, asks: Sequence[Ask | CheckedAsk], top: int | None = None) -> list[Ranking]:
        """A ranking for each ask. Raises `UserError` for one that is past the limits."""
        top = self._options.top if top is None else top
        if not 1 <= top <= MOST_ADS:
            raise UserError(f"`top` must be from 1 to {MOST_ADS}, not {top}.")
        return self.scorer.rank([CheckedAsk.of(ask) if isinstance(ask, Ask) else ask for ask in asks], top)

    def refresh(self) -> None:
        """Catches up with the counts, the catalogue and the live model. Raises `DatabaseAwayError`."""
        try:
            self._refresh()
        except DatabaseAwayError:
            self.shelf.away = not self._strict
            raise

    def _refresh(self) -> None:
        finder, options = self.scorer.finder, self._options
        with self._db.read() as conn:
            listed, erased, live = catalogue.revision(conn), forgotten.revision(conn), versions.live(conn)
            if erased != self.forgotten_revision:
                self.shelf.clear()
            self.shelf.refresh(conn)
            if listed != self.catalogue_revision:
                partial = options.partial_catalogue
                finder.stock = stock.updated(conn, finder.stock, self.catalogue_revision, partial=partial)
                self.catalogue_revision = listed
        if options.use_clstm and (live.version, erased) != (self.live.version, self.forgotten_revision):
            found = versions.load(self._db, live.version, options.clstm) if live.version else None
            finder.voice = found and Voice(*found)
        self.live, self.forgotten_revision = live, erased
        self.scorer.weights()
