import struct

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from subwindow.images import image_size, read_image, read_pixels
from tests.labelling import photo, write

RGB = np.random.default_rng(0).integers(0, 256, (12, 20, 3), dtype=np.uint8)
GREY = RGB[..., :1].repeat(3, axis=2)


@pytest.mark.parametrize("suffix", ["JPG", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_upright(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"phone.{suffix}", Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(path, exif=exif)
    with Image.open(path) as picture:
        expected = ImageOps.exif_transpose(picture)
    assert image_size(path) == expected.size == ((12, 20) if orientation > 4 else (20, 12))
    assert np.array_equal(read_image(path), expected)
    with Image.open(path) as picture:
        assert np.array_equal(read_image(picture), expected)


@pytest.mark.parametrize("orientation", [0, 65537])
def test_a_meaningless_orientation_is_upright(tmp_path, orientation):
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 274, 4, 1, orientation, 0)
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif)
    assert image_size(tmp_path / "a.jpg") == (20, 12)
    assert read_image(tmp_path / "a.jpg").shape == RGB.shape


@pytest.mark.parametrize(
    ("mode", "suffix", "expected"),
    [
        ("RGB", "bmp", RGB),
        ("RGB", "webp", RGB),
        ("RGBA", "png", RGB),
        ("CMYK", "tiff", RGB),
        ("P", "png", RGB),
        ("L", "pgm", GREY),
        ("LA", "png", GREY),
    ],
)
def test_every_mode_reads_as_rgb(tmp_path, mode, suffix, expected):
    picture = Image.fromarray(expected).convert(mode, palette=Image.Palette.ADAPTIVE)
    picture.save(tmp_path / f"a.{suffix}", lossless=True)
    assert np.array_equal(read_image(tmp_path / f"a.{suffix}"), expected)


def test_a_black_logo_on_transparency_stays_visible():
    assert read_image(np.uint8([[[0, 0, 0, 255], [0, 0, 0, 0]]]))[0, :, 0].tolist() == [0, 255]


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("colour", [True, False])
@pytest.mark.parametrize("full_scale", [4095, 65535])
def test_deep_pixels_are_scaled_and_keep_their_contrast(tmp_path, suffix, colour, full_scale):
    expected = RGB if colour else GREY
    deep = np.uint16(np.round(expected * (full_scale / 255)))
    cv2.imwrite(tmp_path / f"a.{suffix}", deep[..., ::-1] if colour else deep[..., 0])
    assert np.array_equal(read_pixels(tmp_path / f"a.{suffix}"), deep if colour else deep[..., :1])
    assert np.array_equal(read_image(tmp_path / f"a.{suffix}"), expected)


@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_deep_colour_tiffs_in_either_layout_are_upright(tmp_path, planes):
    deep = RGB.astype(np.uint16) * 16
    stored = deep.transpose(2, 0, 1) if planes == "separate" else deep
    tags = [(274, "H", 1, 6)]
    tifffile.imwrite(
        tmp_path / "a.tif", stored, photometric="rgb", planarconfig=planes, extratags=tags
    )
    assert np.array_equal(read_pixels(tmp_path / "a.tif"), np.rot90(deep, -1))


def test_arrays_of_any_type_and_a_given_range():
    for array in (RGB / 255, RGB.astype(float), RGB.astype(">i4")):
        assert np.array_equal(read_image(array), RGB)
    scaled = read_image(np.uint16([[100, 200, 1100, 5000]]), (100, 1120))
    assert scaled[0, :, 0].tolist() == [0, 25, 250, 255]


def test_a_tensor_may_carry_a_gradient():
    torch = pytest.importorskip("torch")
    assert np.array_equal(
        read_image(torch.tensor(RGB / 255, requires_grad=True).permute(2, 0, 1)), RGB
    )


def test_channels_may_come_first_as_in_a_tensor():
    assert np.array_equal(read_image(RGB.transpose(2, 0, 1) / 255), RGB)
    assert np.array_equal(read_image(RGB[None, ..., 0]), RGB[..., [0, 0, 0]])
    with pytest.raises(ValueError, match=r"shape \(6, 12, 20\)"):
        read_image(np.tile(RGB.transpose(2, 0, 1), (2, 1, 1)))


def test_a_tiff_stack_is_refused_but_a_phones_extra_frames_are_not(tmp_path):
    page = Image.fromarray(RGB)
    page.save(tmp_path / "stack.tif", save_all=True, append_images=[page])
    page.save(tmp_path / "phone.jpg", "MPO", save_all=True, append_images=[page])
    page.save(tmp_path / "clip.gif", save_all=True, append_images=[page.rotate(180)])
    with pytest.raises(ValueError, match=r"stack\.tif .* several pages.*--channels max"):
        read_image(tmp_path / "stack.tif")
    assert image_size(tmp_path / "stack.tif") == page.size
    for read in (read_image, image_size):
        with pytest.raises(ValueError, match=r"clip\.gif .* an animation"):
            read(tmp_path / "clip.gif")
    assert read_image(tmp_path / "phone.jpg").shape == RGB.shape


@pytest.mark.parametrize("kept", [0, 10, -200])
def test_a_jpeg_cut_short_is_named(tmp_path, kept):
    path = tmp_path / "cut.jpg"
    Image.fromarray(np.tile(RGB, (4, 4, 1))).save(path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"cut\.jpg"):
        read_image(path)


def test_the_smallest_and_a_very_large_image(tmp_path):
    assert read_image(photo(tmp_path / "dot.png", (1, 1))).shape == (1, 1, 3)
    assert read_image(photo(tmp_path / "big.jpg", (8660, 5774), 6)).shape == (8660, 5774, 3)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    with pytest.raises(ValueError, match="over the limit of 150 megapixels"):
        read_image(write(tmp_path / "huge.pgm", f"P5 {side} {side} 255 "))
