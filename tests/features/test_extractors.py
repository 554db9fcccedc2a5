import numpy as np
import pytest
from PIL import Image

from subwindow.features import (
    Dinov2,
    Keypoints,
    Sift,
    Vocabulary,
    as_extractor,
    dense_sift,
    describe_extractor,
)
from subwindow.features.extractor import any_extractor

TEXTURE = np.asarray(
    Image.fromarray(np.random.default_rng(0).integers(0, 120, (24, 32, 3), np.uint8)).resize(
        (128, 96)
    )
)


def test_a_descriptor_names_the_direction_of_the_gradient():
    ramp = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (64, 1))
    for quarter_turns, orientation in enumerate([0, 6, 4, 2]):
        descriptors = dense_sift(np.rot90(ramp, quarter_turns).copy())[1]
        assert set(descriptors.reshape(-1, 16, 8).sum(axis=1).argmax(axis=1)) == {orientation}


def test_descriptors_move_with_the_image_and_ignore_its_brightness():
    points, descriptors = dense_sift(TEXTURE, sizes=(16, 32))
    moved_points, moved = dense_sift(TEXTURE[:, 16:] + 100, sizes=(16, 32))
    here, there = (points == (60, 44)).all(axis=1), (moved_points == (44, 44)).all(axis=1)
    np.testing.assert_allclose(descriptors[here], moved[there], atol=0.01)
    assert here.sum() == 2


def test_flat_and_tiny_images():
    assert not dense_sift(np.full((32, 32), 200, np.uint8))[1].any()
    assert dense_sift(np.zeros((1, 1), np.uint8))[1].shape == (0, 128)


def test_a_word_is_the_nearest_centre():
    descriptors = dense_sift(TEXTURE, stride=4)[1]
    vocabulary = Vocabulary.fit(descriptors, 12)
    distances = np.linalg.norm(descriptors[:, None] - vocabulary.centres, axis=2)
    assert vocabulary.locate(TEXTURE, stride=4)[1].tolist() == distances.argmin(axis=1).tolist()


def test_the_sift_extractor_tells_colours_apart():
    red, green = (np.full((32, 48, 3), colour, np.uint8) for colour in ((200, 0, 0), (0, 102, 0)))
    assert Sift()(red).shape[:2] == (2, 3)
    assert np.linalg.norm(Sift()(red) - Sift()(green), axis=2).min() > 1


@pytest.mark.parametrize("extractor", [Sift(sizes=(16, 24)), Dinov2(layers=(12,))])
def test_a_description_rebuilds_the_extractor(extractor):
    assert as_extractor(**describe_extractor(extractor)) == extractor


def test_keypoints_are_in_the_registry_but_give_no_grid():
    assert any_extractor(**describe_extractor(Keypoints(pixels=9))) == Keypoints(pixels=9)
    for features in "keypoints", Keypoints():
        with pytest.raises(ValueError, match="no grid of descriptors; use sift or dinov2"):
            as_extractor(features)


def test_the_default_is_dinov2():
    assert as_extractor() == Dinov2()
