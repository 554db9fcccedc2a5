"""The C++ searches of peers.cpp, compiled for this machine."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

FLAGS = [
    "-std=c++17",
    "-O3",
    "-march=native",
    "-fopenmp-simd",
    "-ffinite-math-only",
    "-fno-signed-zeros",
    "-shared",
    "-fPIC",
]


class Peers:
    def __init__(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder) / "peers.so"
            source = Path(__file__).with_suffix(".cpp")
            if subprocess.run(["g++", *FLAGS, source, "-o", library]).returncode:
                raise SystemExit("the peers need g++ and dlib's headers (Debian: libdlib-dev)")
            self._library = ctypes.CDLL(str(library))
        self._library.reuse_memory()

    def box(self, peer: str, scores: np.ndarray) -> tuple[int, ...]:
        """The best box by "dlib", "kadane" or "scalar"; empty if no cell is positive."""
        box = (ctypes.c_long * 4)()
        getattr(self._library, f"{peer}_{scores.dtype}")(*_arguments(scores), box)
        return tuple(box)

    def boxes(self, peer: str, scores: np.ndarray, count: int) -> None:
        """Search again and again, with the boxes so far masked."""
        scores = scores.copy()
        mask = -float(scores.size * scores.max())
        for _ in range(count):
            x0, y0, x1, y1 = self.box(peer, scores)
            scores[y0:y1, x0:x1] = mask

    def scan(self, scores: np.ndarray, sizes: np.ndarray) -> float:
        """The best sum over every position of these ``(width, height)``."""
        function = getattr(self._library, f"scan_{scores.dtype}")
        function.restype = ctypes.c_double
        return function(*_arguments(scores), *_arguments(sizes)[:2])


def _arguments(array: np.ndarray) -> tuple:
    return ctypes.c_void_p(array.ctypes.data), *map(ctypes.c_long, array.shape)
