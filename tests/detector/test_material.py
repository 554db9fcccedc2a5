import numpy as np
import pytest
import tifffile
from PIL import Image, ImageEnhance

from subwindow import Detector
from subwindow.boxes import Detections
from subwindow.datasets import Dataset
from subwindow.detector.material import NEVER_HELD_OUT, Material
from subwindow.detector.verdict import choose_threshold
from subwindow.images import IntensityRangeError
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


def deep_samples(folder, frames, box=(20, 20, 26, 26)):
    labelled = []
    for number, frame in enumerate(frames):
        blank = sample(folder, f"{number}.tif", Image.new("L", (120, 100)), [box], "disc")
        tifffile.imwrite(blank.path, np.uint16(frame))
        labelled.append(blank)
    return labelled


def ramp(spot):
    """An uneven background of 1000 to 1500, with one small object."""
    frame = np.tile(np.linspace(1000, 1500, 120), (100, 1))
    frame[20:26, 20:26] = spot
    return frame


def test_the_range_covers_small_objects_but_no_hot_pixel_or_odd_image(tmp_path, caplog):
    frames = [ramp(3000), ramp(3200), ramp(2800), 16 * ramp(3000)]
    frames[0][22, 22] = frames[1][70, 70] = 65535
    material = gather(deep_samples(tmp_path, frames))
    assert material.intensity_range == pytest.approx((1000, 3200), abs=10)
    assert len(material.samples) == len(material.image_hashes) == 3
    assert "3.tif has values from" in caplog.text


def test_a_dim_channel_gets_a_range_of_its_own(tmp_path):
    frames = [np.dstack([20 * ramp(spot), ramp(spot) / 10]) for spot in (2900, 3000)]
    assert gather(deep_samples(tmp_path, frames)).read(1)[23, 23].tolist() == [255] * 3


def test_when_no_image_can_be_read_the_reason_is_the_error(tmp_path):
    with pytest.raises(ValueError, match="--channels max"):
        gather(deep_samples(tmp_path, [[ramp(3000)] * 5] * 2))


def test_a_model_remembers_its_channels_and_range(tmp_path, hasty):
    stacks = [[ramp(1200)] * 4 + [ramp(spot)] for spot in (2900, 3000)]
    labelled = deep_samples(tmp_path, stacks, box=(10, 10, 36, 36))
    Detector.train(Dataset(("disc",), labelled), features="sift", channels="max").save(
        tmp_path / "m"
    )
    detector = Detector.load(tmp_path / "m")
    assert detector.read(labelled[1].path)[23, 23].tolist() == [255] * 3
    with pytest.raises(IntensityRangeError):
        detector.detect(16 * ramp(3000))
