"""`adtide rebind`."""

from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from models.errors import UserError
from streams.options import INPUTS, OUTPUTS, Topic

if TYPE_CHECKING:
    from adtide.settings import Settings

Topics = Annotated[
    list[Topic] | None, typer.Option("--topic", metavar="|".join(INPUTS), help="Only this topic; may be repeated.")
]


@command("home", "db", panel=Panel.OPERATE)
def rebind(settings: "Settings", topic: Topics = None) -> None:
    """Forget the Kafka offsets and keep the graph: for a new cluster, or a topic that was made again."""
    from storage import leases, offsets, outbox
    from streams.duties import FOLD
    from streams.kafka.cluster import Cluster

    if set(topic or ()) - set(INPUTS):
        raise UserError(f"Only the input topics have offsets: {', '.join(INPUTS)}.")
    with settings.database().write() as conn:
        if FOLD in leases.holders(conn):
            raise UserError("Stop the workers first: they would count every event again.")
        names = Cluster("", offsets.binding(conn).prefix, topics=settings.topics)
        offsets.unbind(conn, [names.name(each) for each in topic] if topic else None)
        for output in () if topic else OUTPUTS:  # the new cluster has none of our answers
            outbox.mark_all(conn, output, outbox.Urgency.HISTORY)
    print(f"The next `adtide run` reads {', '.join(topic or INPUTS)} from the beginning.")
