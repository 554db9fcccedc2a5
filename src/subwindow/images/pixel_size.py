"""How large a pixel is in the world, as a user or a file states it."""

import math
import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple, Self

METRES = {
    "pm": 1e-12,
    "angstrom": 1e-10,
    "nm": 1e-9,
    "um": 1e-6,
    "mm": 1e-3,
    "cm": 1e-2,
    "m": 1.0,
    "km": 1e3,
    "in": 0.0254,
    "ft": 0.3048,
}
_SPELLINGS = {
    "å": "angstrom",
    "nanometer": "nm",
    "μm": "um",
    "micron": "um",
    "micrometer": "um",
    "millimeter": "mm",
    "centimeter": "cm",
    "meter": "m",
    "inch": "in",
}
# What cameras, screens and editors write for want of a scale; 2.54 is one pixel a centimetre.
NOMINAL_DPI = (1, 2.54, 72, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600, 1200)
_NUMBER = r"([\d.]+(?:e[-+]?\d+)?)"
_TYPED = re.compile(rf"{_NUMBER}(?:\s*[x×]\s*{_NUMBER})?\s*([^\W\d]+)", re.IGNORECASE)


class PixelSize(NamedTuple):
    """A pixel's width and height, in a unit such as "um", "mm" or "m"."""

    width: float
    height: float
    unit: str

    @classmethod
    def of(cls, width: float, height: float, unit: str) -> Self:
        """From a unit in any common spelling. Raises ValueError unless these are lengths."""
        spelled = unicodedata.normalize("NFKC", unit).strip().lower().replace("metre", "meter")
        singular = re.sub("e?s$", "", spelled)
        size = cls(float(width), float(height), _SPELLINGS.get(singular, spelled))
        if size.unit not in METRES or not all(0 < side < math.inf for side in size[:2]):
            raise ValueError(f"{width} by {height} {unit} is not a size")
        return size

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a user's ``"0.65um"``, ``"2x3 mm"`` or ``"600dpi"``."""
        # A comma is a decimal one, unless it may mark thousands, as in 1,200dpi.
        dotted = re.sub(r"^0,|,(?!\d{3}\D)", lambda comma: comma[0][:-1] + ".", str(text).strip())
        with suppress(ValueError, ZeroDivisionError):
            if typed := _TYPED.fullmatch(dotted):
                width, height = float(typed[1]), float(typed[2] or typed[1])
                if typed[3].lower() == "dpi":
                    return cls.of(25.4 / width, 25.4 / height, "mm")
                return cls.of(width, height, typed[3])
        raise ValueError(
            "the pixel size must be a positive number with its unit, such as 0.65um, 2mm, "
            f"0.05m or 600dpi, but got {text!r}"
        )

    def to(self, unit: str) -> Self:
        """The same size in another unit."""
        factor = METRES[self.unit] / METRES[unit]
        return type(self)(self.width * factor, self.height * factor, unit)

    def turned(self) -> Self:
        """The size after a quarter turn."""
        return type(self)(self.height, self.width, self.unit)

    def is_close(self, other: "PixelSize") -> bool:
        """Whether two sizes differ only as by rounding."""
        sides = zip(self[:2], other.to(self.unit)[:2], strict=True)
        return all(math.isclose(ours, theirs, rel_tol=1e-3) for ours, theirs in sides)

    @property
    def is_nominal(self) -> bool:
        """Whether it is a customary dpi, which converters carry into any field and unit."""
        return any(self.is_close(PixelSize(1 / dpi, 1 / dpi, "in")) for dpi in NOMINAL_DPI)


def from_dpi(across: float, down: float) -> PixelSize | None:
    """The size that dots per inch state, if they are too many to be meant for a printer."""
    if not all(1.01 * max(NOMINAL_DPI) < dots < math.inf for dots in (across, down)):
        return None
    return PixelSize(1 / float(across), 1 / float(down), "in").to("um")
