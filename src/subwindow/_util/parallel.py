"""One job per file, on every core or on a cluster, with the results in the order of the files."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Protocol, Self, TypeVar

from subwindow._util.files import PathLike
from subwindow._util.journal import Stamp, stamp_of
from subwindow._util.threads import in_pool, run_as_job, serial_libraries, usable_cores

T = TypeVar("T")
R = TypeVar("R")
F = TypeVar("F", bound="FileOrPart")
F_contra = TypeVar("F_contra", contravariant=True)
# A file, its stamp unless the result is an old one, and the result or the reason for none.
Outcome = tuple[F, Stamp | None, R | ValueError]

JOBS_IN_FLIGHT = 256

log = logging.getLogger(__name__)


class FileOrPart(Protocol):
    """A `Path`, or what stands for a part of its file."""

    def __fspath__(self) -> str: ...
    def absolute(self) -> Self: ...


class Remembers(Protocol[F_contra, R]):
    """A `Journal`, or a view of one whose results are not bytes."""

    def get(self, path: F_contra, stamp: Stamp) -> R | None: ...
    def put(self, path: F_contra, stamp: Stamp, result: R) -> None: ...


def ordered_map(
    function: Callable[[T], R],
    items: Iterable[T],
    executor: Executor | None = None,
    *,
    ahead: int = JOBS_IN_FLIGHT,
) -> Generator[R, None, None]:
    """Like `Executor.map`, but reading `items` only so far `ahead` of the results.

    The default executor has a thread for each core.
    """
    job: Callable[[T], R] = partial(run_as_job, function)
    with _or_local(executor) as pool:
        yield from _in_order((pool.submit(job, item) for item in items), ahead)


def side_by_side(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Map over the parts of one job on every core, unless other jobs share the cores already."""
    if in_pool() or len(items) < 2:
        return map(function, items)
    return ordered_map(function, items, ahead=2 * usable_cores())


def map_files(
    work: Callable[[F], R],
    paths: Iterable[F],
    executor: Executor | None = None,
    journal: Remembers[F, R] | None = None,
) -> Iterator[tuple[F, R | None]]:
    """Yield each path with the result of `work`, which `journal` remembers from run to run.

    A file on which `work` raises ValueError is named in the log, and its result is None.
    """
    first = list(islice(paths := iter(paths), 2))
    paths, attempt = chain(first, paths), partial(_attempt, work)
    if len(first) > 1 or executor is not None:  # A lone file may have all the cores for its parts.
        attempt = partial(run_as_job, attempt)

    def start(pool: Executor, path: F) -> Future[Outcome[F, R]]:
        stamp = stamp_of(Path(path))
        if journal is None or (result := journal.get(path, stamp)) is None:
            # Workers on a cluster have another working directory.
            return pool.submit(attempt, path, path.absolute(), stamp)
        remembered: Future[Outcome[F, R]] = Future()
        remembered.set_result((path, None, result))
        return remembered

    with _or_local(executor) as pool:
        for path, stamp, result in _in_order((start(pool, path) for path in paths), JOBS_IN_FLIGHT):
            if isinstance(result, ValueError):
                log_skipped(path, str(result))
                yield path, None
            else:
                if journal is not None and stamp is not None:
                    journal.put(path, stamp, result)
                yield path, result


def log_skipped(name: PathLike, reason: str) -> None:
    """Say why a file was not done, and name it unless the reason does."""
    is_named = str(Path(name).absolute()) in reason
    log.warning("skipped: %s", reason if is_named else f"{name}: {reason}")


@contextmanager
def _or_local(executor: Executor | None) -> Iterator[Executor]:
    if executor is not None:
        yield executor
    else:
        with serial_libraries(), ThreadPoolExecutor(usable_cores()) as pool:
            yield pool


def _in_order(futures: Iterable[Future[R]], ahead: int) -> Iterator[R]:
    waiting: deque[Future[R]] = deque()
    try:
        for future in futures:
            waiting.append(future)
            while waiting and (len(waiting) >= ahead or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def _attempt(work: Callable[[F], R], path: F, absolute: F, stamp: Stamp) -> Outcome[F, R]:
    try:
        return path, stamp, work(absolute)
    except ValueError as error:
        return path, stamp, ValueError(str(error))  # Without the frames, which hold the pixels.
