import numpy as np
import pytest
import tifffile
from PIL import Image, ImageEnhance

from subwindow import Detector
from subwindow.datasets import Dataset
from subwindow.detector.method import Found
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.training.folds import NEVER_HELD_OUT
from subwindow.detector.training.thresholds import choose_thresholds
from subwindow.images import IntensityRangeError
from tests.detector.scenes import SHAPES, draw, sample, samples, scene


def gather(labelled, seed=0, classes=tuple(SHAPES)):
    return TrainingSet.gather(Dataset(classes, labelled), None, seed)


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_a_picture_share_a_fold(tmp_path, seed):
    picture, *labels = scene(0)
    mirrored_boxes = labels[0][:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [192, 0, 192, 0]
    mirrored = ImageEnhance.Brightness(picture.transpose(Image.FLIP_LEFT_RIGHT)).enhance(0.8)
    copies = [
        sample(tmp_path, "cow_jpg.rf.3fa9.png", picture, *labels),
        sample(tmp_path, "cow_jpg.rf.77b0.png", picture.rotate(20), *labels),
        sample(tmp_path, "unrelated name.jpg", mirrored, mirrored_boxes, labels[1]),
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


def test_numbered_pictures_of_rot_are_no_copies(tmp_path):
    labelled = [sample(tmp_path, f"apple_rot{i}.png", *scene(i)) for i in range(12)]
    assert np.bincount(gather(labelled).folds).tolist() == [3] * 4
    labelled += samples(tmp_path, range(20, 24))
    assert np.bincount(gather(labelled).folds).tolist() == [4] * 4


def test_the_frames_of_a_fixed_camera_are_no_copies(tmp_path):
    def frame(i):
        picture, box = scene(0, count=0)[0], (10 + 14 * i, 70, 14 + 14 * i, 74)
        draw(picture, box, "grey")
        return sample(tmp_path, f"{i}.png", picture, [box], "disc")

    assert np.bincount(gather([*map(frame, range(12))]).folds).tolist() == [3] * 4


def test_each_class_is_counted_from_where_its_totals_agree(tmp_path):
    data = gather(samples(tmp_path, range(3), count=2))
    confidence, label = np.array([0.9, 0.7, 0.2, 0.1]), np.array([0, 0, 1, 1])
    found = [Found(each.xyxy[label], confidence, label) for each in data.samples]
    assert choose_thresholds(data, found, data).tolist() == [0.71, 0.2]


def test_a_class_that_cannot_be_held_out_follows_the_others(tmp_path):
    data = gather([*samples(tmp_path, [0]), *samples(tmp_path, range(1, 5), count=1)])
    found = [Found(data.samples[i].xyxy, np.array([0.3]), np.array([0])) for i in data.checked]
    assert choose_thresholds(data, found, data).tolist() == [0.3, 0.3]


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
    data = gather(deep_samples(tmp_path, frames))
    assert data.intensity_range == pytest.approx((1000, 3200), abs=10)
    assert len(data.samples) == len(data.image_hashes()) == 3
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
