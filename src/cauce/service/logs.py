"""Log lines on stderr. Pass `extra={"run_id": …, "trace_id": …}` to tie a line to its run and trace."""

import json
import logging
from datetime import UTC, datetime

from cauce.service.terminal import printable

_ID_FIELDS = ("run_id", "trace_id", "workflow", "node")
_CHATTY_LIBRARIES = ("httpx", "httpcore", "psycopg", "grpc", "asyncio", "botocore")


def configure_logging(service: str, level: str, log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(service) if log_format == "json" else TextFormatter(service))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for library in _CHATTY_LIBRARIES:
        # Below this level httpx logs each URL, which may hold a credential, and botocore what it signs.
        logging.getLogger(library).setLevel(max(logging.WARNING, logging.root.level))


def _ids(record: logging.LogRecord) -> dict[str, str]:
    return {name: str(value) for name in _ID_FIELDS if (value := getattr(record, name, None))}


class _ServiceFormatter(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self.service = service

    def traceback(self, record: logging.LogRecord) -> str:
        return self.formatException(record.exc_info) if record.exc_info else ""


class TextFormatter(_ServiceFormatter):
    def format(self, record: logging.LogRecord) -> str:
        head = f"{self.formatTime(record)} {record.levelname:<7} {self.service:<9} {record.getMessage()}"
        ids = "".join(f" {name}={value}" for name, value in _ids(record).items())
        # Indented, no line of an exception's message can pass for a record of its own.
        lines = [head + ids, *(f"    {line}" for line in self.traceback(record).splitlines())]
        return "\n".join(map(printable, lines))


class JsonFormatter(_ServiceFormatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self.service,
            "logger": record.name,
            "message": record.getMessage(),
            **_ids(record),
        }
        if traceback := self.traceback(record):
            fields["exception"] = traceback
        return json.dumps(fields)
