"""A search, as an animated GIF."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from subwindow._util.files import PathLike, replacing
from subwindow.images import ImageLike, read_image
from subwindow.quality.base import BaseQuality
from subwindow.quality.sum import Sum, as_quality
from subwindow.report.pictures import RED, draw_boxes, draw_map, marked
from subwindow.search.boxset import Box
from subwindow.search.limits import limits_for
from subwindow.search.loop import BranchAndBound
from subwindow.search.space import BoxSpace

LONGER_SIDE = 560
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
MAX_EVALUATIONS = 10**7
FRAME_MILLISECONDS, PAUSE_MILLISECONDS = 160, 2500


def animate_search(
    quality: Any, path: PathLike, image: ImageLike | None = None, **constraints: Any
) -> None:
    """Write a GIF in which the largest and the smallest box of the leading set close in.

    Parameters
    ----------
    quality : 2-D array-like or quality
    path : path
    image : path, PIL image or array, optional
        The background, which the quality's map spans. By default a sum's own map.
    **constraints
        As for `best_box`.
    """
    quality = as_quality(quality)
    scale = LONGER_SIDE / max(quality.size)
    width, height = (max(1, round(side * scale)) for side in quality.size)
    background = Image.new("RGB", (width, height), "dimgrey")
    if image is not None:
        background = Image.fromarray(read_image(image)).resize((width, height))
    elif isinstance(quality, Sum):
        background = draw_map(background, quality.scores, opacity=1)
    # One palette for all frames, so that each stores only what has changed.
    shades = background.quantize(120).getpalette() or []
    palette = Image.new("P", (1, 1))
    palette.putpalette([*shades, *WHITE, *BLACK, *RED])
    frames = []
    for caption, boxes in _scenes(
        quality, BoxSpace(quality.size, limits_for(quality.size, **constraints))
    ):
        frame = background.copy()
        for box, color in boxes:
            if box[2] > box[0] and box[3] > box[1]:
                frame = draw_boxes(frame, [np.multiply(box, scale)], color=color)
        draw = ImageDraw.Draw(frame)
        draw.rectangle((0, height - 22, width, height), fill="black")
        draw.text((6, height - 11), caption, "white", anchor="lm", font_size=14)
        frames.append(frame.quantize(palette=palette, dither=Image.Dither.NONE))
    durations = [FRAME_MILLISECONDS] * (len(frames) - 1) + [PAUSE_MILLISECONDS]
    with replacing(path) as draft:
        marked(frames[0]).save(
            draft, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0
        )


def _scenes(
    quality: BaseQuality, space: BoxSpace
) -> Iterator[tuple[str, list[tuple[Box, tuple[int, int, int]]]]]:
    search = BranchAndBound(quality.bounded(), space)
    while search.ceiling > -math.inf and search.evaluations < MAX_EVALUATIONS:
        leader = search.leader
        caption = f"{search.evaluations:,} bounds; no box scores above {search.ceiling:.5g}"
        caption = caption if search.evaluations else "all boxes"
        yield caption, [(leader.largest, WHITE), (leader.smallest, BLACK)]
        # A dive would skip the closing in; but without one, a search on a plateau never ends.
        search.advance(2 + search.evaluations // 12, dive=search.evaluations > 5000)
    if search.box is None:
        raise ValueError("every box that meets the constraints holds a forbidden (-inf) cell")
    verdict = "proven the best" if search.ceiling == -math.inf else "the best so far"
    yield f"{search.evaluations:,} bounds; {search.score:.5g} is {verdict}", [(search.box, RED)]
