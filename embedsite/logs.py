"""Log lines. An error's own message is left out, because it may quote a customer's text."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any


class Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {record.getMessage()}"
        return "\n".join([line, *_errors(record)])


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
        }
        errors = {"errors": found} if (found := _errors(record)) else {}
        return json.dumps(fields | getattr(record, "fields", {}) | errors)


def _errors(record: logging.LogRecord) -> list[str]:
    """Each error with its traceback, the first cause first."""
    chain: list[BaseException] = []
    error = record.exc_info[1] if record.exc_info else None
    while error and error not in chain:
        chain.insert(0, error)
        error = error.__cause__ or error.__context__
    return [
        "".join(["Traceback:\n", *traceback.format_tb(e.__traceback__), _name(e)]) for e in chain
    ]


def _name(error: BaseException) -> str:
    codes = (getattr(error, name, None) for name in ["strerror", "sqlite_errorname", "sqlstate"])
    return ": ".join([type(error).__qualname__, *filter(None, codes)])
