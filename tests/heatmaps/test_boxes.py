import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter

from subwindow import best_boxes, heatmap_boxes
from subwindow.boxes import inside, iou


def blob(x, y, sigma=8, shape=(100, 160)):
    rows, columns = np.indices(shape) + 0.5
    return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))


def block(box=(7, 2, 12, 6), shape=(14, 14)):
    values = np.zeros(shape)
    values[box[1] : box[3], box[0] : box[2]] = 1
    return values


def smooth_noise(seed, sigma=3, shape=(100, 160)):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return (noise - noise.mean()) / noise.std()


def boxes(*arguments, **options):
    return [match.box for match in heatmap_boxes(*arguments, **options)]


def fixed(size):
    return {"min_size": size, "max_size": size}


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (255, 0), (1e-40, 0), (1e60, 0), (1, 1000)])
def test_scale_and_offset_do_not_matter(scale, offset):
    values = block() * scale + offset
    assert boxes(values) == [(7, 2, 12, 6)]
    assert boxes(values, image_size=(280, 140)) == boxes(block(), image_size=(280, 140))


def test_the_box_is_the_best_sum_above_the_stated_baseline():
    values = blob(50, 40) + 0.1 * np.random.default_rng(0).random((100, 160))
    result = heatmap_boxes(values)
    [best] = best_boxes(values - result.baseline, 1)
    assert [(each.box, each.score) for each in result] == [(best.box, pytest.approx(best.score))]
    assert iou(best.box, (34, 24, 66, 56)) > 0.6
    assert heatmap_boxes(values, baseline=0.5).baseline == 0.5
    assert heatmap_boxes(2 + 4 * block(), baseline="25%").baseline == 3


@pytest.mark.parametrize("noise", [0, 0.002])
@pytest.mark.parametrize(("side", "sigma"), [(14, 1.5), (64, 3), (224, 8), (128, 20)])
def test_a_gaussians_box_ends_where_one_would_draw_it(side, sigma, noise):
    shape, middle = (side, side), side / 2
    values = 0.3 + blob(middle, middle, sigma, shape) + noise * smooth_noise(0, 0, shape)
    [box] = boxes(values, image_size=(448, 448))
    reach = np.abs(np.multiply(box, side / 448) - middle) / sigma
    assert 1.2 < reach.min() <= reach.max() <= 1.9


def test_a_slanted_blob_is_boxed_to_its_ends():
    [box] = boxes(sum(blob(40 + step, 25 + step, 4) for step in range(50)))
    assert iou(box, (35, 20, 94, 79)) > 0.85


def test_a_dip_in_a_flat_background_does_not_make_it_an_object():
    values = 0.5 + blob(50, 40)
    values[:, 140:] = 0.35
    assert iou(boxes(values)[0], (36, 26, 64, 54)) > 0.6


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("sigma", [0, 2, 4])
def test_noise_has_no_box_but_a_defect_in_it_has_one(seed, sigma, caplog):
    good = 0.3 + 0.02 * smooth_noise(seed, sigma)
    holed = np.where(block((0, 0, 30, 30), good.shape), np.nan, good)
    for values in (good, good - good.min(), holed, np.uint8(good * 600)):
        assert boxes(values) == []
    assert "nothing stands out" in caplog.text
    assert boxes(good, baseline=0.33)
    [box] = boxes(good + 0.3 * blob(50, 40, 6))
    assert inside((46, 36, 54, 44), box) == 1


def test_noise_of_few_peaks_mostly_has_no_box_but_a_defect_in_it_has_one():
    good = [0.3 + 0.02 * smooth_noise(seed, 5, (56, 56)) for seed in range(20)]
    assert sum(not boxes(values) for values in good) >= 16
    assert all(boxes(values + 0.25 * blob(25, 30, 3, (56, 56))) for values in good)


def test_smooth_noise_about_zero_has_no_box():
    assert boxes(smooth_noise(0)) == []
    assert boxes(smooth_noise(0) - 2) == [each.box for each in best_boxes(smooth_noise(0) - 2, 10)]


def test_an_object_that_is_fainter_than_white_noise_stands_out_by_its_size():
    assert boxes(10 + smooth_noise(0, sigma=0) + block((40, 20, 80, 60), (100, 160)))


def test_crowded_equal_blobs_are_no_noise():
    waves = np.sin(np.arange(80) * np.pi / 8)
    assert len(boxes(2 + waves + waves[:, None], 100)) == 25


