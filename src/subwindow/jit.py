"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function that Python calls: on first use, without the GIL, cached on disk."""
    return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy")(function))
