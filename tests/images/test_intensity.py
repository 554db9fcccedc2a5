import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

from subwindow.images import IntensityRangeError, read_image

NOISE = np.random.default_rng(0).normal(size=(200, 240))
SCENE = gaussian_filter(NOISE, 4)
SCENE = (SCENE - SCENE.min()) / np.ptp(SCENE)
DEPTHS = {
    "fractions": np.float32(SCENE),
    "10 bits": np.uint16(SCENE * 1020),
    "12 bits": np.uint16(SCENE * 4080),
    "centikelvin": np.uint16(29_300 + SCENE * 500),
    "faint": np.uint16(2000 + SCENE * 400),
    "celsius": np.float32(SCENE * 15 - 5),
    "tiny": SCENE * 1e-9,
    "far from zero": np.int64(10**12 + SCENE * 500),
}


def grey(*arguments, **options):
    return read_image(*arguments, **options)[..., 0].astype(int)


@pytest.mark.parametrize("depth", DEPTHS)
def test_contrast_is_kept(depth):
    seen = grey(DEPTHS[depth])
    assert np.ptp(seen) > 250
    assert np.corrcoef(seen.ravel(), SCENE.ravel())[0, 1] > 0.99


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize(
    "place", [np.s_[0, 0], np.s_[0], np.s_[:, 77], np.s_[50:55, 50:55], np.s_[::17, ::13]]
)
@pytest.mark.parametrize("value", [0, 1.001, 65535])
def test_a_few_pixels_change_nothing_else(depth, place, value):
    spoilt = DEPTHS[depth].copy()
    spoilt[place] = value
    change = np.abs(grey(spoilt) - grey(DEPTHS[depth]))
    change[place] = 0
    assert change.max() <= 3


@pytest.mark.parametrize(("dtype", "fill"), [("f4", -9999), ("u2", 65535), ("f8", np.nan)])
def test_no_data_is_black_and_sets_no_scale(tmp_path, dtype, fill):
    values = DEPTHS["centikelvin"].astype(dtype)
    values[:120] = fill
    tifffile.imwrite(tmp_path / "a.tif", values, extratags=[(42113, "s", 0, str(fill))])
    seen = grey(tmp_path / "a.tif")
    assert not seen[:120].any()
    np.testing.assert_allclose(seen[120:], grey(values[120:]), atol=4)
    assert grey(tmp_path / "a.tif", (29_300, 29_800), strict=True)[120:].any()


def test_transparent_pixels_are_white_and_set_no_scale():
    rgba = np.dstack([DEPTHS["centikelvin"]] * 3 + [np.full(SCENE.shape, 65535, np.uint16)])
    rgba[:120] = 0
    seen = grey(rgba)
    assert (seen[:120] == 255).all()
    assert np.ptp(seen[120:]) > 250


@pytest.mark.parametrize("sigma", [0.4, 3, 10])
@pytest.mark.parametrize("unit", [np.uint16(1), 1.0, 1 / 4095])
def test_a_dark_frame_stays_dark_and_flat(sigma, unit):
    seen = grey(np.uint16(100.5 + sigma * NOISE) * unit)
    assert seen.mean() < 50
    assert seen.std() < 11


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_a_few_small_spots_set_the_scale_but_a_hot_pixel_does_not(dtype):
    rows, columns = np.indices(NOISE.shape)
    spots = [(40, 40, 3000), (90, 150, 3000), (160, 60, 1000)]
    values = 100 + 3 * NOISE
    for y, x, peak in spots:
        values += peak * np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / 4)
    values[5, 200] = 65535
    seen = grey(values.astype(dtype))
    assert seen[40, 40] > 150 > 0.7 * seen[160, 60] > 40
    assert np.median(seen) < 10


@pytest.mark.parametrize("value", [0, 0.5, -7, np.nan, np.inf, 1e300])
@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (40, 30)])
def test_a_constant_image_is_flat(value, shape):
    assert np.ptp(grey(np.full(shape, value, float))) == 0


@pytest.mark.parametrize(
    ("values", "model"),
    [
        (np.uint16(SCENE * 65535), (0, 4080)),
        (DEPTHS["fractions"], (0, 4080)),
        (DEPTHS["12 bits"], (0, 1)),
        (DEPTHS["centikelvin"] + 600, (29_300, 29_800)),
        (DEPTHS["celsius"], (29_300, 29_800)),
    ],
)
def test_an_image_far_outside_a_range_is_refused(values, model):
    with pytest.raises(IntensityRangeError, match="do not fit the model's range"):
        read_image(values, model, strict=True)


def test_a_dark_frame_a_glint_and_a_small_drift_are_within_a_range():
    glinting = DEPTHS["12 bits"].copy()
    glinting[:20, :20] = 65535
    for values in np.uint16(90 + 3 * NOISE), glinting, DEPTHS["12 bits"] + 800:
        assert np.array_equal(grey(values, (100, 4080), strict=True), grey(values, (100, 4080)))
