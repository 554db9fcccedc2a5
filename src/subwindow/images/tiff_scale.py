"""The pixel size in a TIFF, which each family of programs keeps in a place of its own."""

import re
from contextlib import suppress
from typing import Any

from defusedxml.ElementTree import fromstring
from tifffile import RESUNIT

from subwindow.images.pixel_size import NOMINAL_DPI, PixelSize, from_dpi

# EPSG's codes for UTM on ETRS89, NAD83 and WGS 84. A metre of other maps may be far from one.
_UTM_ZONES = (range(25828, 25839), range(26901, 26924), range(32601, 32661), range(32701, 32761))
# A nominal dpi, cut or rounded to whole pixels a centimetre, or merely given the wrong unit.
_NOMINAL_PER_CM = {72, 96, 300} | {
    whole(dpi / 2.54) for dpi in NOMINAL_DPI for whole in (int, round)
}


def pixel_size_of(page: Any) -> PixelSize | None:
    """The first true scale that a tifffile page states."""
    for read in (_utm, _ome, _imagej, _fei, _zeiss_sem, _resolution):
        # Absent or odd metadata must not cost the picture.
        with suppress(LookupError, TypeError, ValueError, ArithmeticError, SyntaxError):
            if (size := read(page)) and (read is _utm or not size.is_nominal):
                return size
    return None


def _utm(page: Any) -> PixelSize | None:
    keys = page.geotiff_tags
    if not any(int(keys["ProjectedCSTypeGeoKey"]) in zones for zones in _UTM_ZONES):
        return None
    width, height, _ = keys["ModelPixelScale"]
    return PixelSize.of(width, abs(height), "m")


def _ome(page: Any) -> PixelSize | None:
    """The XML may describe many images, in other files too. Those of this shape must agree."""
    shape = str(page.imagewidth), str(page.imagelength)
    (size,) = {
        _with_units(
            (each.get("PhysicalSizeX"), each.get("PhysicalSizeXUnit", "um")),
            (each.get("PhysicalSizeY"), each.get("PhysicalSizeYUnit", "um")),
        )
        for each in fromstring(page.parent.ome_metadata).iterfind(".//{*}Pixels")
        if (each.get("SizeX"), each.get("SizeY")) == shape
    }
    return size


def _imagej(page: Any) -> PixelSize | None:
    """The resolution tags count pixels per the unit in the description."""
    fields = page.parent.imagej_metadata
    across, down = (
        re.sub(r"\\u(\w{4})", lambda code: chr(int(code[1], 16)), unit)  # Java's escapes
        for unit in (fields["unit"], fields.get("yunit", fields["unit"]))
    )
    if across == "um" and page.resolutionunit == RESUNIT.CENTIMETER:
        return None  # Micro-Manager's way, in which ImageJ too heeds the tags' own unit.
    per_width, per_height = _pixels_per_unit(page)
    return _with_units((1 / per_width, across), (1 / per_height, down))


def _fei(page: Any) -> PixelSize | None:
    scan = page.parent.fei_metadata["Scan"]
    return PixelSize.of(scan["PixelWidth"], scan["PixelHeight"], "m").to("um")


def _zeiss_sem(page: Any) -> PixelSize | None:
    _, side, unit = page.parent.sem_metadata["ap_image_pixel_size"]
    return PixelSize.of(side, side, unit).to("um")


def _resolution(page: Any) -> PixelSize | None:
    across, down = _pixels_per_unit(page)
    if page.resolutionunit == RESUNIT.INCH:
        return from_dpi(across, down)
    if page.resolutionunit == RESUNIT.CENTIMETER and across in _NOMINAL_PER_CM:
        return None
    return PixelSize.of(1 / across, 1 / down, RESUNIT(page.resolutionunit).name).to("um")


def _pixels_per_unit(page: Any) -> list[float]:
    fractions = (page.tags[name].value for name in ("XResolution", "YResolution"))
    return [pixels / units for pixels, units in fractions]


def _with_units(width: tuple[Any, str], height: tuple[Any, str]) -> PixelSize:
    """From a length and a unit for each side."""
    across, down = (PixelSize.of(side, side, unit) for side, unit in (width, height))
    return across._replace(height=down.to(across.unit).height)
