import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import correlate, find_objects, label, uniform_filter
from scipy.special import expit, logit

from subwindow.detector import layers
from subwindow.detector.box_search import best_boxes_near
from subwindow.detector.classifier import pooled_parts
from subwindow.detector.head import FINE
from subwindow.detector.instances import find_instances
from subwindow.detector.pyramid import CELL_PIXELS, Level, Look
from subwindow.detector.resolution import finest_cell
from subwindow.detector.tiles import tiled
from subwindow.detector.training.augmentation import Crop
from subwindow.detector.training.calibration import PRIOR, fit_calibration, fit_prototypes
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.training.discriminant import discriminant
from subwindow.detector.training.scale import fit_scale
from subwindow.detector.training.targets import Batch
from subwindow.detector.training.views import View
from subwindow.detector.votes import Votes
from subwindow.features import Dinov2, Sift
from tests.labelling import truth


@pytest.mark.parametrize(("shape", "dilation"), [((1, 1), 1), ((3, 10), 4), ((30, 25), 2)])
def test_a_convolution_is_scipys(shape, dilation):
    rng = np.random.default_rng(0)
    x, taps = rng.normal(size=(2, *shape, 1)), rng.normal(size=(3, 3))
    spread = np.zeros((2 * dilation + 1,) * 2)
    spread[::dilation, ::dilation] = taps
    expected = correlate(x, spread[None, ..., None], mode="constant") + 1
    np.testing.assert_allclose(
        layers.convolve(x, taps.reshape(9, 1), np.ones(1), dilation), expected
    )


def test_a_scan_counts_the_cells_since_a_closed_gate():
    gates = np.full((1, 3, 5, 4), 1e4)
    gates[0, 1, 2] = -1e4
    right, left, down, up = layers.scan(gates, np.ones_like(gates))[0].round().transpose(2, 0, 1)
    assert (right[1].tolist(), left[1].tolist()) == ([1, 2, 1, 2, 3], [3, 2, 1, 2, 1])
    assert (down[:, 2].tolist(), up[:, 2].tolist()) == ([1, 1, 2], [2, 1, 1])


@pytest.mark.parametrize("shape", [(1, 1), (12, 12), (13, 40), (57, 9)])
def test_tiles_join_into_what_the_whole_would_give(shape):
    grid = np.random.default_rng(0).random(shape)

    def blur(rows, columns):
        assert max(grid[rows, columns].shape) <= 12
        return uniform_filter(grid[rows, columns], 5)

    np.testing.assert_allclose(tiled(blur, shape, side=12, margin=2), uniform_filter(grid, 5))


def scale_of(sides, frames, extractor):
    samples = [truth([0, 0, s, s], "a", size=(f, f)) for s, f in zip(sides, frames, strict=True)]
    return fit_scale(TrainingSet(("a",), samples, np.zeros(len(samples)), None, None), extractor)


@pytest.mark.parametrize(
    ("sides", "frames", "relative"),
    [
        ([100, 200, 400], [200, 400, 800], True),
        ([25, 25, 26], [500, 1000, 4000], False),
        ([100, 200, 400], [600, 600, 600], True),
        ([100, 100, 110], [300, 300, 300], False),
        ([10, 20, 40], [2000, 2000, 2000], False),
    ],
)
def test_the_scale_holds_fixed_what_varies_least(sides, frames, relative):
    assert scale_of(sides, frames, Sift()).relative == relative


@pytest.mark.parametrize("relative", [True, False])
def test_tiny_objects_do_not_raise_the_cost_of_a_megapixel(relative):
    cell = scale_of([6, 6], [200, 200], Dinov2()).cell_in((1000, 1000), Dinov2(), relative)
    assert cell == pytest.approx(finest_cell(1000, Dinov2())) == pytest.approx(1000 / 36)


@pytest.mark.parametrize("seed", range(12))
def test_boxes_follow_the_pixels_of_a_crop(seed):
    image = Image.new("RGB", (300, 200))
    image.paste("white", box := (70, 60, 130, 150))
    crop = Crop.random(
        image.size, 10 + 20 * (seed % 2), np.array(box), 0.75, np.random.default_rng(seed)
    )
    blobs = find_objects(label(np.asarray(crop.render(image))[..., 0] > 90)[0])
    seen = np.array([(x.start, y.start, x.stop, y.stop) for y, x in blobs]) / CELL_PIXELS
    placed = crop.place(np.array([box]))
    assert len(placed) == len(seen) == np.prod(crop.repeats)
    assert np.abs(placed[:, None] - seen).max(axis=2).min(axis=1).max() < 0.1


