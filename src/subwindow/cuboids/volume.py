"""A volume as slices, whose runs add up to maps."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow.quality.maps import as_array, finest_of, reject_non_finite, rounded_up, size_of

Cuboid = tuple[int, int, int, int, int, int]
Triple = tuple[float, float, float]
Map = NDArray[np.float64]

MAX_VOXELS = 2**30
BAND = 8  # slices in a *band*, whose sum is kept, at one byte a voxel


def as_volume(volume: Any) -> NDArray[Any]:
    """Check that an array-like is a volume."""
    voxels = as_array(volume)
    if voxels.ndim != 3 or voxels.dtype.kind not in "buif":
        raise ValueError(
            f"a volume must be a 3-D array of real numbers, but is {voxels.dtype} {voxels.shape}"
        )
    if not 0 < voxels.size <= MAX_VOXELS:
        raise ValueError(
            f"a volume must have 1 to {MAX_VOXELS:,} voxels, but has shape {voxels.shape}"
        )
    return voxels


class Slices:
    """A volume with its axes in the order that is quickest to search, and the cuboids taken.

    A voxel scores its value less the baseline. Otherwise sums are made by additions alone, so a
    mask spoils only those that hold it.
    """

    def __init__(self, voxels: NDArray[Any], baseline: float = 0.0) -> None:
        axes = sorted(range(3), key=lambda axis: -abs(voxels.strides[axis]))
        # Work grows with the square of the slices, which may be worth a copy.
        shortest = min(axes, key=lambda axis: voxels.shape[axis])
        if voxels.shape[axes[0]] > 2 * voxels.shape[shortest]:
            axes.sort(key=lambda axis: axis != shortest)
        self._axes, self.shape, self.baseline = axes, voxels.shape, baseline
        self.voxels = np.ascontiguousarray(voxels.transpose(axes))
        self.size = size_of(self.voxels[0])
        self.are_integers = voxels.dtype.kind != "f" and not baseline
        self.highest = self.voxels.max(axis=(1, 2)).astype(np.float64) - baseline
        """The highest voxel of each slice that is not taken."""
        if not 2 * float(self.highest.max()) * voxels.size < math.inf:
            reject_non_finite(voxels)
        self._bands: dict[int, Map] = {}
        self._taken = np.empty((0, 6), np.int64)

    def __len__(self) -> int:
        return len(self.voxels)

    def turn(self, size: tuple[int, ...]) -> tuple[int, ...]:
        """A user's ``(width, height, depth)``, or ``(x, y, z)``, along these axes."""
        return tuple(size[2 - axis] for axis in reversed(self._axes))

    def turn_cuboid(self, cuboid: tuple[int, ...]) -> Cuboid:
        x0, y0, z0, x1, y1, z1 = *self.turn(cuboid[:3]), *self.turn(cuboid[3:])
        return x0, y0, z0, x1, y1, z1

    def turn_back(self, cuboid: Cuboid) -> Cuboid:
        """A cuboid along the user's axes."""
        x, y, z = (2 - self._axes.index(axis) for axis in (2, 1, 0))
        return cuboid[x], cuboid[y], cuboid[z], cuboid[x + 3], cuboid[y + 3], cuboid[z + 3]

    def within(self, cuboid: Cuboid) -> NDArray[Any]:
        x0, y0, z0, x1, y1, z1 = cuboid
        return self.voxels[z0:z1, y0:y1, x0:x1]

    def sum(self, start: int, end: int) -> Map:
        """The sum of the slices ``start:end``, with ``-inf`` where a taken cuboid is in the way."""
        return self.add(np.zeros(self.voxels.shape[1:]), start, end)

    def add(self, total: Map, start: int, end: int) -> Map:
        """Add that sum to a map, in place."""
        with np.errstate(over="ignore"):  # to -inf, of voxels that are meant as masks
            z = start
            while z < end:
                is_band = z % BAND == 0 and z + BAND <= end
                total += self._band(z) if is_band else self.voxels[z]
                z += BAND if is_band else 1
        if self.baseline:
            total -= self.baseline * (end - start)
        in_the_way = np.maximum(self._taken[:, 2], start) < np.minimum(self._taken[:, 5], end)
        for x0, y0, _, x1, y1, _ in self._taken[in_the_way].tolist():
            total[y0:y1, x0:x1] = -np.inf
        return total

    def take(self, cuboid: Cuboid) -> None:
        self._taken = np.concatenate([self._taken, [cuboid]])
        for z in range(cuboid[2], cuboid[5]):
            self.highest[z] = self.sum(z, z + 1).max()

    def finest(self) -> float:
        """The least magnitude of a voxel that is not 0."""
        return 1.0 if self.are_integers else min(finest_of(rounded_up(s)) for s in self.voxels)

    def _band(self, start: int) -> Map:
        if start not in self._bands:
            self._bands[start] = self.voxels[start : start + BAND].sum(axis=0, dtype=np.float64)
        return self._bands[start]
