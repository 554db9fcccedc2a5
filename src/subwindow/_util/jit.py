"""How kernels are compiled: lazily, without the GIL, and once per installation."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Counting references would cost more than most bounds do. Without it, code cannot allocate.
JITABLE = {"_nrt": False, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compile a function that Python calls.

    It should return only numbers and plain tuples. Numba builds arrays and NamedTuples by calling
    Python, and crashes if a Ctrl-C is pending then.
    """
    # Numba names a cache file after its function, and notices edits to that function's file only.
    function.__qualname__ += "_" + _source_digest(Path(function.__code__.co_filename).parent)
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no writable folder: each process compiles for itself
        compiled.enable_caching()
    return cast(F, compiled)


def jitable(function: F) -> F:
    """Let kernels call a function that allocates nothing. It stays Python for other callers."""
    return cast(F, register_jitable(**JITABLE)(function))


def reordering(function: F) -> F:
    """As `jitable`, but sums may be added in any order, so that they can be vectorised."""
    return cast(F, register_jitable(**JITABLE, fastmath={"reassoc", "nnan", "nsz"})(function))


@cache
def _source_digest(folder: Path) -> str:
    package = Path(__file__).parents[1]
    shared = [*package.glob("search/**/*.py"), *package.glob("quality/**/*.py"), Path(__file__)]
    sources = sorted({*shared, *folder.glob("*.py")})
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:10]


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says, once, why the program pauses."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        module = str(compilation.data["dispatcher"].py_func.__module__)
        if module.startswith("subwindow.") and not self.announced:
            self.announced = True
            logging.getLogger(__name__).info("Compiling for this machine; later runs skip this.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