@pytest.mark.parametrize("weight", [0.1, 3.0])
def test_perfect_outputs_give_back_overlapping_boxes(weight, monkeypatch):
    monkeypatch.setattr("subwindow.detector.training.targets.LEAST_CENTRAL", 0)  # Every cell votes.
    boxes = np.array([[1.0, 2, 9, 12], [8, 3, 16, 12], [18, 0, 20, 2]])
    level = Level(*np.zeros((3, 7, 10, 1)))
    batch = Batch.of(
        [View(0, level, boxes / FINE, np.zeros(3, int), np.zeros(3, bool))], np.ones(1)
    )
    outputs, (_, y, x) = np.zeros((14, 20, 6)), batch.positives.cells
    outputs[..., 0], outputs[y, x, 1] = batch.evidence[0, ..., 0], batch.positives.centerness
    outputs[..., :2] = logit(outputs[..., :2].clip(1e-4, 1 - 1e-4))
    outputs[y, x, 2:] = np.log(batch.positives.distances + 1)
    votes = Votes.decode(outputs)
    voted = find_instances({0: [votes]}, [Look(level, np.array([0, 0, 20, 14]), 0)])["xyxy"]
    found = best_boxes_near(votes, voted, np.full(3, 0.5), weight)
    np.testing.assert_allclose(found[np.argsort(found[:, 0])], boxes, atol=0.4 * weight + 0.05)


def test_calibration_recovers_the_chances_of_each_class():
    rng = np.random.default_rng(0)
    features, kind = {name: rng.normal(size=20_000) for name in PRIOR}, np.arange(20_000) % 2
    chance = expit(1.5 * features["support"] - features["covered"] - kind)
    iou = 0.8 * (rng.random(len(chance)) < chance)
    fitted = expit(fit_calibration(features, kind, iou, 2).logits(features, kind))
    assert np.abs(fitted - chance).mean() < 0.02


def test_parts_are_the_means_of_the_cells_under_them():
    grid = np.random.default_rng(0).random((5, 7, 2))
    fine = grid.repeat(6, axis=0).repeat(6, axis=1)[3:21, 6:42]
    expected = fine.reshape(3, 6, 3, 12, 2).mean(axis=(1, 3)).ravel()
    [parts] = pooled_parts(grid, np.array([[1, 0.5, 7, 3.5]]))
    np.testing.assert_allclose(parts, expected, atol=1e-4)
    [beyond] = pooled_parts(grid, np.array([[6.5, -2, 9, 0.5]]), parts=1)
    np.testing.assert_allclose(beyond, grid[0, 6], atol=1e-4)


def test_a_discriminant_hears_a_faint_part_under_loud_noise():
    rng, kind = np.random.default_rng(0), np.arange(400) % 2
    samples = np.float32(rng.normal(0, [3, 0.1, 0.1], (400, 3)) + np.outer(kind, [0, 1, 0]))
    classifier = discriminant(samples[:200], kind[:200], 2)
    assert np.array_equal(
        np.argmax(samples[200:] @ classifier.matrix + classifier.bias, 1), kind[200:]
    )
    assert not discriminant(samples, kind, 3).matrix.any()


def at_cosines(*cosines):
    return np.array([[cosine, np.sqrt(1 - cosine**2), 0, 0] for cosine in cosines])


def test_a_stranger_is_doubted_and_a_variant_is_not():
    embeddings = np.random.default_rng(0).normal([4, 0, 0, 0], 0.3, (40, 4))
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    prototypes = fit_prototypes(embeddings, np.zeros(40, int), np.arange(40) % 4, 1)
    variant, stranger = prototypes.ceiling(at_cosines(0.92, 0.6), [0, 0], smallness=0)
    assert variant > 3 and stranger < -1
    large, small = prototypes.ceiling(at_cosines(0.79, 0.79), [0, 0], smallness=np.array([0, 1]))
    assert large < -1 and small > 1
