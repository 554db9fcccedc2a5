"""Boxes and maps drawn on photographs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, PngImagePlugin

from subwindow._util.files import PathLike, replacing
from subwindow.boxes import Detections, area, as_boxes
from subwindow.images.folders import DRAWN_MARK
from subwindow.report.fonts import legible

Color = tuple[int, int, int] | str
Picture = NDArray[np.uint8] | Image.Image

RED = (230, 30, 40)
BLUE = (20, 110, 255)
# Dark blue through green to yellow: brightness rises steadily, and red boxes stand out on it.
_HEAT = np.array([(20, 10, 70), (55, 85, 140), (30, 145, 140), (100, 200, 90), (255, 235, 40)])


def draw_boxes(
    rgb: Picture, xyxy: ArrayLike, captions: Sequence[str] | None = None, color: Color = RED
) -> Image.Image:
    """Draw boxes, each with an optional caption, on a copy of a picture."""
    picture = _as_picture(rgb)
    boxes = as_boxes(xyxy)
    if not len(boxes):
        return picture
    # Strokes grow with the picture, but must not bury small objects.
    typical_side = float(np.sqrt(np.median(area(boxes))))
    stroke = max(1, round(min(max(picture.size) / 240, typical_side / 14)))
    letters = max(11, round(min(max(picture.size) / 42, typical_side / 4)))
    draw = ImageDraw.Draw(picture)
    corners = boxes.round().astype(int).tolist()
    for x0, y0, x1, y1 in corners:
        draw.rectangle((x0, y0, max(x0, x1 - 1), max(y0, y1 - 1)), outline=color, width=stroke)
    if captions is not None:
        # Last to first, so that the best box's caption lies on top.
        for (x0, y0, _, _), caption in zip(corners[::-1], captions[::-1], strict=True):
            text, font = legible(str(caption), letters)
            width, height = font.getlength(text) + 6, round(letters * 1.3)
            left, top = max(0, min(x0, picture.width - width)), max(0, y0 - height)
            draw.rectangle((left, top, left + width, top + height), fill=color)
            draw.text((left + 3, top + height / 2), text, "white", font, anchor="lm")
    return picture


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
    """Write a picture atomically, in the format that the suffix of `path` names.

    It is marked as ours, so that no later run takes it for one of the user's images.
    """
    kind = Image.registered_extensions().get(Path(path).suffix.lower())
    if kind not in Image.SAVE:
        raise ValueError(f"{path} does not name a picture format; end it in .png or .jpg")
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", DRAWN_MARK)
    options: dict[str, dict[str, Any]] = {
        "JPEG": {"comment": DRAWN_MARK, "quality": 90},
        "GIF": {"comment": DRAWN_MARK},
        "PNG": {"pnginfo": text},
        "TIFF": {"description": DRAWN_MARK.decode()},
    }
    with replacing(path) as draft:
        picture.save(draft, kind, **options.get(kind, {}))


def _as_picture(rgb: Picture) -> Image.Image:
    return (rgb if isinstance(rgb, Image.Image) else Image.fromarray(rgb)).convert("RGB")
