"""Where to look again, more closely: finer cells only where something seems unusually small."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from subwindow.boxes import Floats, area
from subwindow.detector.head import CENTERNESS, EDGES, FINE, distances
from subwindow.detector.layers import Array
from subwindow.detector.pyramid import Look
from subwindow.detector.resolution import SMALLEST_CELL, frame_side

# Lengths are in the cells of the first look, but for those marked as close.
SMALL = 0.62  # Of the usual side in its class.
BLURRED = 1.0  # Whatever is usual.
FAINTEST, BESIDE_LARGE = 0.07, 0.6  # Centerness, and a share of the larger objects' highest.
REACH = 1.5  # Hints within twice this share a window.
CLEAR = (3.5, 12.0)  # Close. Objects are shown at their usual size, within these limits.
ZOOMS = (1.6, 6.0)
CONTEXT, NARROWEST = 2.5, 14.0  # Close. The room around the objects, and a window's least side.
CELLS_PER_MEGAPIXEL = 900  # Close. A smaller picture may have as many.


class Window(NamedTuple):
    """A part of a picture, and the side of the cells in which to see it."""

    xyxy: Floats
    cell: float


def choose_windows(first: Look, outputs: Array, usual_sides: Floats) -> list[Window]:
    """Windows on the patches of small things, the strongest first, as far as the budget goes."""
    size, cell = first.window[2:], frame_side(tuple(first.cell))
    strength, sides, usual = _hints(outputs, usual_sides / cell)
    patches, _ = ndimage.label(ndimage.maximum_filter(strength > 0, 2 * round(REACH * FINE) + 1))
    places = dict(enumerate(ndimage.find_objects(patches * (strength > 0)), 1))
    budget, windows = CELLS_PER_MEGAPIXEL * max(1, size.prod() / 1e6), []
    for number in sorted(places, key=lambda each: -np.sum(strength[places[each]] ** 3)):
        rows, columns = place = places[number]
        weights = strength[place] ** 2 * (patches[place] == number)
        side, wanted = (np.average(each[place], weights=weights) for each in (sides, usual))
        zoom = min(np.clip(np.clip(wanted, *CLEAR) / side, *ZOOMS), cell / SMALLEST_CELL)
        hinted = np.array([columns.start, rows.start, columns.stop, rows.stop]) / FINE
        extent = np.maximum(hinted[2:] - hinted[:2] + side + 2 * CONTEXT / zoom, NARROWEST / zoom)
        xyxy = _placed((hinted[:2] + hinted[2:]) / 2 * first.cell[:2], extent * cell, size)
        cells = area(xyxy)[0] / cell**2
        zoom = min(zoom, np.sqrt(budget / cells))
        if zoom >= ZOOMS[0]:
            windows.append(Window(xyxy, cell / zoom))
            if (budget := budget - cells * zoom**2) < NARROWEST**2:
                break
    return windows


def _placed(centre: Floats, extent: Floats, size: Floats) -> Floats:
    """A window as near to a centre as the picture allows."""
    start = np.clip(centre - extent / 2, 0, np.maximum(size - extent, 0))
    return np.hstack([start, np.minimum(np.maximum(centre + extent / 2, extent), size)])


def _hints(outputs: Array, usual_sides: Floats) -> tuple[Array, Array, Floats]:
    """For each fine cell: its centerness if it hints at a small object, its side, the usual side.

    Beside larger objects that are sure, a faint speck is not worth a look.
    """
    centerness = expit(outputs[..., CENTERNESS])
    label = centerness.argmax(axis=2)
    votes = np.take_along_axis(outputs, label[..., None, None], axis=2)[:, :, 0, EDGES]
    reach = distances(votes) / FINE
    sides = np.sqrt(np.maximum(reach[..., :2] + reach[..., 2:], 0.1).prod(axis=2))
    is_small = sides < np.maximum(SMALL * usual_sides, BLURRED)[label]
    strength = np.sqrt(np.vecdot(centerness, centerness))
    least = max(FAINTEST, BESIDE_LARGE * strength[~is_small].max(initial=0))
    return strength * (is_small & (strength > least)), sides, usual_sides[label]
