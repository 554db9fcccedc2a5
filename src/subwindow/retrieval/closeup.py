"""A close look at a drawn thing, stroke by stroke.

Lettering resembles other lettering, and a button the next one, in both features and thumbnails.
But a program draws a thing the same way each time, so a true copy has every stroke in its place.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from subwindow.features.keypoints import resize_to_area
from subwindow.retrieval.geometry import Complexes, box_around
from subwindow.retrieval.thumbnails import MIN_SIDE, Grey, Patch, edges, to_grid

MAX_PIXELS = 96**2
SURROUNDINGS = 0.15  # Of the outline's mean side: how far its first guess may be out.
COARSE, FINE = 11, 3  # The widths of the blurs with which it is aligned.
STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 2e-3)
RIM = np.ones((5, 5), np.uint8)  # There a copy meets a background, which the example does not have.
STRONG = 0.7  # The length of a stroke's edge.
WINDOW = (7, 7)  # About a small letter.
BLANK = 0.15  # The energy of a window that has next to no edges.
MAX_OVERALL, MAX_WORST = 0.05, 0.31  # Another shape differs by more overall; another letter, there.


def exact_copy(example: Grey, guess: Complexes, picture: Grey) -> tuple[Complexes, Patch] | None:
    """The outline of a copy that lies near a guessed one, and the patch around it, if any does."""
    right, down = guess[1:3] - guess[0]
    area = max(abs((right.conjugate() * down).imag), 1)
    pixels = min(example.size, area)  # Neither is enlarged, so both are as sharp.
    ours = resize_to_area(example, pixels, MIN_SIDE)[0]
    height, width = ours.shape

    margin = (SURROUNDINGS * math.sqrt(area) + 2) * (1 + 1j)
    around = np.concatenate([guess - margin, guess + margin])
    box = x0, y0, x1, y1 = box_around(around, (picture.shape[1], picture.shape[0]))
    part = picture[y0:y1, x0:x1]
    part, zoom = resize_to_area(part, part.size * pixels / area, MIN_SIDE)
    affine = to_grid(ours, guess.tolist(), box, (part.shape[1], part.shape[0]))

    layers, back = np.dstack([part, np.ones_like(part)]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for matrix in _alignments(ours, part, affine.astype(np.float32)):
        theirs, covered = cv2.split(
            cv2.warpPerspective(layers, matrix, (width, height), None, back)
        )
        if _has_strokes(ours, theirs, cv2.erode(covered, RIM, borderValue=0) > 0):
            corners = np.array([[(0, 0), (width, 0), (0, height), (width, height)]]) - 0.5
            moved = (cv2.perspectiveTransform(corners, matrix)[0] + 0.5) / zoom + (x0, y0)
            return moved @ [1, 1j], Patch(part, box)
    return None


def _alignments(example: Grey, part: Grey, matrix: MatLike) -> Iterator[MatLike]:
    """The affine map near that one under which they correlate best, and then the homography.

    The second follows a slant, but is led astray where some strokes have changed their shade.
    """
    fit = partial(cv2.findTransformECC, example, part, criteria=STOP, inputMask=None)
    with suppress(cv2.error):  # Unlike pictures do not converge.
        for blur in COARSE, FINE:
            _, matrix = fit(matrix, cv2.MOTION_AFFINE, gaussFiltSize=blur)
        yield (matrix := np.vstack([matrix, (0, 0, 1)], dtype=np.float32))
        yield fit(matrix, cv2.MOTION_HOMOGRAPHY, gaussFiltSize=FINE)[1]


def _has_strokes(example: Grey, other: MatLike, inside: NDArray[np.bool]) -> bool:
    """Whether the other has the example's strokes, light or dark, and no more amid them."""
    ours, theirs = (edges(cv2.GaussianBlur(each, (0, 0), 1), inside) for each in (example, other))
    x, y, width, height = cv2.boundingRect((abs(ours) > STRONG).astype(np.uint8))
    if not width:
        return False
    ours, theirs = ours[y : y + height, x : x + width], theirs[y : y + height, x : x + width]
    squares = ours**2 + theirs**2
    products = abs((ours * theirs.conj()).real), abs(ours) ** 2 + abs(theirs) ** 2
    pooled = cv2.blur(np.dstack([*products, squares.real, squares.imag]), WINDOW)
    shared, energy, *parallel = cv2.split(pooled)
    unshared = (energy - 2 * shared) / (energy + BLANK)
    crossing = energy - np.hypot(*parallel)  # A letter has much, and a frame or a rule has none.
    overall, worst = np.average(unshared**2, weights=energy), np.max(unshared * crossing)
    return bool(overall < MAX_OVERALL and worst < MAX_WORST)
