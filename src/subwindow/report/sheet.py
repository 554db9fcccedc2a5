"""A contact sheet of the images in which an example was found."""

import logging
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from subwindow._util.parallel import ordered_map
from subwindow.images import read_image
from subwindow.report.fonts import legible
from subwindow.report.pictures import BLUE, RED, draw_boxes, marked
from subwindow.retrieval.hit import Hit

COLUMNS = 5
TILE = (300, 240)
GAP = 10
CAPTION_HEIGHT = 24
MAX_TILES = 1000


def contact_sheet(hits: Sequence[Hit]) -> Image.Image:
    """Draw the results of `Index.find` in reading order, each with its box, score and name."""
    if len(hits) > MAX_TILES:
        raise ValueError(f"a contact sheet holds up to {MAX_TILES} images, but got {len(hits)}")
    width, height = TILE[0] + GAP, TILE[1] + CAPTION_HEIGHT + GAP
    columns, rows = min(len(hits), COLUMNS), -(-len(hits) // COLUMNS)
    sheet = Image.new("RGB", (columns * width + GAP, rows * height + GAP), "white")
    for place, (hit, tile) in enumerate(zip(hits, ordered_map(_tile, hits), strict=True)):
        row, column = divmod(place, COLUMNS)
        corner = GAP + column * width, GAP + row * height
        sheet.paste(tile, corner)
        remark = ", doubtful" if hit.doubtful else ""
        caption = _caption(f"{place + 1}. ({hit.score:.3g}{remark}) {hit.path.name}")
        sheet.paste(caption, (corner[0], corner[1] + TILE[1]))
    return marked(sheet)


def _tile(hit: Hit) -> Image.Image:
    tile = Image.new("RGB", TILE, "whitesmoke")
    try:
        image = Image.fromarray(read_image(hit.path, channels=hit.channels))
    except ValueError as error:
        logging.getLogger(__name__).warning("left blank: %s", error)
        return tile
    zoom = min(TILE[0] / image.width, TILE[1] / image.height)
    small = image.resize([max(1, round(side * zoom)) for side in image.size], reducing_gap=2)
    corner = (TILE[0] - small.width) // 2, (TILE[1] - small.height) // 2
    color = BLUE if hit.doubtful else RED
    tile.paste(draw_boxes(small, np.multiply(hit.box, zoom), color=color), corner)
    return tile


def _caption(words: str) -> Image.Image:
    strip = Image.new("RGB", (TILE[0], CAPTION_HEIGHT), "white")
    text, font = legible(words, 14)
    ImageDraw.Draw(strip).text((0, 4), text, "black", font)
    return strip
