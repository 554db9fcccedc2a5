"""Timing and tables for the benchmarks."""

import math
import os
import time
from collections.abc import Callable, Iterable


def use_one_core() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def fastest(call: Callable[[], object], seconds: float = 0.05) -> float:
    """The shortest time of a call that is repeated for a while; a quick one, at least 3 times."""
    times: list[float] = []
    while sum(times) < seconds or (len(times) < 3 and sum(times) < 20 * seconds):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs))


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.3g}" if seconds < 1 else f"{seconds * 1e3:,.0f}"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
