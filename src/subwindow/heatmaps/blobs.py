"""One box for each blob of a map from which the baseline has been taken."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subwindow.locate import best_boxes
from subwindow.search.boxset import Box
from subwindow.search.budget import Match

Map = NDArray[Any]
Constraints = dict[str, Any]  # keywords of best_boxes

# A valley is clear when its floor is at most these shares of its rim, in height and in mass.
VALLEY_HEIGHT, VALLEY_MASS = 0.65, 0.4
RIPPLE = 0.2  # of the highest peak; lower dips are only the texture of an object's faint parts
SPECK = 0.02  # a blob with less than this share of the first one's mass gets no box
_SEARCHES_PER_BOX = 4


def blob_boxes(scores: Map, k: int, constraints: Constraints) -> list[Match]:
    """Up to `k` boxes, best first. Marks valleys and found boxes in `scores` with ``-inf``.

    The best box spans two blobs whenever the second outweighs the valley between them. That
    valley then becomes a wall of forbidden cells, and the search runs again.
    """
    matches: list[Match] = []
    taken: list[Box] = []
    best_of_all: list[Match] = []
    least_mass = 0.0
    while len(matches) < k and len(taken) < _SEARCHES_PER_BOX * k:
        found = best_boxes(scores, 1, min_score=-np.inf, **constraints)
        if not found:
            break
        match = _centred(scores, found[0])
        best_of_all = best_of_all or [match]
        cells = _cells(scores, match.box)
        above = np.maximum(cells, 0)
        if (mass := above.sum()) <= least_mass:
            break
        if not _wall_off_valley(cells, above, constraints):
            if not _is_fringe(above, match.box, taken):
                matches.append(match)
                least_mass = least_mass or SPECK * mass
            taken.append(match.box)
            cells[:] = -np.inf
    return matches or best_of_all  # the constraints may fit no single blob


def signed_boxes(scores: Map, k: int, constraints: Constraints) -> list[Match]:
    """The best disjoint boxes, each centred where positions tie. Marks them with ``-inf``."""
    if not constraints["min_size"]:
        return best_boxes(scores, k, **constraints)
    matches: list[Match] = []
    while len(matches) < k:
        # Even the best box may have to take in more background than its object outweighs.
        found = best_boxes(scores, 1, min_score=0 if matches else -np.inf, **constraints)
        if not found:
            break
        matches.append(_centred(scores, found[0]))
        _cells(scores, matches[-1].box)[:] = -np.inf
    return matches


def _centred(scores: Map, match: Match) -> Match:
    """Slide a box to the centre of the mass, as far as it can go without losing score."""
    x0, y0, x1, y1 = match.box
    across = _slide(scores[y0:y1], x0, x1)
    down = _slide(scores[:, x0 + across : x1 + across].T, y0, y1)
    return replace(match, box=(x0 + across, y0 + down, x1 + across, y1 + down))


def _slide(band: Map, start: int, stop: int) -> int:
    """How far to move the columns ``start:stop`` of a band among the positions that tie."""
    columns = band.sum(axis=0)
    width = stop - start
    tolerance = 1e-9 * np.abs(columns[start:stop]).sum()
    # Step i takes the box from i to i + 1: it gains one column and loses another.
    with np.errstate(invalid="ignore"):
        changes = np.flatnonzero(~(np.abs(columns[width:] - columns[:-width]) <= tolerance))
    first = changes[changes < start].max(initial=-1) + 1
    last = changes[changes >= start].min(initial=len(columns) - width)
    mass = columns[first : last + width] - columns[first : last + width].min()
    centre = np.average(np.arange(len(mass)) + 0.5, weights=mass if mass.any() else None)
    return int(np.clip(round(first + centre - width / 2), first, last)) - start


def _cells(scores: Map, box: Box) -> Map:
    x0, y0, x1, y1 = box
    return scores[y0:y1, x0:x1]


def _wall_off_valley(cells: Map, above: Map, constraints: Constraints) -> bool:
    """Forbid the deepest clear valley that crosses a box, and say whether there was one."""
    height, width = cells.shape
    min_width, min_height = constraints["min_size"] or (1, 1)
    min_area, _ = constraints["area"] or (1, 1)
    across, column = _valley(above, max(min_width, min_area / height))
    down, row = _valley(above.T, max(min_height, min_area / width))
    if min(across, down) > VALLEY_HEIGHT or not _mass_is_parted(above):
        return False
    cells[np.s_[:, column] if across <= down else np.s_[row, :]] = -np.inf
    return True


def _valley(above: Map, smallest: float) -> tuple[float, int]:
    """The depth and place of the deepest valley among the columns' highest values.

    It leaves at least `smallest` columns on each side.
    """
    depth = _depths(above.max(axis=0), above.sum(axis=0), RIPPLE)
    place = np.arange(len(depth))
    depth[np.minimum(place, place[::-1]) < smallest] = 1
    # The middle of a flat floor leaves both blobs room for a box of the smallest size.
    floor = np.flatnonzero(depth == depth.min())
    return float(depth.min()), int(floor[len(floor) // 2])


def _mass_is_parted(above: Map) -> bool:
    """Whether some row, column or diagonal holds little of the mass. Noise seldom does that."""
    rows, columns = np.indices(above.shape)
    for lines in (rows, columns, columns + rows, columns + np.flipud(rows)):
        mass = np.bincount(lines.ravel(), above.ravel())
        if _depths(mass, mass, ripple=0).min() <= VALLEY_MASS:
            return True
    return False


def _depths(profile: Map, mass: Map, ripple: float) -> Map:
    """Each value as a share of its rim, the lower of the highest values on its two sides.

    It is 1 where a side holds only a speck of the mass.
    """
    # The rougher a profile, the more it is smoothed: gaps between speckles are no valleys.
    roughness = np.abs(np.diff(profile)).sum() / profile.sum()
    reach = int(roughness * len(profile) / 16)
    smooth = np.convolve(profile, np.ones(2 * reach + 1), "same")
    rim = np.minimum(np.maximum.accumulate(smooth), np.maximum.accumulate(smooth[::-1])[::-1])
    floor = smooth + np.minimum(smooth, ripple * smooth.max())
    before = np.cumsum(mass) - mass
    between_blobs = np.minimum(before, mass.sum() - before - mass) > SPECK * mass.sum()
    return np.asarray(np.divide(floor, rim, out=np.ones(len(profile)), where=between_blobs))


def _is_fringe(above: Map, box: Box, taken: list[Box]) -> bool:
    """Whether a box is the rest of an earlier one's blob: it is high where the two touch."""
    x0, y0, _, _ = box
    for left, top, right, bottom in taken:
        grown = np.maximum([left - 1 - x0, top - 1 - y0, right + 1 - x0, bottom + 1 - y0], 0)
        if _cells(above, tuple(grown)).max(initial=0) >= above.max() / 2:
            return True
    return False
