import numpy as np
import pytest

from subwindow import fit_baseline, heatmap_boxes
from subwindow.boxes import iou
from tests.heatmaps.test_boxes import blob, block, smooth_noise

SHAPE = (40, 48)


def examples(reach, count=6, seed=0):
    """Gaussians, with true boxes that end so many deviations out."""
    rows = np.random.default_rng(seed).uniform((18, 16, 4), (30, 24, 6), (count, 3))
    maps = np.array([5 + 3 * blob(x, y, sigma, SHAPE) for x, y, sigma in rows])
    return maps, np.hstack([rows[:, :2] + side * reach * rows[:, 2:] for side in (-1, 1)])


def good_parts(seeds):
    return np.array([0.3 + 0.02 * smooth_noise(seed, 2, SHAPE) for seed in seeds])


@pytest.mark.parametrize("reach", [0.8, 2.4])
@pytest.mark.parametrize("as_saved", [np.array, lambda maps: np.log(maps / 10)])
def test_the_level_of_the_true_boxes_carries_over(reach, as_saved):
    (maps, true), (new, expected) = examples(reach), examples(reach, seed=1)
    sizes = [(480, 400)] * len(maps)
    level = fit_baseline(as_saved(maps), 10 * true, image_size=sizes)
    found = heatmap_boxes(as_saved(new), image_size=sizes, baseline=level)
    assert iou([each.box for [each] in found], 10 * expected).diagonal().mean() > 0.9


def test_maps_of_different_heights_get_a_share_of_their_range():
    maps, true = examples(1.5)
    assert type(fit_baseline(maps, true)) is float
    maps *= np.arange(1, 7)[:, None, None]
    level = fit_baseline(maps, true)
    assert 20 < float(str(level).removesuffix("%")) < 30
    assert maps.min() < level < maps.max()
    found = heatmap_boxes(maps, baseline=level)
    assert iou([each.box for [each] in found], true).diagonal().mean() > 0.85
    assert heatmap_boxes(maps, baseline=str(level)) == found


@pytest.mark.parametrize("count", [3, 20])
def test_new_good_parts_rarely_get_a_box_and_a_defect_gets_one(count):
    level = fit_baseline(good_parts(range(count)))
    assert level == fit_baseline(good_parts(range(count)), [[]] * count)
    new = good_parts(range(100, 150))
    assert sum(map(bool, heatmap_boxes(new, baseline=level))) <= 1
    assert len(heatmap_boxes(new[0] + 0.16 * blob(20, 20, 3, SHAPE), baseline=level)) == 1


def test_good_parts_hold_the_level_up_against_generous_boxes():
    maps, true = examples(2.4, count=3)
    good = [5 + 0.6 * blob(20, 20, 3, SHAPE)] * 3
    assert (
        fit_baseline(maps, true) < 5.6 < fit_baseline([*maps, *good], [*true, [], None, ()]) < 6.5
    )


@pytest.mark.parametrize(
    ("maps", "boxes", "message"),
    [
        ([], None, "no map"),
        ([block()] * 2, [(7, 2, 12, 6)], "2 maps, but boxes for 1"),
        ([block()], [(7, 2, 5, 4)], r"map 0 .* must be \(x0, y0, x1, y1\)"),
        ([block()], [(7, 2, 12)], r"must be \(x0, y0, x1, y1\)"),
        (block(), (70, 20, 120, 60), "give the image_size"),
        (0 * block(), (7, 2, 12, 6), "constant"),
    ],
)
def test_bad_input(maps, boxes, message):
    with pytest.raises(ValueError, match=message):
        fit_baseline(maps, boxes)
