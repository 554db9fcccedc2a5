import numpy as np
import pytest
import tifffile
from PIL import Image

from subwindow.images import load_image
from subwindow.images.pixel_size import PixelSize


def plain(per_unit, unit, **options):
    return {"resolution": (per_unit, per_unit), "resolutionunit": unit, **options}


def imagej(per_unit, unit, tag="none", **fields):
    return plain(per_unit, tag, imagej=True, metadata={"unit": unit, **fields})


def ome(width, height, **fields):
    return {"ome": True, "metadata": {"PhysicalSizeX": width, "PhysicalSizeY": height, **fields}}


def geotiff(system, side):
    keys = (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, system)
    return {"extratags": [(34735, "H", len(keys), keys), (33550, "d", 3, (side, side, 0))]}


def vendor(code, text):
    return plain(96, "inch", extratags=[(code, "s", 0, text)])


def stated(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((6, 8), np.uint8), **options)
    return load_image(tmp_path / "a.tif").pixel_size


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (imagej(2, "micron"), (0.5, 0.5, "um")),
        (imagej(2, "\\u00B5m"), (0.5, 0.5, "um")),
        (imagej(1, "um"), (1, 1, "um")),
        (imagej(4, "mm", yunit="cm"), (0.25, 2.5, "mm")),
        (imagej(125, "inch", "inch"), (0.008, 0.008, "in")),
        (imagej(20_000, "um", "centimeter"), (0.5, 0.5, "um")),
        (ome(0.65, 0.7), (0.65, 0.7, "um")),
        (ome(5, 0.01, PhysicalSizeXUnit="nm"), (5, 10, "nm")),
        (ome(2, 2, PhysicalSizeXUnit="Å", PhysicalSizeYUnit="Å"), (2, 2, "angstrom")),
        (ome(3, 3) | plain(72, "inch"), (3, 3, "um")),
        (ome(1, 2) | {"extratags": [(274, "H", 1, 6)]}, (2, 1, "um")),
        (plain(100, "centimeter"), (100, 100, "um")),
        (plain(2, "micrometer"), (0.5, 0.5, "um")),
        (plain(50_800, "inch"), (0.5, 0.5, "um")),
        (geotiff(32633, 0.01), (0.01, 0.01, "m")),
        (vendor(34682, "[Scan]\nPixelWidth=2e-008\nPixelHeight=3e-008\n"), (0.02, 0.03, "um")),
        (vendor(34118, "AP_IMAGE_PIXEL_SIZE\nImage Pixel Size = 5.5 nm\n"), (0.0055, 0.0055, "um")),
    ],
)
def test_a_tiff_states_its_pixel_size(tmp_path, options, expected):
    assert stated(tmp_path, options) == pytest.approx(expected)


@pytest.mark.parametrize(
    "options",
    [
        {},
        *(plain(dpi, "inch") for dpi in (0, 1, 72, 96, 213.33, 300, 314, 1200)),
        *(plain(per_cm, "centimeter") for per_cm in (0, 1, 28, 28.35, 37, 37.8, 72, 118.11)),
        plain(5000, "none"),
        imagej(300, "inch", "inch"),
        imagej(72 / 25_400, "micron"),
        imagej(1, "um", "centimeter"),
        imagej(2, "pixel"),
        imagej(2, 7),
        ome(352.7778, 352.7778),
        ome(0, 0),
        ome("nan", "nan"),
        ome(1, 1, PhysicalSizeXUnit="reference frame"),
        geotiff(3857, 0.5),
        vendor(34682, "[Scan]\nPixelWidth=wide\n"),
    ],
)
def test_nominal_and_odd_scales_are_no_sizes(tmp_path, options):
    assert stated(tmp_path, options) is None


def test_of_many_images_in_ome_metadata_the_one_that_is_read_counts(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(np.zeros((10, 10), np.uint8), metadata=ome(8, 8)["metadata"])
        file.write(np.zeros((40, 40), np.uint8), metadata=ome(2, 2)["metadata"])
    assert load_image(tmp_path / "a.ome.tif").pixel_size == (2, 2, "um")


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp"])
@pytest.mark.parametrize(("dpi", "expected"), [(72, None), (300, None), (2540, (10, 10, "um"))])
def test_dots_per_inch_count_only_beyond_a_printers(tmp_path, suffix, dpi, expected):
    Image.new("L", (8, 8)).save(tmp_path / f"a.{suffix}", dpi=(dpi, dpi))
    assert load_image(tmp_path / f"a.{suffix}").pixel_size == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, (0.65, 0.65, "um")) for text in ("0.65um", " .65 µm", "0,650μm", "0.65 Microns")),
        ("2x3 mm", (2, 3, "mm")),
        ("1,5 metres", (1.5, 1.5, "m")),
        ("1e-2 inches", (0.01, 0.01, "in")),
        ("254DPI", (0.1, 0.1, "mm")),
    ],
)
def test_a_size_as_people_type_it(text, expected):
    assert PixelSize.parse(text) == pytest.approx(expected)


@pytest.mark.parametrize("text", [0.5, "um", "0um", "-1um", "0dpi", "2px", "1e999m", "1,200dpi"])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(ValueError, match="a positive number with its unit"):
        PixelSize.parse(text)
