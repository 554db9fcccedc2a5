"""Finding the matches that agree on where an example lies.

Points are complex numbers. As features have a size and an angle, one match suggests a pose: the
example is moved, and multiplied by the match's zoom, which both turns and scales it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, kernel
from subwindow.search.boxset import Box, Size

# The error and the slopes are multiplied by the `slack` of the kind of features.
MAX_ZOOM_ERROR = 0.5  # About a half in size, or 30 degrees.
NEAR = 0.1  # How far any match may stray, in radii of the example...
SEED_SLOPE = 0.35  # ...and how much further for its distance from a seed...
FITTED_SLOPE = 0.17  # ...or from the middle of a fitted pose.
OUTLYING = 16  # A fit weighs a vote at the edge of its reach about this many times less.
REFITS = 4
STIFFNESS = 0.1  # Keeps a few matches from squeezing or shearing the example.

Complexes = NDArray[np.complex128]
Integers = NDArray[np.int64]


class Votes(NamedTuple):
    """Matches as geometry sees them. Sources are in radii of the example, from its middle."""

    sources: Complexes
    axes: Complexes  # Of the sources.
    targets: Complexes
    zooms: Complexes
    weights: NDArray[np.float64]
    features: Integers  # No feature counts twice for one pose...
    rows: Integers  # ...and no posting.


class Pose(NamedTuple):
    """An affine map, ``zoom * source + shear * conj(source) + middle``."""

    zoom: complex
    shear: complex
    middle: complex

    def __call__(self, sources: Complexes) -> Complexes:
        return self.zoom * sources + self.shear * sources.conjugate() + self.middle

    def undo(self, targets: Complexes) -> Complexes:
        """The sources of some targets."""
        moved, determinant = targets - self.middle, abs(self.zoom) ** 2 - abs(self.shear) ** 2
        return (self.zoom.conjugate() * moved - self.shear * moved.conjugate()) / determinant


def box_around(points: Complexes, size: Size) -> Box:
    """The box of whole pixels around some points, inside the image and never empty."""

    def span(values: list[float], length: int) -> tuple[int, int]:
        start = min(max(round(min(values)), 0), length - 1)
        return start, min(max(round(max(values)), start + 1), length)

    (x0, x1), (y0, y1) = span(points.real.tolist(), size[0]), span(points.imag.tolist(), size[1])
    return x0, y0, x1, y1


@kernel
def add_up_support(
    votes: Votes, starts: Integers, seeds: int, slack: float, supports: NDArray[np.float64]
) -> None:
    """Fill in the weight that agrees with each seed's pose.

    A group of votes, ``starts[i]:starts[i + 1]``, is of one template in one image, heaviest first.
    So many `seeds` are taken in that order, but for those that an earlier one explains closely.
    """
    counted = np.empty(len(supports), np.int64)
    is_covered = np.zeros(len(supports), np.bool_)
    for group in range(len(starts) - 1):
        left = seeds
        for seed in range(starts[group], starts[group + 1]):
            if is_covered[seed] or not left:
                continue
            left -= 1
            zoom, source, target = votes.zooms[seed], votes.sources[seed], votes.targets[seed]
            scale, count = _norm(zoom), 0
            for i in range(starts[group], starts[group + 1]):
                if _norm(votes.zooms[i] - zoom) > (slack * MAX_ZOOM_ERROR) ** 2 * scale:
                    continue
                offset = votes.sources[i] - source
                reach = scale * (NEAR**2 + (slack * SEED_SLOPE) ** 2 * _norm(offset))
                error = _norm(zoom * offset + target - votes.targets[i]) / reach
                if error < 1 and _is_new(votes, i, counted[:count]):
                    counted[count], count = i, count + 1
                    supports[seed] += votes.weights[i] * (1 - error / 2)
                    is_covered[i] |= error < 0.25


@kernel
def fit_pose(
    votes: Votes, start: int, stop: int, seed: int, slack: float, agrees: NDArray[np.bool]
) -> tuple[complex, complex, complex]:
    """The pose of the votes of a group that agree with a seed, which it marks in `agrees`."""
    zoom, shear, centre, slope = votes.zooms[seed], 0j, votes.sources[seed], SEED_SLOPE
    middle = votes.targets[seed] - zoom * centre
    counted, weights = np.empty(stop - start, np.int64), np.empty(stop - start)
    for _ in range(REFITS):
        count = 0
        for i in range(start, stop):
            source, axis = votes.sources[i], votes.axes[i]
            expected = zoom + shear * axis.conjugate() ** 2 / _norm(axis)
            if _norm(votes.zooms[i] - expected) > (slack * MAX_ZOOM_ERROR) ** 2 * _norm(zoom):
                continue
            error = _norm(zoom * source + shear * source.conjugate() + middle - votes.targets[i])
            reach = _norm(zoom) * (NEAR**2 + (slack * slope) ** 2 * _norm(source - centre))
            if error < reach:
                agrees[i - start] = True
                if _is_new(votes, i, counted[:count]):
                    weights[count] = votes.weights[i] ** 2 / (1 + OUTLYING * error / reach)
                    counted[count], count = i, count + 1
        if not count:
            break
        zoom, shear, middle, centre = _least_squares(votes, counted[:count], weights)
        slope = FITTED_SLOPE
    return zoom, shear, middle


@jitable
def _is_new(votes: Votes, vote: int, counted: Integers) -> bool:
    for i in counted:
        if votes.features[i] == votes.features[vote] or votes.rows[i] == votes.rows[vote]:
            return False
    return True


@jitable
def _least_squares(
    votes: Votes, chosen: Integers, weights: NDArray[np.float64]
) -> tuple[complex, complex, complex, complex]:
    """The pose that best fits the points and axes of some votes, and their mean source."""
    total, centre, mean_target = 0.0, 0j, 0j
    for place, i in enumerate(chosen):
        total += weights[place]
        centre += weights[place] * votes.sources[i]
        mean_target += weights[place] * votes.targets[i]
    centre, mean_target = centre / total, mean_target / total
    spread, skew, direct, mirrored = 0.0, 0j, 0j, 0j
    for place, i in enumerate(chosen):
        weight, axis = weights[place], _norm(votes.axes[i])
        source, target = votes.sources[i] - centre, votes.targets[i] - mean_target
        spread += weight * (_norm(source) + axis)
        skew += weight * source * source
        direct += weight * (source.conjugate() * target + axis * votes.zooms[i])
        mirrored += weight * source * target
    stiff = spread + STIFFNESS * total / len(chosen)
    determinant = spread * stiff - _norm(skew)
    zoom = (direct * stiff - skew.conjugate() * mirrored) / determinant
    shear = (spread * mirrored - skew * direct) / determinant
    return zoom, shear, mean_target - zoom * centre - shear * centre.conjugate(), centre


@jitable
def _norm(z: complex) -> float:
    return z.real**2 + z.imag**2
