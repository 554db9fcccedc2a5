import pytest
from PIL import Image, ImageEnhance

from subwindow.boxes import Detections
from subwindow.datasets import Dataset
from subwindow.detector.material import NEVER_HELD_OUT, Material
from subwindow.detector.verdict import choose_threshold
from tests.detector.scenes import SHAPES, sample, samples, scene
from tests.labelling import found


def gather(labelled, seed=0, classes=tuple(SHAPES)):
    return Material.gather(Dataset(classes, labelled), None, seed)


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_a_picture_share_a_fold(tmp_path, seed):
    picture, *labels = scene(0)
    mirrored = ImageEnhance.Brightness(picture.transpose(Image.FLIP_LEFT_RIGHT)).enhance(0.8)
    copies = [
        sample(tmp_path, "cow_jpg.rf.3fa9.png", picture, *labels),
        sample(tmp_path, "cow_jpg.rf.77b0.png", picture.rotate(20), *labels),
        sample(tmp_path, "unrelated name.jpg", mirrored, *labels),
        sample(tmp_path, "cow_jpg_aug2.png", picture.rotate(50), *labels),
    ]
    folds = gather(copies + samples(tmp_path, range(1, 4)), seed).folds
    assert len(set(folds[:4])) == 1
    assert len(set(folds)) == 4


def test_a_word_in_a_name_does_not_make_a_copy(tmp_path):
    names = ["trap_aug_01.png", "trap_aug_02.png", "trap_august.png", "trap_flipper.png"]
    labelled = [sample(tmp_path, name, *scene(i)) for i, name in enumerate(names)]
    assert sorted(gather(labelled).folds) == [0, 1, 2, 3]


def test_the_only_picture_of_a_class_is_always_learned_from(tmp_path):
    labelled = [*samples(tmp_path, [0]), *samples(tmp_path, range(1, 5), count=1)]
    assert gather(labelled).held_out == [1, 2, 3, 4]
    assert gather(labelled).folds[0] == NEVER_HELD_OUT


def test_the_threshold_parts_right_from_wrong_and_quiets_empty_images(tmp_path):
    labelled = samples(tmp_path, range(3), count=1)
    detections = [found([each.xyxy[0], (0, 0, 2, 2)], [0.9, 0.6], "disc") for each in labelled]
    assert choose_threshold(gather(labelled), detections) == 0.61
    labelled += samples(tmp_path, [8, 9], count=0)
    detections += [Detections.empty(), found([0, 0, 9, 9], 0.95, "disc")]
    assert choose_threshold(gather(labelled), detections) == 0.96
