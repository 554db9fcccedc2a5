import numpy as np
import pytest
import tifffile

from subwindow.images import read_image

STACK = np.random.default_rng(0).integers(0, 256, (6, 5, 20, 30), dtype=np.uint8)  # ZCYX
BANDS = STACK[0].transpose(1, 2, 0)


@pytest.mark.parametrize("gains", [np.uint8([1, 1]), np.uint16([20, 20]), np.uint16([300, 1])])
def test_both_of_two_channels_are_seen(tmp_path, gains):
    cells = np.zeros((50, 60, 2), np.uint8)
    cells[10:20, 10:20, 0] = cells[30:40, 30:40, 1] = 200
    tifffile.imwrite(tmp_path / "a.tif", cells * gains)
    for image in tmp_path / "a.tif", cells * gains:
        first, second, background = read_image(image)[[15, 35, 0], [15, 35, 0]] > 150
        assert (first.tolist(), second.tolist()) == ([True, False, True], [True, True, False])
        assert not background.any()


@pytest.mark.parametrize("count", [4, 5])
def test_more_channels_need_a_choice_even_if_the_last_is_called_alpha(tmp_path, count):
    tifffile.imwrite(tmp_path / "a.tif", BANDS[..., :count])
    for image in tmp_path / "a.tif", BANDS[..., :count]:
        with pytest.raises(ValueError, match=f"has {count} channels.*--channels"):
            read_image(image)
        assert np.array_equal(read_image(image, channels=(4, 3, 1)), BANDS[..., [3, 2, 0]])
        with pytest.raises(ValueError, match="no channel 6"):
            read_image(image, channels=6)


@pytest.mark.parametrize("kind", ["imagej", "ome"])
@pytest.mark.parametrize("projection", ["max", "mean", "min"])
def test_a_stack_is_projected(tmp_path, kind, projection):
    tifffile.imwrite(tmp_path / "a.tif", STACK, metadata={"axes": "ZCYX"}, **{kind: True})
    expected = getattr(STACK, projection)(axis=0)[[4, 0, 1]].round().transpose(1, 2, 0)
    assert np.array_equal(read_image(tmp_path / "a.tif", channels=f"{projection},5,1,2"), expected)


def test_pages_or_a_first_axis_may_be_channels_or_planes():
    assert np.array_equal(read_image(STACK[0], channels="1, 2, 3"), BANDS[..., :3])
    assert np.array_equal(read_image(STACK[0], channels="max")[..., 0], BANDS.max(axis=2))


@pytest.mark.parametrize("channels", [0, -1, "red", "", (1, 2, 3, 4), "max,min", 1.5])
def test_a_bad_choice(channels):
    with pytest.raises(ValueError, match="channels must be"):
        read_image(BANDS, channels=channels)
