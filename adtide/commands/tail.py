"""`adtide tail`."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from adtide.command import Panel, command
from adtide.output import note, print_json, printable
from models.errors import UserError
from streams.options import OUTPUTS, Topic

if TYPE_CHECKING:
    from adtide.settings import Settings
    from streams.ingest.records import Record

_SHOWN = 5


def _outputs() -> list[str]:
    return list(map(str, OUTPUTS))


@command("home", "broker", "prefix", "json", panel=Panel.ASK)
def tail(
    settings: "Settings",
    topic: Annotated[str, typer.Argument(help=f"One of {', '.join(OUTPUTS)}.", autocompletion=_outputs)],
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing records as they come.")] = False,
    key: Annotated[str | None, typer.Option(help="Only the records with this key, or of this user.")] = None,
    latest: Annotated[bool, typer.Option("--latest", help="Only the last record of each key.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many records.")] = None,
) -> None:
    """Print an output topic."""
    import msgspec

    from models.text import normalise
    from streams.kafka.tail import read_topic

    if latest and follow:
        raise UserError("Give --latest or --follow, not both.")
    cluster = settings.cluster()
    chosen = next((each for each in OUTPUTS if topic in (each, cluster.name(each))), None)
    if chosen is None:
        raise UserError(f"There is no output topic {topic!r}. Choose one of {', '.join(OUTPUTS)}.")
    records = read_topic(cluster, chosen, follow=follow)
    wanted: Iterable[Record] = records
    if key is not None:
        spellings = {key, normalise(key), key.replace(" | ", "\t", 1)}
        wanted = (record for record in records if spellings & {(text := _text(record.key) or ""), text.split("\t")[0]})
    if latest:
        wanted = {record.key: record for record in wanted}.values()
    record = None
    for record in islice(wanted, limit):
        if chosen is Topic.DEAD_LETTERS:
            value: Any = {name: _text(text) for name, text in record.headers} | {"value": _text(record.value)}
        else:
            value = record.value and msgspec.json.decode(record.value)
        if settings.as_json:
            print_json(value or {"key": _text(record.key), "withdrawn": True})
        else:
            print(printable(f"{(_text(record.key) or '-').replace(chr(9), ' | ')}: {_summary(value)}"), flush=True)
    if record is None:
        note(f"{cluster.name(chosen)} has no record{'' if key is None else ' with this key'}.")


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="backslashreplace")


def _summary(value: Any) -> str:
    if not value:
        return "(withdrawn)"
    if "cause" in value:
        return f"{value['cause']}: {(value['value'] or '')[:200]}"
    names = [ad["ad"] for ad in value["ads"]] if "ads" in value else [item["keyword"] for item in value["keywords"]]
    if not names:
        return f"({value.get('reason') or 'empty'})"
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")