@pytest.mark.parametrize("shift", [0, -5000])
@pytest.mark.parametrize("floor", [0, 0.01])
@pytest.mark.parametrize("level", [None, 0.3])
def test_log_probabilities_give_the_boxes_of_their_probabilities(shift, floor, level):
    chances = np.maximum(0.9 * blob(50, 40) + 0.7 * blob(120, 60) - 0.05, floor)
    with np.errstate(divide="ignore"):
        logs = np.log(chances) + shift
    expected = heatmap_boxes(chances, baseline=level)
    found = heatmap_boxes(logs, baseline=level and np.log(level) + shift)
    assert len(found) == 2
    assert [(each.box, each.score) for each in found] == [
        (each.box, pytest.approx(each.score * np.exp(shift))) for each in expected
    ]
    assert found.baseline == pytest.approx(np.log(expected.baseline) + shift)


def test_log_probabilities_may_be_masked_or_pass_zero_by_a_hair():
    logs = np.log(blob(50.5, 40.5) + 1e-6)
    assert boxes(logs) == boxes(np.exp(logs))
    assert boxes(logs, baseline=1e6) == []
    assert boxes(np.ma.array(logs, mask=block((55, 30, 56, 50), logs.shape)))[0][2] <= 55


def test_a_signed_map_gives_its_best_boxes():
    values = np.random.default_rng(0).normal(-0.2, 1, (30, 40))
    result = heatmap_boxes(values, 4)
    assert (result, result.baseline) == (best_boxes(values, 4), 0)


def test_slight_overshoot_does_not_make_a_map_signed():
    noise = np.random.default_rng(0).normal(0.002, 0.01, (100, 160))
    [box] = boxes(blob(50, 40) + noise)
    assert iou(box, (32, 22, 68, 58)) > 0.6


@pytest.mark.parametrize("image_size", [(640, 480), (8660, 5774)])
def test_boxes_are_in_the_photographs_pixels(image_size):
    [box] = boxes(block(), image_size=image_size)
    assert iou(box, np.array([7, 2, 12, 6]) / 14 * (image_size * 2)) > 0.97


@pytest.mark.parametrize("crop", [0.875, (110, 30, 530, 450)])
def test_a_centre_crop(crop):
    [box] = boxes(block(), image_size=(640, 480), crop=crop)
    assert iou(box, (320, 90, 470, 210)) > 0.97


def test_constraints_are_in_the_photographs_pixels():
    [(x0, y0, x1, y1)] = boxes(block(), 1, image_size=(2801, 1400), **fixed((1201, 601)))
    assert (x1 - x0, y1 - y0) == (1201, 601)
    assert ((x0 + x1) / 2, (y0 + y1) / 2) == pytest.approx((1900, 400), abs=2)


@pytest.mark.parametrize(
    ("x", "y", "height"), [(68, 30, 1), (72, 30, 0.6), (63, 53, 1), (40, 66, 0.8), (130, 70, 0.4)]
)
def test_a_valley_parts_two_blobs(x, y, height):
    found = boxes(blob(40, 30) + height * blob(x, y))
    holds = inside([(39, 29, 41, 31), (x - 1, y - 1, x + 1, y + 1)], found)
    assert sorted(holds.tolist()) == [[0, 1], [1, 0]]


@pytest.mark.parametrize("degrees", range(0, 180, 20))
@pytest.mark.parametrize(("distance", "height", "sigma"), [(32, 0.5, 8), (25, 0.6, 3)])
def test_a_valley_in_any_direction_parts_a_weak_or_small_blob(degrees, distance, height, sigma):
    x, y = 80 + distance * np.cos(np.radians(degrees)), 40 + distance * np.sin(np.radians(degrees))
    first, second = boxes(blob(80, 40) + height * blob(x, y, sigma))
    assert iou(first, (65, 25, 95, 55)) > 0.7
    assert inside((x - 1, y - 1, x + 1, y + 1), second) == 1


def test_blobs_that_no_straight_line_parts():
    rows, columns = np.indices((100, 160)) + 0.5
    ring = np.abs(np.hypot(columns - 80, rows - 50) - 30) < 5
    assert boxes(ring + block((72, 42, 88, 58), (100, 160)))[1:] == [(72, 42, 88, 58)]


