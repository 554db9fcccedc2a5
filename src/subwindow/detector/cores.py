"""Sharing the cores within one detection, at a cost of microseconds."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from subwindow._util.parallel import usable_cores

T = TypeVar("T")
R = TypeVar("R")

_controller = cache(ThreadpoolController)  # Finding the libraries takes milliseconds.


def _is_alone() -> bool:
    """Callers in other threads are spreading images over the cores already."""
    return threading.current_thread() is threading.main_thread()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS's threads asleep: after a product they spin, on the cores that torch needs."""
    with ExitStack() as stack:
        if _is_alone():
            stack.enter_context(_controller().limit(limits=1, user_api="blas"))
        yield


def side_by_side(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Do `work` on a few items at once."""
    if not _is_alone():
        return list(map(work, items))
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(work, items))
