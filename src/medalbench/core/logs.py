"""What `--verbose` shows: the `medalbench` loggers, on standard error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from medalbench.core.progress import tell


class _Handler(logging.Handler):
    """Spells out control characters, and follows standard error when a progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            tell(self.format(record))
        except Exception:
            self.handleError(record)


@contextmanager
def logs_shown() -> Iterator[None]:
    """Show every level of our loggers. Libraries' loggers stay silent, as theirs can hold keys."""
    logger, handler = logging.getLogger("medalbench"), _Handler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s", "%H:%M:%S"))
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
