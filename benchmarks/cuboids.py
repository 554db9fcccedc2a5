"""`best_cuboid` against a vectorised 3-D Kadane in C++, and its time and memory on a large volume.

python benchmarks/cuboids.py
"""

import ctypes
import math
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from peers import FLAGS
from timing import fastest, header, milliseconds, row, use_one_core

import subwindow as sw

OBJECT_TARGET, NOISE_TARGET, MEMORY_TARGET = 30, 2, 3


def compiled_kadane():
    with tempfile.TemporaryDirectory() as folder:
        library, source = Path(folder) / "cuboids.so", Path(__file__).with_suffix(".cpp")
        subprocess.run(["g++", *FLAGS, source, "-o", library], check=True)
        kadane = ctypes.CDLL(str(library)).kadane
    kadane.restype = ctypes.c_double
    return lambda volume: kadane(
        ctypes.c_void_p(volume.ctypes.data), *map(ctypes.c_long, volume.shape)
    )


def noise(shape: tuple[int, ...], mean: float) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32) + mean


def planted(shape: tuple[int, ...], mean: float, share: float) -> np.ndarray:
    """Noise that is raised by 1 in a cuboid, whose sides are a share of the volume's."""
    volume = noise(shape, mean)
    volume[tuple(slice(side // 3, side // 3 + round(share * side)) for side in shape)] += 1
    return volume


def blob(shape: tuple[int, ...], deviation: float) -> np.ndarray:
    """A Gaussian of height 1 less a baseline of 0.2, with a little noise."""
    z, y, x = (np.exp(-(((np.arange(n) - 0.4 * n) / deviation) ** 2) / 2) for n in shape)
    return (np.einsum("i,j,k", z, y, x) + noise(shape, -2) / 10).astype(np.float32)


def against_kadane() -> bool:
    kadane, shape, met = compiled_kadane(), (128, 128, 128), True
    cases = [
        ("a 40³ object in noise of mean -0.5", planted(shape, -0.5, 40 / 128), OBJECT_TARGET),
        ("a 12³ object in noise of mean -0.5", planted(shape, -0.5, 12 / 128), OBJECT_TARGET),
        ("a 12³ object in noise of mean -0.1", planted(shape, -0.1, 12 / 128), OBJECT_TARGET),
        ("a 40³ object in noise of mean 0", planted(shape, 0, 40 / 128), OBJECT_TARGET),
        ("a Gaussian blob", blob(shape, 15), OBJECT_TARGET),
        *((f"noise of mean {m}", noise(shape, m), NOISE_TARGET) for m in (0, -0.01, -0.1, -1)),
    ]
    header("128³", "maps searched", "ours, ms", "Kadane, ms", "ratio")
    for name, volume, target in cases:
        match = sw.best_cuboid(volume)
        start = time.perf_counter()
        best = kadane(volume)
        theirs = time.perf_counter() - start
        assert math.isclose(match.score, best, rel_tol=1e-9) and match.gap == 0
        ours = fastest(partial(sw.best_cuboid, volume))
        row(name, match.evaluations, *map(milliseconds, (ours, theirs)), f"{theirs / ours:.1f}")
        met &= theirs / ours >= target
    return met


def large_volume() -> bool:
    volume = planted((300, 512, 512), -0.5, 0.1)
    start = time.perf_counter()
    sw.best_cuboid(volume)
    seconds = time.perf_counter() - start
    tracemalloc.start()
    sw.best_cuboid(volume)
    share = tracemalloc.get_traced_memory()[1] / volume.nbytes
    print(f"\n512×512×300, float32: {seconds:.2f} s, and {share:.2f} of its size in extra memory")
    return share <= MEMORY_TARGET


if __name__ == "__main__":
    use_one_core()
    sys.exit(0 if against_kadane() & large_volume() else 1)
