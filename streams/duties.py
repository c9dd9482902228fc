"""The fold and the learners by name, for the worker and for `learn`. Each is imported only where it runs."""

from dataclasses import dataclass

from models.ads.options import AdsOptions
from models.keywords.options import KeywordOptions
from storage import journal
from storage.database import Database
from storage.leases import Lease
from streams.duty import Duty, Learner
from streams.options import Role, StreamOptions

FOLD, ADS, TRAINER, KEYWORDS = "fold", "ads", "trainer", "keywords"

LEARNERS = (ADS, KEYWORDS)
OF_ROLE = {Role.INGEST: (FOLD,), Role.ADS: (ADS, TRAINER), Role.KEYWORDS: (KEYWORDS,), Role.HTTP: ()}


@dataclass(frozen=True)
class Duties:
    """Builds the duty that a lease names."""

    stream: StreamOptions
    ads: AdsOptions
    keywords: KeywordOptions

    def duty(self, db: Database, lease: Lease) -> Duty:
        if lease.name == FOLD:
            from streams.fold import Fold

            return Fold(db, lease, self.stream)
        if lease.name == TRAINER:
            from streams.ads.trainer import Trainer

            return Trainer(db, lease, self.ads)
        return self.learner(db, lease)

    def learner(self, db: Database, lease: Lease) -> Learner:
        with db.write(lease) as conn:
            journal.follow(conn, lease.name)
        if lease.name == ADS:
            from streams.ads.learner import AdsLearner

            return AdsLearner(db, lease, self.ads)
        from streams.keywords.learner import KeywordsLearner

        return KeywordsLearner(db, lease, self.keywords)
