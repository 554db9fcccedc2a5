import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from subwindow.images import image_size, load_image, read_image, read_pixels

RGB = np.random.default_rng(0).integers(0, 256, (32, 48, 3), dtype=np.uint8)
PLANES = RGB.transpose(2, 0, 1)
BANDS = {"photometric": "minisblack", "planarconfig": "contig"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (RGB.astype("u2") * 257, BANDS),
        (RGB.astype("u2") * 257, {"compression": "lzw", "byteorder": ">", "bigtiff": True}),
        (PLANES, {"photometric": "minisblack", "planarconfig": "separate", "compression": "zstd"}),
        (RGB / 255, {"photometric": "rgb", "tile": (16, 16)}),
        (PLANES, {"imagej": True, "metadata": {"axes": "CYX"}}),
        (PLANES[None], {"ome": True, "photometric": "minisblack", "metadata": {"axes": "ZCYX"}}),
        (np.dstack([RGB, RGB[..., 0]]), BANDS),
        (np.dstack([RGB, 0 * RGB[..., 0]]), {"photometric": "rgb", "extrasamples": [0]}),
    ],
)
def test_every_layout_gives_the_colour_picture(path, values, options):
    tifffile.imwrite(path, values, **options)
    assert image_size(path) == (48, 32)
    assert np.array_equal(read_image(path), RGB)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        ("1", "group4"),
        ("P", "tiff_lzw"),
        ("LA", None),
        ("RGBA", "packbits"),
        ("CMYK", "tiff_lzw"),
        ("CMYK", "jpeg"),
        ("LAB", None),
        ("RGB", "jpeg"),
        ("YCbCr", "jpeg"),
        ("YCbCr", None),
    ],
)
def test_colour_models_look_as_they_were_saved(path, mode, compression):
    picture = Image.fromarray(RGB[:2, :3]).resize((48, 32)).convert(mode)
    picture.save(path, compression=compression)
    tolerance = 12 if compression == "jpeg" else 0
    np.testing.assert_allclose(read_image(path).astype(int), picture.convert("RGB"), atol=tolerance)


@pytest.mark.parametrize(("dtype", "top"), [("?", 1), ("u1", 255), ("u2", 65535)])
def test_zero_may_be_white(path, dtype, top):
    ink = np.indices((32, 48))[1] < 20
    tifffile.imwrite(path, (ink * top).astype(dtype), photometric="miniswhite")
    assert np.array_equal(read_image(path)[..., 0], 255 * ~ink)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_grey_is_upright(path, orientation):
    tifffile.imwrite(path, PLANES[0], extratags=[(274, "H", 1, orientation)])
    expected = Image.fromarray(PLANES[0])
    expected.getexif()[274] = orientation
    assert np.array_equal(read_pixels(path)[..., 0], ImageOps.exif_transpose(expected))


@pytest.mark.parametrize("metadata", [None, {}])
@pytest.mark.parametrize("steps", [(1, 2, 4), (1, 5), (8, 1)])
@pytest.mark.parametrize("marked", [True, False])
def test_overviews_and_thumbnails_are_passed_over(path, metadata, steps, marked):
    with tifffile.TiffWriter(path) as file:
        for step in steps:
            file.write(RGB[::step, ::step], subfiletype=int(marked and step > 1), metadata=metadata)
    assert np.array_equal(read_image(path), RGB)


def test_no_page_is_lost(path):
    for second, message in (RGB, "several pages"), (RGB[2:], "differ in size"):
        with tifffile.TiffWriter(path) as file:
            file.write(RGB)
            file.write(second)
        with pytest.raises(ValueError, match=message):
            read_image(path)
        with Image.open(path) as picture, pytest.raises(ValueError, match=message):
            read_image(picture)


def test_complex_numbers_are_no_image(path):
    tifffile.imwrite(path, PLANES[0] * 1j)
    with pytest.raises(ValueError, match="not real numbers"):
        read_image(path)


def test_a_mask_page_marks_missing_pixels(path):
    with tifffile.TiffWriter(path) as file:
        file.write(PLANES[0], metadata=None)
        file.write(PLANES[1] > 99, subfiletype=4, photometric="mask", metadata=None)
    assert np.array_equal(read_pixels(path).mask[..., 0], PLANES[1] <= 99)


def test_the_time_taken(path):
    tifffile.imwrite(path, RGB, datetime="2024:05:06 07:08:09")
    assert load_image(path).taken.isoformat() == "2024-05-06T07:08:09"


@pytest.mark.parametrize("shape", [(13_000, 13_000), (40, 4000, 4000)])
def test_limits_are_checked_from_the_header(path, shape):
    tifffile.imwrite(path, shape=shape, dtype="u1")
    with pytest.raises(ValueError, match="over the limit"):
        image_size(path)


@pytest.mark.parametrize("kept", [4, 30, -200])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_file_cut_short_is_named(path, kept, compression):
    tifffile.imwrite(path, RGB, compression=compression)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"a\.tif cannot be read"):
        read_image(path)


@pytest.mark.parametrize("options", [{"metadata": None}, {"imagej": True}, {"ome": True}, {}])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_stack_that_is_cut_short_is_refused(path, caplog, options, compression):
    stack = np.concatenate([PLANES, PLANES[:2] // 2])
    tifffile.imwrite(path, stack, compression=compression, **options)
    content = path.read_bytes()
    for length in range(8, stack.size, 301):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"a\.tif cannot be read"):
            read_image(path, channels="max")
    assert not caplog.messages


def test_harmless_faults_stay_out_of_the_log_but_only_when_we_read(path, caplog):
    tifffile.imwrite(path, RGB, extratags=[(42113, "s", 0, "-9999")])  # no-data beyond 8 bits
    assert np.array_equal(read_image(path), RGB)
    assert not caplog.messages
    tifffile.imread(path)
    assert caplog.messages
