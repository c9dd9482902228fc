"""`adtide status`."""

from typing import TYPE_CHECKING

from adtide.command import Panel, command
from adtide.output import print_json, print_table

if TYPE_CHECKING:
    from adtide.settings import Settings
    from storage.status import Status


@command("home", "db", "broker", "prefix", "json", panel=Panel.OPERATE)
def status(settings: "Settings") -> None:
    """Show what has been counted, how large it is, and the models."""
    from storage.status import read_status

    with settings.database().read() as conn:
        found = read_status(conn)
    if settings.as_json:
        print_json(found)
    else:
        print_table(("", ""), _rows(found))


def _rows(found: "Status") -> list[tuple[str, object]]:
    sizes, ads, keywords = found.sizes, found.models.ads, found.models.keywords
    live = f"version {ads.model}{', pinned' if ads.pinned else ''}" if ads.model else None
    return [
        ("Searches", found.searches),
        ("Clicks", found.clicks),
        ("Dead letters", found.dead_letters),
        ("Repeats dropped", found.repeats),
        ("Records that Kafka deleted unread", found.lost),
        ("Events not yet in the graph", sizes.inbox_events),
        ("Clicks waiting for their search", sizes.waiting_for_search),
        ("First event", found.first_event),
        ("Last event", found.last_event),
        ("Live events count from", found.live_since),
        ("Distinct queries", sizes.queries),
        ("Clicked ads", sizes.clicked_ads),
        ("  not in the catalogue", sizes.unlisted_ads),
        ("Ads in the catalogue", sizes.catalogue),
        ("Watched seeds", sizes.seeds),
        ("Database, MB", sizes.database_bytes >> 20),
        ("cLSTM", live),
        ("  fine-tunes accepted", ads.trainer.accepted),
        ("  fine-tunes refused", ads.trainer.refused),
        ("Live MRR@20", ads.learner.mrr),
        ("  of a click counter", ads.learner.baseline_mrr),
        ("Words and phrases in LightLDA", keywords.words + keywords.phrases),
        ("  sweeps", round(keywords.sweeps)),
    ]
