"""Keeping the matches that agree on where the query lies.

Points are complex numbers, so moving, turning and scaling the query is ``zoom * point + shift``.
"""

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import kernel

SEEDS = 16
REACHES = (0.3, 0.2, 0.15)  # How far a match may stray, in radii of the query, round after round.
MAX_ZOOM_ERROR = 0.35  # About a third in size, or 20 degrees.

Complexes = NDArray[np.complex128]
Frames = tuple[Complexes, Complexes]  # The points and the axes of some features.


@kernel
def best_pose(
    source: Frames,
    target: Frames,
    features: NDArray[np.int64],
    weights: NDArray[np.int64],
    seeds: NDArray[np.intp],
    radius: float,
) -> tuple[int, complex, complex]:
    """The weight, zoom and shift of the pose on which the greatest weight of matches agrees.

    Match i takes ``source[:, i]`` to ``target[:, i]``. As features have a size and an angle, one
    match suggests a pose; that of each seed is refitted to the matches that agree with it.
    """
    best = (0, 1 + 0j, 0j)
    for seed in seeds[np.argsort(-weights[seeds], kind="mergesort")[:SEEDS]]:
        agreeing = np.array([seed])
        zoom, shift = _fit(source, target, weights, agreeing)
        for reach in REACHES:
            near = _agreeing(source, target, features, weights, zoom, shift, reach * radius)
            if len(near):
                agreeing = near
                zoom, shift = _fit(source, target, weights, agreeing)
        if weights[agreeing].sum() > best[0]:
            best = (weights[agreeing].sum(), zoom, shift)
    return best


@kernel
def _agreeing(
    source: Frames,
    target: Frames,
    features: NDArray[np.int64],
    weights: NDArray[np.int64],
    zoom: complex,
    shift: complex,
    reach: float,
) -> NDArray[np.int64]:
    """For each feature of the query, its best match among those that agree with a pose."""
    kept = [0][:0]
    for i in range(len(features)):
        point, axis = zoom * source[0][i] + shift, zoom * source[1][i]
        near = _norm(target[0][i] - point) <= reach**2 * _norm(zoom)
        if near and _norm(target[1][i] - axis) <= MAX_ZOOM_ERROR**2 * _norm(axis):
            if not kept or features[kept[-1]] != features[i]:
                kept.append(i)
            elif weights[i] > weights[kept[-1]]:
                kept[-1] = i
    return np.array(kept)


@kernel
def _fit(
    source: Frames, target: Frames, weights: NDArray[np.int64], matches: NDArray[np.int64]
) -> tuple[complex, complex]:
    """Weighted least squares over the points and the axes of some matches."""
    source_mean, target_mean, total = 0j, 0j, weights[matches].sum()
    for i in matches:
        source_mean += weights[i] / total * source[0][i]
        target_mean += weights[i] / total * target[0][i]
    product, spread = 0j, 0.0
    for i in matches:
        offset, axis = source[0][i] - source_mean, source[1][i]
        moved = offset.conjugate() * (target[0][i] - target_mean) + axis.conjugate() * target[1][i]
        product += weights[i] * moved
        spread += weights[i] * (_norm(offset) + _norm(axis))
    zoom = product / spread
    return zoom, target_mean - zoom * source_mean


@kernel
def _norm(z: complex) -> float:
    return z.real**2 + z.imag**2
