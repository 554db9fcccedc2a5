"""Who uses the cores: our own pools, and not the threads of the libraries that they call."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

R = TypeVar("R")

_in_pool = ContextVar("in_pool", default=False)
_lock = threading.RLock()
_limits = ExitStack()
_holders = 0

if hasattr(os, "register_at_fork"):  # A child must not inherit the lock from another thread.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def usable_cores() -> int:
    """The number of cores on which this process may run."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_pool() -> bool:
    """Whether the caller is one of many jobs that already share the cores."""
    return _in_pool.get()


def run_as_job(function: Callable[..., R], *arguments: Any) -> R:
    """Call a function as one of a pool's jobs, in whichever thread or process the pool chose."""
    outside = _in_pool.set(True)
    try:
        with serial_libraries():
            return function(*arguments)
    finally:
        _in_pool.reset(outside)


@contextmanager
def serial_libraries() -> Iterator[None]:
    """Keep BLAS to one thread, as a block or a decorator, at a cost of microseconds.

    Its threads would compete with ours, and spin after a product. The limits are the whole
    process's and blocks may end in any order, so the last one lifts them.

    OpenCV is left alone. It lends its threads to only one caller at a time, and no limit is safe:
    at 1 it waits for threads lost in a fork, and at 0 a thread inside it divides by zero.
    """
    global _holders
    with _lock:
        if not _holders:
            _impose_limits()
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limits.close()


def _impose_limits() -> None:
    blas = _blas(len(sys.modules))
    for library in blas.lib_controllers:
        if (threads := library.num_threads) > 1:
            _limits.callback(_set_threads, blas, library, threads)
            _set_threads(blas, library, 1)


def _set_threads(blas: Any, library: Any, threads: int) -> None:
    # Once a thread has set a limit, threadpoolctl ignores all others until that one leaves a
    # block. This block limits nothing, and so leaves the next change to any thread.
    with blas.select(user_api=[]).limit():
        library.set_num_threads(threads)


@lru_cache(maxsize=1)
def _blas(modules_imported: int) -> Any:
    """Finding the libraries takes milliseconds, and only an import can bring another."""
    return ThreadpoolController().select(user_api="blas")
