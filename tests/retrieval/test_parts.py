"""Each step of a query against its definition."""

import itertools

import numpy as np
import pytest

from subwindow.features.keypoints import Keypoints, LocalFeatures, in_negative
from subwindow.retrieval import copies, matching, postings
from subwindow.retrieval.codebook import BITS, HALF_WORDS, MEAN_SHARE
from subwindow.retrieval.geometry import Pose, Votes, fit_pose
from tests.photographs import texture


def test_matches_are_the_nearest_postings_of_the_nearest_words(textures_index):
    store, codebook = textures_index.store, textures_index.store.codebook
    descriptors = Keypoints()(texture(3)[5:, 9:], 20).descriptors
    found = matching.match(store, descriptors, 5)
    words = np.repeat(np.arange(len(store.starts) - 1), np.diff(store.starts))
    bits = np.unpackbits(store.postings["signature"][:, None].copy().view(np.uint8), axis=1)
    rotated, distances = codebook.project(descriptors)
    for feature, (point, first, second) in enumerate(zip(rotated, *distances, strict=True)):
        sums = np.add.outer(first, second).ravel()
        rows = np.flatnonzero(np.isin(words, np.argsort(sums)[: matching.WORDS_PER_FEATURE]))
        halves = np.divmod(words[rows], HALF_WORDS)
        rest = point - codebook.offsets[0, halves[0]] - codebook.offsets[1, halves[1]]
        unit = sums.min()
        products = (rest * (2.0 * bits[rows] - 1)).sum(axis=1) * np.sqrt(unit * MEAN_SHARE)
        expected = (np.square(rest).sum(axis=1) + unit - 2 * products) / (2 * unit)
        is_near = ((rest > 0) != bits[rows]).sum(axis=1) <= matching.MAX_BITS
        ours = found.features == feature
        assert (
            found.rows[ours].tolist() == rows[is_near][np.argsort(expected[is_near])[:5]].tolist()
        )
        assert found.distances[ours] == pytest.approx(np.sort(expected[is_near])[:5], abs=1e-3)


def test_decoded_descriptors_have_the_codes_that_they_came_from(textures_index):
    codebook = textures_index.store.codebook
    words, signatures = codebook.encode(Keypoints()(texture(3), 100).descriptors)
    again = codebook.encode(codebook.decode(words, signatures, remainder=BITS * 1e-6))
    assert np.array_equal(again, (words, signatures))


def test_the_features_of_a_negative_follow_from_those_of_the_picture():
    derived = in_negative(Keypoints()(texture(3), 50))
    true = Keypoints()(255 - texture(3), 200)
    nearest = (derived.descriptors @ true.descriptors.T).argmax(axis=1)
    assert np.median(abs(derived.descriptors - true.descriptors[nearest]).max(axis=1)) < 0.02
    assert np.median(abs(derived.points - true.points[nearest])) < 0.1
    assert np.median(abs(derived.axes - true.axes[nearest])) < 0.1


def test_a_posting_keeps_its_place_to_a_pixel_of_a_large_image():
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 6000, 99) + 1j * rng.uniform(0, 4000, 99)
    axes = rng.uniform(2, 500, 99) * np.exp(1j * rng.uniform(-3, 3, 99))
    packed = postings.pack(LocalFeatures(points, axes, None), np.zeros(99, "u8"), (6000, 4000))
    assert set(postings.images_of(postings.renumbered(packed, 1_999_999))) == {1_999_999}
    found = postings.unpack(postings.renumbered(packed, 1), np.array([(1, 1), (6000, 4000)]))
    assert abs(found[0] - points).max() < 1
    assert abs(found[1] / axes - 1).max() < 0.03


def test_a_slanted_pose_is_fitted_despite_stray_votes():
    rng, pose = np.random.default_rng(0), Pose(40 + 30j, 8 - 3j, 300 + 200j)
    sources = rng.uniform(-0.7, 0.7, (60, 2)) @ [1, 1j]
    axes = 0.05 * np.exp(1j * rng.uniform(-3, 3, 60))
    targets, zooms = pose(sources), (pose(axes) - pose.middle) / axes
    targets[40:] += 100
    agrees = np.zeros(60, bool)
    votes = Votes(sources, axes, targets, zooms, np.ones(60), np.arange(60), np.arange(60))
    assert fit_pose(votes, 0, 60, 0, 1.0, agrees) == pytest.approx(pose, abs=0.3)
    assert agrees.tolist() == 40 * [True] + 20 * [False]
    assert pose.undo(pose(sources)) == pytest.approx(sources)


@pytest.mark.parametrize("seed", range(5))
def test_the_fitted_box_is_the_best_of_all(seed):
    rng, side = np.random.default_rng(seed), copies.SIDE
    evidence = rng.integers(4, size=(side, side)) * np.outer(*rng.random((2, side)) < 0.5) / 4

    def score(x0, y0, x1, y1):
        return evidence[y0:y1, x0:x1].sum() * (
            1 - copies.DISCOUNT * (x1 - x0) * (y1 - y0) / side**2
        )

    spans = [*itertools.combinations(range(side + 1), 2)]
    best = max(score(x0, y0, x1, y1) for x0, x1 in spans for y0, y1 in spans)
    assert score(*copies.best_part(evidence)) == pytest.approx(best)
