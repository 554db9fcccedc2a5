"""What reading has to tell: all that it leaves out, ignores or changes, and how much."""

import logging
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from subwindow.datasets.samples import Skipped

log = logging.getLogger(__name__)

MOST_NAMED = 20  # of each kind; the rest are counted


class Remarks:
    """Gathers remarks by kind, so that a large dataset gets a few lines."""

    def __init__(self, most_named: int = MOST_NAMED) -> None:
        self._most_named = most_named
        self.skipped: list[Skipped] = []
        self._left_out: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, object] = {}

    def skip(self, path: Path, reason: str, kind: str = "images") -> None:
        """Name an image that is left out, and keep a record of it."""
        self.skipped.append(Skipped(path, reason))
        self.leave_out(reason, kind)

    def leave_out(self, reason: str, kind: str) -> None:
        """Name one thing that is left out."""
        self._left_out[kind] += 1
        if self._left_out[kind] <= self._most_named:
            log.warning(f"{reason}; left out")

    def count(self, what: str, example: object, amount: int = 1) -> None:
        """Add to a total that one line will state, with its first example."""
        if amount:
            self._counts[what] += amount
            self._examples.setdefault(what, example)

    def count_each(self, what: str, paths: Iterable[Path]) -> None:
        """Add one to a total for each of some files."""
        for path in paths:
            self.count(what, path)

    def conclude(self) -> None:
        """State the totals."""
        for kind, count in self._left_out.items():
            if count > self._most_named:
                log.warning(f"Left out {count - self._most_named} more {kind}")
        for what, count in self._counts.items():
            log.warning(f"{what}: {count}, as in {self._examples[what]}")
