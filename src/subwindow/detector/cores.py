"""Sharing the cores within one detection."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from subwindow._util.parallel import ordered_map
from subwindow._util.threads import in_pool, serial_libraries

T = TypeVar("T")
R = TypeVar("R")

serial_blas = serial_libraries


def side_by_side(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Do `work` on a few items at once, unless the caller is spreading images over the cores."""
    alone = threading.current_thread() is threading.main_thread() and not in_pool()
    return list(ordered_map(work, items) if alone else map(work, items))