def test_a_crowd_of_flat_discs():
    rows, columns = np.indices((115, 230)) % 23 - 11
    assert len(boxes(np.hypot(rows, columns) < 10.2, 100)) == 50


@pytest.mark.parametrize("seed", range(3))
def test_small_anomalies_in_skewed_noise(seed):
    centres = [(30, 20), (120, 30), (70, 80)]
    noise = 0.1 * np.abs(np.random.default_rng(seed).normal(size=(100, 160)))
    found = boxes(sum(blob(x, y, 2) for x, y in centres) + noise)
    holds = inside([(x - 1, y - 1, x + 1, y + 1) for x, y in centres], found)
    assert sorted(holds.tolist()) == [[0, 0, 1], [0, 1, 0], [1, 0, 0]]


def test_a_map_larger_than_the_grid_of_its_blobs():
    planted = [(600, 500, 900, 800), (100, 100, 400, 300)]
    assert boxes(sum(block(box, (1000, 1200)) for box in planted)) == planted


def test_a_size_limit_can_favour_the_lighter_blob():
    [box] = boxes(0.5 * blob(40, 50, 14) + blob(120, 50, 4), 1, max_size=(6, 6))
    assert box == (117, 47, 123, 53)


def test_a_fixed_size_takes_all_the_blobs_that_fit():
    values = blob(20, 50, 3) + blob(40, 50, 3) + 1.5 * blob(130, 50, 3)
    assert boxes(values, **fixed((40, 40))) == [(10, 30, 50, 70), (110, 30, 150, 70)]


def test_a_thin_valley_parts_two_plateaus():
    both = block((10, 10, 110, 90), (100, 240)) + block((112, 10, 200, 90), (100, 240))
    assert boxes(both) == [(10, 10, 110, 90), (112, 10, 200, 90)]


def test_a_grid_of_blobs():
    values = sum(blob(x, y, 4) for x in range(20, 150, 20) for y in range(20, 90, 20))
    assert len(boxes(values, 100)) == 28
    assert len(boxes(values, 5)) == 5


def test_one_blob_gives_one_box():
    speckled = (blob(60, 50, 12) + 0.05) * np.abs(np.random.default_rng(0).normal(size=(100, 160)))
    slanted = sum(blob(40 + step, 25 + step, 5) for step in range(50))
    for values in (blob(40, 30) + blob(60, 30), speckled, slanted):
        assert len(boxes(values)) == 1


@pytest.mark.parametrize(
    ("values", "size", "expected"),
    [
        (block((20, 10, 24, 14), (40, 60)), (10, 20), (17, 2, 27, 22)),
        (block((10, 10, 50, 30), (40, 60)), (10, 10), (25, 15, 35, 25)),
        (block((0, 0, 2, 2), (40, 60)), (10, 10), (0, 0, 10, 10)),
        (2 * block((20, 10, 24, 14), (40, 60)) - 1, (10, 20), (17, 2, 27, 22)),
    ],
)
def test_a_fixed_size_is_centred_where_positions_tie(values, size, expected):
    assert boxes(values, **fixed(size))[0] == expected


@pytest.mark.parametrize("seed", range(5))
def test_a_fixed_size_is_the_best_window(seed):
    values = np.random.default_rng(seed).integers(0, 2, (20, 30)) ** 3
    x0, y0, x1, y1 = boxes(values, **fixed((7, 4)))[0]
    assert values[y0:y1, x0:x1].sum() == sliding_window_view(values, (4, 7)).sum(axis=(2, 3)).max()


@pytest.mark.parametrize(
    "limits", [{"area": (12_000, 16_000)}, {"min_size": (20, 60), "aspect": np.array([2, 2.5])}]
)
def test_constraints_that_fit_no_single_blob_still_give_a_box(limits):
    x0, _, x1, _ = boxes(blob(50, 50, 14) + blob(110, 50, 14), **limits)[0]
    assert x0 < 50 < 110 < x1


@pytest.mark.parametrize("image_size", [None, (140, 140)])
def test_forbidden_cells_stay_outside(image_size):
    values = block()
    values[:, 11:] = -np.inf
    assert boxes(values, image_size=image_size)[0][2] <= (110 if image_size else 11)


