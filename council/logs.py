"""The log of a long-running command, on stderr: lines for people, or one JSON object a line."""

import json
import logging
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Literal

from council.text import printable

LogFormat = Literal["text", "json"]

_work: ContextVar[dict[str, str | None] | None] = ContextVar("work", default=None)
# What every record has, and uvicorn's second copy of the message.
_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


def log_to_stderr(log_format: LogFormat, mask: Callable[[str], str], **constant: str | int) -> None:
    """Libraries are heard from warnings up. `constant` goes into every JSON line."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json(mask, constant) if log_format == "json" else _Text(mask))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for ours in ("council", "workers"):
        logging.getLogger(ours).setLevel(logging.INFO)


def working_on(job: str, leg: str | None) -> None:
    """Put these ids on whatever the current asyncio task, and any that it starts, logs from now on."""
    _work.set({"job": job, "leg": leg})


class _Text(logging.Formatter):
    def __init__(self, mask: Callable[[str], str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._mask = mask

    def format(self, record: logging.LogRecord) -> str:
        return printable(self._mask(super().format(record)))


class _Json(logging.Formatter):
    """A record's `extra` becomes fields. Its `action` is what stays the same when the wording changes."""

    def __init__(self, mask: Callable[[str], str], constant: dict[str, str | int]) -> None:
        super().__init__()
        self._mask, self._constant = mask, constant

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "action": "other",
            "message": record.getMessage(),
            "logger": record.name,
            **self._constant,
            **(_work.get() or {}),
            **{name: value for name, value in vars(record).items() if name not in _NOT_FIELDS},
            "traceback": self.formatException(record.exc_info) if record.exc_info else None,
        }
        # Masked first: once it is escaped, a secret may no longer be found.
        return json.dumps(
            {
                name: value if isinstance(value, int | float) else self._mask(str(value))
                for name, value in fields.items()
                if value is not None
            }
        )
