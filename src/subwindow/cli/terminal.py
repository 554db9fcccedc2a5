"""The standard streams of a command. Every message passes here, and leaves as one line of text."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

from subwindow._util.files import naming_failures
from subwindow.report.text import printable

log = logging.getLogger(__name__)


@contextmanager
def terminal() -> Iterator[None]:
    """Send every library's log and warnings to standard error, and guard standard output."""
    logging.basicConfig(format="%(message)s", handlers=[_Messages()], force=True)
    logging.getLogger("subwindow").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    results: Any = _Results(sys.stdout)
    with warnings.catch_warnings(), redirect_stdout(results):
        # Pillow warns of large photographs and odd EXIF, both of which the image reader handles.
        warnings.filterwarnings("ignore", module=r"PIL\.")
        warnings.showwarning = lambda message, *_, **__: log.warning("warning: %s", message)
        yield


class _Messages(logging.Handler):
    """A name in a message can neither command the terminal nor forge a line of its own."""

    def emit(self, record: logging.LogRecord) -> None:
        try:  # The stream is looked up now, as a progress bar puts its own in its place.
            print(printable(self.format(record)), file=sys.stderr, flush=True)
        except OSError:
            self.handleError(record)


class _Results:
    """Standard output, which says so when it is what could not be written."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._failing_once():
            return self._stream.write(text)

    def flush(self) -> None:
        with self._failing_once():
            self._stream.flush()

    @contextmanager
    def _failing_once(self) -> Iterator[None]:
        with naming_failures("standard output"):
            try:
                yield
            except OSError:  # Python would try the rest again at exit, and print a traceback.
                os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
                raise
