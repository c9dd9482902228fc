"""What every stored database holds beside its simulated log."""

from pathlib import Path

from models.ads.asks import Ask
from models.ads.options import AdsOptions
from models.keywords.options import KeywordOptions
from streams.ads.ranker import Ranker
from streams.keywords.suggester import Suggester

FOLDER = Path(__file__).parent

FORGOTTEN = "forgotten-user"
IN_WINDOW = {"query": "in the window", "id": "window"}
WAITING = {"query_id": "late", "ad": "waiting"}
IN_INBOX = {"query": "in the inbox"}


def answers(db, query, seed):
    """Those parts of the answers that come from what is stored, and that a better ranking should leave alone."""
    [ranking] = Ranker(db, AdsOptions()).rank([Ask(query=query)])
    keywords = Suggester(db, KeywordOptions()).suggest(seed, top=1_000).keywords
    return {
        "model": ranking.model,
        "basis": ranking.basis,
        "best": ranking.ads[0].ad,
        "keywords": sorted([each.keyword, each.searches] for each in keywords if each.kind == "expansion"),
    }
