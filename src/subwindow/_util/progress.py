"""A progress bar for long work."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Takes the bar's place in one thread. It is told the description, how many are done and the total.
watcher: ContextVar[Callable[[str, int, int | None], None]] = ContextVar("watcher")


def track(iterable: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, showing a bar on standard error when that is a terminal."""
    if tell := watcher.get(None):
        total = len(iterable) if isinstance(iterable, Sized) else total
        tell(description, 0, total)
        for done, item in enumerate(iterable, start=1):
            yield item
            tell(description, done, total)
        return
    if not (sys.stderr and sys.stderr.isatty()):
        yield from iterable
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # piped results must stay on standard output
    ) as bar:
        yield from bar.track(iterable, total=total, description=escape(description))
