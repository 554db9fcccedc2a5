"""Boxes and maps drawn on photographs."""

import colorsys
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageColor, ImageDraw, PngImagePlugin

from subwindow._util.files import PathLike, write_bytes
from subwindow.boxes import Detections, Floats, area, as_boxes
from subwindow.images.folders import DRAWN_MARK
from subwindow.report.captions import Rgb, draw_captions

Color = tuple[int, int, int] | str
Picture = NDArray[np.uint8] | Image.Image

RED = (230, 30, 40)
BLUE = (20, 110, 255)
_MAX_JPEG_SIDE = 65_500
# Dark blue through green to yellow: brightness rises steadily, and red boxes stand out on it.
_HEAT = np.array([(20, 10, 70), (55, 85, 140), (30, 145, 140), (100, 200, 90), (255, 235, 40)])


def draw_boxes(
    rgb: Picture, xyxy: ArrayLike, captions: Sequence[str] | None = None, color: Color = RED
) -> Image.Image:
    """Draw boxes on a copy of a picture, each with an optional caption.

    A caption is left out where it would hide an object or an earlier caption.
    """
    boxes = as_boxes(xyxy)
    ink = ImageColor.getrgb(color) if isinstance(color, str) else tuple(color)
    return _draw(rgb, boxes, captions, [ink] * len(boxes))


def draw_detections(rgb: Picture, found: Detections, classes: Sequence[str]) -> Image.Image:
    """Draw captioned detections on a copy of a picture, each of the classes in its own colour."""
    colors = [class_color(classes.index(label)) for label in found.label]
    return _draw(rgb, found.xyxy, captions_of(found), colors)


def class_color(index: int) -> Rgb:
    """Red for the first class. Each turn by the golden angle lands far from all the hues before."""
    hue, saturation, value = colorsys.rgb_to_hsv(*RED)
    rgb = colorsys.hsv_to_rgb((hue + index * 0.381966) % 1, saturation, value)
    return tuple(map(round, rgb))


def captions_of(found: Detections) -> list[str]:
    """Each detection's class and confidence."""
    return [f"{n} {c:.2f}" for n, c in zip(found.label, found.confidence, strict=True)]


def draw_map(
    rgb: Picture, values: NDArray[Any], region: ArrayLike | None = None, opacity: float = 0.6
) -> Image.Image:
    """Tint a copy of a picture with a map that spans `region`, by default the whole picture."""
    picture = _as_picture(rgb)
    spanned = as_boxes((0, 0, *picture.size) if region is None else region)[0].round()
    shown = spanned.clip(0, picture.size * 2)
    x0, y0, x1, y1 = shown.astype(int).tolist()
    finite = values[np.isfinite(values)].astype(np.float64)
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    levels = (np.clip(values, low, high) - low) * (255 / ((high - low) or 1))
    heat = Image.fromarray(levels.astype(np.uint8))
    # In a close-up the region reaches far beyond the picture: enlarge only the part that shows.
    part = (
        (shown - np.tile(spanned[:2], 2)) / np.tile(spanned[2:] - spanned[:2], 2) * (heat.size * 2)
    )
    heat = heat.resize((x1 - x0, y1 - y0), Image.Resampling.BILINEAR, tuple(part))
    stops = np.linspace(0, 255, len(_HEAT))
    palette = np.column_stack([np.interp(np.arange(256), stops, channel) for channel in _HEAT.T])
    heat.putpalette(palette.astype(np.uint8).tobytes())
    picture.paste(heat.convert("RGB"), (x0, y0), Image.new("L", heat.size, round(255 * opacity)))
    return picture


def save_picture(picture: Image.Image, path: PathLike) -> None:
    """Write a picture atomically, in the format that the suffix of `path` names."""
    kind = Image.registered_extensions().get(Path(path).suffix.lower())
    if kind not in Image.SAVE:
        raise ValueError(f"{path} does not name a picture format; end it in .png or .jpg")
    try:
        content = encode_picture(picture, kind)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot write {path}: {error}") from None
    write_bytes(path, content)


def encode_picture(picture: Image.Image, kind: str) -> bytes:
    """A picture file's bytes, marked so that no later run takes it for a user's image."""
    if kind == "JPEG" and max(picture.size) > _MAX_JPEG_SIDE:
        raise ValueError(
            f"its picture would be over JPEG's limit of {_MAX_JPEG_SIDE:,} pixels a side"
        )
    options = {"quality": 90} if kind == "JPEG" else {}
    marked(picture).save(file := BytesIO(), kind, **options)
    has_no_comments = kind in ("BMP", "PPM")  # Their readers stop at the last pixel.
    return file.getvalue() + (DRAWN_MARK if has_no_comments else b"")


def detections_jpeg(classes: Sequence[str], rgb: Picture, found: Detections) -> bytes:
    """The bytes of a JPEG file with the detections drawn."""
    return encode_picture(draw_detections(rgb, found, classes), "JPEG")


def marked(picture: Image.Image) -> Image.Image:
    """The same picture, whose `save` now writes the mark in whichever field the format has."""
    words = DRAWN_MARK.decode()
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", words)
    xmp = f'<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="{words}"/>'.encode()
    picture.encoderinfo = {"comment": DRAWN_MARK, "pnginfo": text, "description": words, "xmp": xmp}
    return picture


def _draw(
    rgb: Picture, xyxy: Floats, captions: Sequence[str] | None, colors: Sequence[Rgb]
) -> Image.Image:
    picture, boxes = _as_picture(rgb), xyxy.round()
    if captions is not None and len(captions) != len(boxes):
        raise ValueError(f"there are {len(captions)} captions for {len(boxes)} boxes")
    if not len(boxes):
        return picture
    # Strokes and letters grow with the picture, but must not bury small objects.
    sides = np.sqrt(area(boxes))
    strokes = np.minimum(max(picture.size) / 240, sides / 14).round().clip(1).astype(int).tolist()
    letters = max(11, round(min(max(picture.size) / 42, float(np.median(sides)) / 4)))
    draw = ImageDraw.Draw(picture)
    for (x0, y0, x1, y1), color, stroke in zip(boxes.tolist(), colors, strokes, strict=True):
        draw.rectangle((x0, y0, max(x0, x1 - 1), max(y0, y1 - 1)), outline=color, width=stroke)
    if captions is not None:
        draw_captions(picture, boxes, captions, colors, letters)
    return picture


def _as_picture(rgb: Picture) -> Image.Image:
    return marked((rgb if isinstance(rgb, Image.Image) else Image.fromarray(rgb)).convert("RGB"))
