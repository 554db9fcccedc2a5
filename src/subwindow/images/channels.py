"""Which of an image's channels are seen, and how a stack is flattened."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

Channels = str | int | Sequence[str | int]

PROJECTIONS = ("max", "mean", "min")


class Selection(NamedTuple):
    """Up to three channels, counted from 1 as in ImageJ and GDAL, and a projection of a stack."""

    numbers: tuple[int, ...] = ()
    projection: str | None = None

    @classmethod
    def parse(cls, channels: Channels | None) -> Self:
        """From a user's ``2``, ``(4, 3, 2)``, ``"max"`` or ``"max,1,3"``."""
        if channels is None:
            return cls()
        words = [word.strip() for word in ",".join(map(str, np.ravel(channels))).lower().split(",")]
        numbers = tuple(int(word) for word in words if word.isdecimal() and int(word))
        projections = [word for word in words if word in PROJECTIONS]
        if len(numbers) + len(projections) < len(words) or len(numbers) > 3 or projections[1:]:
            raise ValueError(
                "channels must be up to three numbers from 1, or one of max, mean and min for a "
                f"stack, or both, as in max,1,3; but got {channels!r}"
            )
        return cls(numbers, projections[0] if projections else None)
