"""Finding a font that has a caption's letters."""

from functools import cache, lru_cache

from anyascii import anyascii
from PIL import ImageFont

from subwindow.report.text import printable

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Pillow looks these up among the fonts of Linux, macOS and Windows.
_WIDE_FONTS = (
    "DejaVuSans.ttf",
    "NotoSans-Regular.ttf",
    "NotoSansCJK-Regular.ttc",
    "DroidSansFallbackFull.ttf",
    "wqy-microhei.ttc",
    "FreeSerif.ttf",
    "Arial Unicode.ttf",
    "segoeui.ttf",
    "msyh.ttc",
    "malgun.ttf",
    "Nirmala.ttf",
    "LeelawUI.ttf",
)
_UNASSIGNED = "\U0010fffd"  # every font draws its missing-letter mark for this


def legible(text: str, size: int) -> tuple[str, Font]:
    """The text and a font to draw it in; in Latin letters if no installed font has its own."""
    text = printable(text)
    if not text.isascii():
        for name in _WIDE_FONTS:
            font = _installed(name, size)
            if font and all(_has_letter(name, letter) for letter in text):
                return text, font
    return anyascii(text), _built_in(size)


@lru_cache(maxsize=64)
def _built_in(size: int) -> Font:
    return ImageFont.load_default(size)


@lru_cache(maxsize=64)
def _installed(name: str, size: int) -> Font | None:
    try:
        return ImageFont.truetype(name, size)
    except OSError:
        return None


@cache
def _has_letter(name: str, letter: str) -> bool:
    font = _installed(name, 16)
    return font is not None and bytes(font.getmask(letter)) != bytes(font.getmask(_UNASSIGNED))
