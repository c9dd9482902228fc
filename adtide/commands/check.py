"""`adtide check`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from adtide.command import Panel, command
from adtide.file_options import Files, file_options
from adtide.output import print_json, printable
from streams.logs.options import ReadOptions

if TYPE_CHECKING:
    from adtide.settings import Settings
    from streams.logs.reader import Log

_SUMS = ("searches", "clicks", "rejected", "rows", "passed_over", "outside")
_LABELS = {"format": "layout", "rejected": "refused", "passed_over": "passed over", "outside": "left out"}


@command("home", "db", "json", panel=Panel.LOGS)
@file_options
def check(settings: "Settings", files: Files, reading: ReadOptions) -> None:
    """Read a log and tell what it holds. Stores nothing."""
    from adtide.reading import raise_if_useless, with_progress
    from streams.logs.files import log_files
    from streams.logs.reader import Log

    with log_files(files) as found:
        logs = [Log(file, reading) for file in found]
        for log in logs:
            for _ in with_progress(log):
                pass
    reports = [_report(log) for log in logs]
    if settings.as_json:
        print_json(reports[0] if len(reports) == 1 else _together(reports))
    else:
        for log, report in zip(logs, reports, strict=True):
            _print(log, report)
    raise_if_useless(logs)


def _report(log: "Log") -> dict[str, Any]:
    tally = log.tally
    return {
        "file": printable(log.file.name.encode(errors="replace").decode()),
        "format": log.layout.format,
        "columns": log.layout.understood(),
        "ignored": log.layout.ignored(),
        **{name: getattr(tally, name) for name in _SUMS},
        "first": _time(tally.first),
        "last": _time(tally.last),
        "causes": list(tally.refused.values()),
    }


def _together(reports: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "format": ", ".join(dict.fromkeys(report["format"] for report in reports)),
        **{name: sum(report[name] for report in reports) for name in _SUMS},
        "first": min(filter(None, (report["first"] for report in reports)), default=None),
        "last": max(filter(None, (report["last"] for report in reports)), default=None),
        "files": reports,
    }


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _print(log: "Log", report: dict[str, Any]) -> None:
    rows = {
        "format": report["format"],
        "columns": ", ".join(f"{role} = {name}" for role, name in report["columns"].items()),
        "ignored": ", ".join(report["ignored"]),
        "time": f"{report['first']} to {report['last']}" if report["first"] else "none",
        **{name: f"{report[name]:,}" for name in _SUMS if report[name] or name not in ("passed_over", "outside")},
    }
    print(report["file"])
    for name, value in rows.items():
        if value:
            print(printable(f"  {_LABELS.get(name, name):<12} {value}"))
    for refused in log.tally.refused.values():
        print(printable(f"  {refused}"))