@pytest.mark.parametrize("low", [-0.15, -3, -9999, np.nan])
@pytest.mark.parametrize("place", [(50, 0), (15, 15)])
@pytest.mark.parametrize("offset", [0, 0.3, 29_300])
def test_one_low_or_missing_cell_changes_no_box(low, place, offset):
    planted = [(10, 10, 20, 20), (70, 70, 79, 79)]
    values = sum(block(box, (100, 100)) for box in planted) + offset
    values[place] = low
    assert boxes(values) == planted


@pytest.mark.parametrize("signed", [False, True])
def test_missing_cells_are_background(signed):
    values = block() - 0.5 * signed
    values[:, 12:] = values[9:] = np.nan
    assert boxes(values) == [(7, 2, 12, 6)]
    assert boxes(values, image_size=(140, 140), **fixed((50, 40)))[0] == (70, 20, 120, 60)


@pytest.mark.parametrize("shape", [(48, 64, 2), (224, 224, 21), (7, 7, 512), (120, 160, 8)])
def test_channels_last_are_not_taken_for_a_stack(shape):
    with pytest.raises(ValueError, match=r"one channel.*--channels"):
        heatmap_boxes(np.zeros(shape))


@pytest.mark.parametrize("shape", [(100, 7, 7), (14, 14, 14), (2, 10, 60), (30, 12, 9)])
def test_stacks_of_any_length(shape):
    assert len(heatmap_boxes(np.zeros(shape))) == shape[0]


def test_stacks_give_a_result_for_each_map():
    stack = np.stack([block(), np.zeros((14, 14)), block((0, 0, 3, 3))])
    for shaped in (stack, stack[:, None], stack[..., None]):
        found = [[match.box for match in result] for result in heatmap_boxes(shaped)]
        assert found == [[(7, 2, 12, 6)], [], [(0, 0, 3, 3)]]


def test_each_map_of_a_stack_may_have_its_own_photograph_and_shape():
    sizes = [(140, 280), (420, 140)]
    for maps in (np.stack([block(), block()]), [block(), block(shape=(7, 28))]):
        alone = [heatmap_boxes(m, image_size=s) for m, s in zip(maps, sizes, strict=True)]
        assert heatmap_boxes(maps, image_size=sizes) == alone
        assert heatmap_boxes(maps, image_size=np.array(sizes)) == alone


@pytest.mark.parametrize("limits", [{"size": (32, 18)}, {"aspect": 16 / 9}, {"aspect": 1.778}])
@pytest.mark.parametrize("offset", [0, -0.3])
def test_a_size_or_one_aspect_is_kept(limits, offset):
    x0, y0, x1, y1 = boxes(block() + offset, image_size=(70, 70), **limits)[0]
    assert x1 - x0 == round((y1 - y0) * 16 / 9)
    assert x0 < 47 < x1


def test_a_torch_tensor():
    torch = pytest.importorskip("torch")
    [[match]] = heatmap_boxes(torch.tensor(block()[None, None], requires_grad=True).bfloat16())
    assert match.box == (7, 2, 12, 6)


@pytest.mark.parametrize("value", [0, 0.7, -1, -np.inf])
def test_a_constant_map_has_no_box(value, caplog):
    assert boxes(np.full((14, 14), value), image_size=(640, 480)) == []
    assert "constant, so it has no box" in caplog.text


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (np.where(block(), np.nan, 0), {}, "nan at row 2, column 7"),
        (np.stack([block(), block() * np.nan]), {}, "map 1 of the stack: the score nan"),
        (np.where(block(), np.inf, np.nan), {}, "inf at row 2, column 7"),
        (np.zeros((14, 14, 3)), {}, r"one channel.*\(14, 14, 3\)"),
        (np.zeros((0, 4)), {}, "empty"),
        (block(), {"crop": 0.9}, "needs the size"),
        (block(), {"crop": 224, "image_size": (640, 480)}, "share of the shorter side"),
        (block(), {"image_size": (640, 480), "min_size": (800, 20)}, "wider than the 640×480"),
        ([block()] * 3, {"image_size": [(64, 48)] * 2}, "3 map.*an image_size for 2"),
        (block(), {"baseline": "120%"}, "share such as 10%, but got 120%"),
        (block(), {"baseline": np.nan}, "finite number"),
        (block(), {"k": 0}, "k must be"),
        (block(), {"k": np.inf}, "k must be"),
    ],
)
def test_bad_input(values, options, message):
    with pytest.raises(ValueError, match=message):
        heatmap_boxes(values, **options)
