"""A heatmap and its boxes, drawn over their photograph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subwindow.boxes import as_boxes
from subwindow.heatmaps.stacks import Crop, seen_region
from subwindow.images import ImageLike, read_image
from subwindow.quality.maps import check_size
from subwindow.report.pictures import draw_boxes, draw_map
from subwindow.search.boxset import Size
from subwindow.search.budget import Match

_SMALLEST_SIDE = 448


def draw_overlay(
    values: NDArray[Any],
    matches: Sequence[Match],
    image: ImageLike | None = None,
    image_size: Size | None = None,
    crop: Crop | None = None,
) -> Image.Image:
    """Draw a map and its numbered boxes. Without a photograph, a small map is enlarged."""
    if image is None:
        width, height = check_size(image_size or values.shape[::-1])
        zoom = max(1, _SMALLEST_SIDE // max(width, height))
        canvas, opacity = Image.new("RGB", (width * zoom, height * zoom)), 1.0
    else:
        canvas, opacity = Image.fromarray(read_image(image)), 0.6
        (width, height), zoom = canvas.size, 1
    region = np.multiply(seen_region((width, height), crop), zoom)
    tinted = draw_map(canvas, np.where(np.isnan(values), -np.inf, values), region, opacity)
    ranks = [str(rank) for rank in range(1, len(matches) + 1)]
    return draw_boxes(tinted, zoom * as_boxes([match.box for match in matches]), ranks)
