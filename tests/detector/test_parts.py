import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import uniform_filter

from subwindow.detector import network, objective
from subwindow.detector.crops import Crop
from subwindow.detector.grid import Resolution, tiled
from subwindow.detector.instances import Instances
from subwindow.detector.likeness import Likeness
from subwindow.detector.views import View
from tests.labelling import truth


def test_the_backward_pass_agrees_with_finite_differences():
    rng = np.random.default_rng(0)
    shapes = [(3, 10), (1, 1), (9, 2)]
    cells, error = rng.normal(size=(49, 5)), rng.normal(size=(49, 3))
    weights = network.initial_weights(5, np.zeros(3), rng)
    weights = {name: rng.normal(0, 0.1, value.shape) for name, value in weights.items()}
    for name, gradient in network.forward(weights, cells, shapes)[1](error).items():
        step = rng.normal(0, 1e-7, gradient.shape)
        up, down = (
            network.forward(weights | {name: weights[name] + by}, cells, shapes)[0]
            for by in (step, -step)
        )
        assert ((up - down) * error).sum() / 2 == pytest.approx((gradient * step).sum(), 1e-4)


@pytest.mark.parametrize("shape", [(1, 1), (12, 12), (13, 40), (57, 9)])
def test_tiles_join_into_what_the_whole_would_give(shape):
    grid = np.random.default_rng(0).random(shape)

    def blur(rows, columns):
        assert max(grid[rows, columns].shape) <= 12
        return uniform_filter(grid[rows, columns], 5)

    np.testing.assert_allclose(tiled(blur, shape, side=12, margin=2), uniform_filter(grid, 5))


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
def test_resolution_holds_fixed_what_varies_least(sides, frames, relative):
    samples = [truth([0, 0, s, s], size=(f, f)) for s, f in zip(sides, frames, strict=True)]
    assert Resolution.fit(samples).relative == relative


@pytest.mark.parametrize("seed", range(4))
def test_boxes_follow_the_pixels_of_a_view(seed):
    image = Image.new("RGB", (300, 200))
    image.paste("white", box := (70, 60, 130, 150))
    whole = View.whole(image.size, (10, 15))
    view = whole.varied(np.random.default_rng(seed), flip=seed % 2 == 1, smallest=3)
    rows, columns = view.shape
    halves = slice(0, 5), slice(5, columns)
    pixels = np.hstack([view.render(image, 20, slice(0, rows), half) for half in halves])
    y, x = np.nonzero(pixels[..., 0] > 127)
    seen = np.array([x.min(), y.min(), x.max() + 1, y.max() + 1]) / 20
    np.testing.assert_allclose(view.to_cells(np.array([box], float))[0], seen, atol=0.1)


@pytest.mark.parametrize("trust", [0.1, 3.0])
def test_perfect_outputs_give_back_overlapping_boxes(trust):
    boxes = np.array([[1.0, 2, 9, 12], [8, 3, 16, 12], [18, 0, 20, 2]])
    crop = Crop(np.zeros((14, 20, 1)), boxes, np.zeros(3, int), np.zeros(3, bool))
    wanted = objective.targets(crop, 1).reshape(14, 20, -1)
    scores = wanted[..., :2].clip(1e-4, 1 - 1e-4)
    outputs = np.dstack([np.log(scores / (1 - scores)), np.log(wanted[..., 2:6] + 1)])
    found = Instances.separate(outputs).search(trust)
    np.testing.assert_allclose(found[np.argsort(found[:, 0])], boxes, atol=0.4 * trust + 0.05)


def test_a_stranger_is_doubted_and_a_variant_is_not():
    gists = np.random.default_rng(0).normal([4, 0, 0, 0], 0.3, (40, 4))
    gists /= np.linalg.norm(gists, axis=1, keepdims=True)
    likeness = Likeness.fit(gists, np.arange(40) % 4)
    variant, stranger = likeness.ceiling(np.array([[0.8, 0.6, 0, 0], [0.6, 0.8, 0, 0]]))
    assert variant > 3 and stranger < -1
