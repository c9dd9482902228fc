"""The worker's log, on standard error: for people on a terminal, and as JSON Lines otherwise."""

import json
import logging
import sys
from datetime import UTC, datetime

_OURS = ("adtide", "streams", "storage", "models")
# These retry by themselves, many times a second, and we report what comes of it.
_NOISY = ("kafka", "aiokafka")
_FAUSTS_OWN = ("streams.ingest.batches",)  # Faust logs its start and stop under the module of our subclasses


class _JsonLines(logging.Formatter):
    def __init__(self, process: str) -> None:
        super().__init__()
        self._process = process

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "process": self._process,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["error"] = self.formatException(record.exc_info)
        return json.dumps(line)


def start_logging(process: str) -> None:
    handler = logging.StreamHandler()
    plain = logging.Formatter(f"%(asctime)s %(levelname)-7s {process:<8} %(message)s", "%H:%M:%S")
    handler.setFormatter(plain if sys.stderr.isatty() else _JsonLines(process))
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for names, level in ((_OURS, logging.INFO), (_FAUSTS_OWN, logging.WARNING), (_NOISY, logging.CRITICAL)):
        for name in names:
            logging.getLogger(name).setLevel(level)
