"""One JSON object a line. An exception is logged by type and place: its text may quote a learner or a key."""

import logging
import sys
import traceback
from pathlib import Path

import orjson
import structlog
from structlog.typing import EventDict

_FRAMES_SHOWN = 3


def configure_logging(level: str) -> None:
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            _describe_exception,
            structlog.processors.JSONRenderer(orjson.dumps),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.BytesLoggerFactory(sys.stderr.buffer),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryHandler()], force=True)
    logging.captureWarnings(True)


def _describe_exception(_logger: object, _method: str, event: EventDict) -> EventDict:
    error = event.pop("exc_info", None)
    if isinstance(error, BaseException):
        event["error"] = type(error).__name__
        if sqlstate := getattr(error, "sqlstate", None):
            event["sqlstate"] = sqlstate
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        ours = [frame for frame in frames if "feynman_engine" in frame[0]] or frames
        event["at"] = [f"{Path(file).name}:{line}" for file, line in ours[-_FRAMES_SHOWN:]]
    return event


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        headline = record.getMessage().partition("\n")[0]  # asyncio adds the task, with its exception's text
        structlog.get_logger().warning("library", logger=record.name, message=headline, exc_info=error)
