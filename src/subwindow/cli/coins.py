"""A whole run in miniature: learn coins from half of a photograph, and find those in the rest."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subwindow.boxes import Detections, inside
from subwindow.datasets import Labelled
from subwindow.detector import Detector
from subwindow.images import read_image
from subwindow.report.pictures import BLUE, draw_boxes

# The coins left of the divide, row by row. Model-labelled, from a watershed segmentation.
COINS = np.array(
    [
        *([22, 35, 67, 74], [81, 39, 120, 74], [132, 28, 179, 74]),
        *([25, 104, 67, 145], [84, 108, 122, 145], [134, 110, 173, 145]),
        *([26, 179, 63, 217], [80, 175, 124, 217], [135, 179, 174, 217]),
        *([18, 233, 75, 288], [93, 245, 136, 287]),
    ],
    dtype=np.float64,
)
DIVIDE = 183
# Training holds whole pictures out, so each row of coins is made a picture.
STRIPS = [(0, 0, DIVIDE, 90), (0, 90, DIVIDE, 160), (0, 160, DIVIDE, 226), (0, 226, 140, 303)]
ZOOM = 2


def run_demo() -> tuple[Detections, Image.Image]:
    """Train on the left of scikit-image's coins, and search the right.

    Returns what was found, in the photograph's pixels, and a picture of it in red beside the
    training boxes in blue.
    """
    try:
        from skimage.data import coins
    except ImportError:
        raise ImportError(
            "the demo needs the demo extra: run `pip install '.[demo]'` in subwindow's folder"
        ) from None
    photograph = read_image(coins())
    detector = Detector.train([_labelled(photograph, strip) for strip in STRIPS], features="sift")

    unseen = photograph.copy()
    for x0, y0, x1, y1 in STRIPS:
        unseen[y0:y1, x0:x1] = np.median(photograph[y0:y1, x0:x1])
    found = detector.detect(unseen)

    picture = Image.fromarray(photograph.repeat(ZOOM, axis=0).repeat(ZOOM, axis=1))
    picture = draw_boxes(picture, COINS * ZOOM, color=BLUE)
    return found, draw_boxes(picture, found.xyxy * ZOOM, [f"{c:.2f}" for c in found.confidence])


def _labelled(photograph: NDArray[np.uint8], strip: tuple[int, ...]) -> Labelled:
    x0, y0, x1, y1 = strip
    xyxy = COINS[inside(COINS, strip)[:, 0] == 1] - (x0, y0, x0, y0)
    return photograph[y0:y1, x0:x1], xyxy, "coin"
