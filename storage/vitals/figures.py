"""The totals and the models' reports, for the metrics and the dashboard."""

from collections.abc import Collection

import msgspec
import sqlalchemy as sa

from models.keywords.profile import Report
from storage import dead_letters, graph, outbox
from storage.ads import reports
from storage.dialects import size_in_bytes
from storage.keywords import terms


class Figures(msgspec.Struct):
    totals: graph.Totals
    dead_letters: dict[str, int]
    sent: dict[str, outbox.Sent]
    ads: reports.AdsReport
    keywords: Report
    database_bytes: int


def read_figures(conn: sa.Connection, topics: Collection[str]) -> Figures:
    return Figures(
        graph.totals(conn),
        dead_letters.totals(conn),
        {str(topic): outbox.sent_to(conn, topic) for topic in topics},
        reports.read(conn),
        terms.report(conn),
        size_in_bytes(conn),
    )
