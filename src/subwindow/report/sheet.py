"""A contact sheet of the images in which an example was found."""

import logging
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from subwindow._util.parallel import ordered_map
from subwindow.report.fonts import legible
from subwindow.report.pictures import BLUE, RED, draw_boxes, marked
from subwindow.retrieval.backdrop import read_on_backdrop
from subwindow.retrieval.hit import Hit

COLUMNS = 5
TILE = (300, 240)
CLOSE_UP = 96
GAP = 10
CAPTION_HEIGHT = 24
MAX_TILES = 1000


def contact_sheet(hits: Sequence[Hit]) -> Image.Image:
    """Draw the results of `Index.find` in reading order, each with its boxes, score and name."""
    if len(hits) > MAX_TILES:
        raise ValueError(f"a contact sheet holds up to {MAX_TILES} images, but got {len(hits)}")
    width, height = TILE[0] + GAP, TILE[1] + CAPTION_HEIGHT + GAP
    columns, rows = min(len(hits), COLUMNS), -(-len(hits) // COLUMNS)
    if not hits:
        return marked(_caption("No match"))
    sheet = Image.new("RGB", (columns * width + GAP, rows * height + GAP), "white")
    for place, (hit, tile) in enumerate(zip(hits, ordered_map(_tile, hits), strict=True)):
        row, column = divmod(place, COLUMNS)
        corner = GAP + column * width, GAP + row * height
        sheet.paste(tile, corner)
        copies = f", {len(hit.boxes)} copies" if hit.others else ""
        remark = ", doubtful" if hit.doubtful else copies
        caption = _caption(f"{place + 1}. ({hit.score:.3g}{remark}) {hit.path.name}")
        sheet.paste(caption, (corner[0], corner[1] + TILE[1]))
    return marked(sheet)


def _tile(hit: Hit) -> Image.Image:
    tile = Image.new("RGB", TILE, "whitesmoke")
    try:
        image = Image.fromarray(read_on_backdrop(hit.path, hit.channels))
    except ValueError as error:
        logging.getLogger(__name__).warning("left blank: %s", error)
        return tile
    color = BLUE if hit.doubtful else RED
    small, zoom = _fitted(image, TILE)
    left, top = (TILE[0] - small.width) // 2, (TILE[1] - small.height) // 2
    boxes = np.multiply(hit.boxes, zoom)
    tile.paste(draw_boxes(small, boxes, color=color), (left, top))
    x0, y0, x1, y1 = boxes[0]
    if max(x1 - x0, y1 - y0) < CLOSE_UP / 2 and not hit.others:  # Enlarged, in the far corner.
        close_up, _ = _fitted(image.crop(hit.box), (CLOSE_UP, CLOSE_UP))
        close_up = ImageOps.expand(close_up, 2, "white")
        is_left, is_up = x0 + x1 < small.width, y0 + y1 < small.height
        room = TILE[0] - close_up.width, TILE[1] - close_up.height
        tile.paste(close_up, (room[0] if is_left else 0, room[1] if is_up else 0))
    return tile


def _fitted(image: Image.Image, room: tuple[int, int]) -> tuple[Image.Image, float]:
    zoom = min(room[0] / image.width, room[1] / image.height)
    return image.resize([max(1, round(side * zoom)) for side in image.size], reducing_gap=2), zoom


def _caption(words: str) -> Image.Image:
    strip = Image.new("RGB", (TILE[0], CAPTION_HEIGHT), "white")
    text, font = legible(words, 14)
    ImageDraw.Draw(strip).text((0, 4), text, "black", font)
    return strip
