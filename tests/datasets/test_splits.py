"""The splits that are chosen by default are disjoint, and what their lists lack is named."""

import pytest

from subwindow import read_dataset
from tests.datasets.test_reading import ROW, names, rows
from tests.labelling import photo, write


def yolo(folder, *stems):
    for stem in stems:
        photo(folder / "images" / f"{stem}.jpg")
        write(folder / "labels" / f"{stem}.txt", ROW)


def image_sets(**lists):
    return {f"ImageSets/Main/{name}.txt": "\n".join(stems.split()) for name, stems in lists.items()}


def config(**fields):
    return {"data.yaml": "".join(f"{key}: {value}\n" for key, value in fields.items()) + "nc: 1"}


def track(subset, label):
    box = '<box frame="0" xtl="1" ytl="1" xbr="9" ybr="9"/>'
    return f'<track label="{label}" subset="{subset}">{box}</track>'


@pytest.mark.parametrize(
    "files",
    [
        image_sets(train="a", val="b", trainval="a b"),
        image_sets(trainval="a", test="a b"),
        image_sets(train="x/a", val="y/b"),
        image_sets(test="b"),
        config(train="images/x", validation="images/y"),
        config(train="images/x", val="images"),
        config(train="[images/x/a.jpg]", val="images/y", test="null"),
        {"data.yaml": "val: images/y\nnames: [cat]"},
        {"train.txt": "data/images/x/a.jpg", "test.txt": "data/images/y/b.jpg"},
    ],
)
def test_listed_splits_are_disjoint(tmp_path, files):
    yolo(tmp_path, "x/a", "y/b")
    for name, content in files.items():
        write(tmp_path / name, content)
    assert (names(tmp_path), names(tmp_path, held_out=True)) == (["a"], ["b"])


def test_an_image_in_two_files_is_for_training(tmp_path):
    for stem in "ab":
        photo(tmp_path / f"{stem}.jpg")
    write(tmp_path / "train.csv", rows("a.jpg"))
    write(tmp_path / "test.csv", rows("a.jpg", "b.jpg"))
    dataset = read_dataset(tmp_path, held_out=True)
    assert [each.path.stem for each in dataset.samples + list(dataset.skipped)] == ["b", "a"]
    assert names(tmp_path, split="test") == ["a", "b"]


def test_a_link_to_a_training_image_is_not_held_out(tmp_path):
    yolo(tmp_path, "train/a", "val/b")
    (tmp_path / "images/val/c.jpg").symlink_to(tmp_path / "images/train/a.jpg")
    write(tmp_path / "labels/val/c.txt", ROW)
    assert names(tmp_path, held_out=True) == ["b"]


def test_a_validation_split_that_is_the_training_split_is_refused(tmp_path):
    yolo(tmp_path, "a")
    path = write(tmp_path / "data.yaml", "train: images\nval: images\nnames: [cat]")
    with pytest.raises(ValueError, match="in its train split too"):
        names(path, held_out=True)
    assert names(path) == names(path, split="val") == ["a"]


def test_what_a_yaml_lists_in_vain_is_named(tmp_path):
    yolo(tmp_path, "day/a")
    write(tmp_path / "labels/day/orphan.txt", ROW)
    write(tmp_path / "more.txt", "./images/day/a.jpg\n./images/day/gone.jpg")
    text = "train: [images/day, images/night, more.txt]\nval: images/valid\nnames: [cat]"
    dataset = read_dataset(write(tmp_path / "data.yaml", text))
    assert len(dataset.samples) == 1
    assert [path.name for path, _ in dataset.skipped] == ["orphan.txt", "night", "gone.jpg"]
    with pytest.raises(ValueError, match="lists images/valid, which is absent"):
        names(tmp_path, held_out=True)


def test_what_image_sets_lack_or_leave_out_is_said(tmp_path, caplog):
    yolo(tmp_path, "a", "b", "c")
    for name, content in image_sets(train="a gone", val="b").items():
        write(tmp_path / name, content)
    assert names(tmp_path) == ["a"]
    assert "train.txt lists gone" in caplog.text
    assert "Images in no split, passed over: 1" in caplog.text


@pytest.mark.parametrize(
    ("name", "path"),
    [("cfg/pets.yaml", "datasets/pets"), ("pets.yaml", "pets"), ("datasets/a.yaml", "C:/old/pets")],
)
def test_a_yamls_path_is_found_as_ultralytics_finds_it(tmp_path, monkeypatch, name, path):
    monkeypatch.chdir(tmp_path)
    yolo(tmp_path / "datasets/pets", "train/a")
    yolo(tmp_path / "datasets/cars", "train/c")
    text = "path: {}\ntrain: images/train\nnames: [cat]"
    assert names(write(tmp_path / name, text.format(path))) == ["a"]
    with pytest.raises(ValueError, match="lists images/train, which is absent"):
        names(write(tmp_path / name, text.format("gone")))


def test_a_cvat_video_project_keeps_its_subsets_apart(tmp_path):
    for subset in ("Train", "Holdout"):
        photo(tmp_path / "images" / subset / "frame_000000.PNG")
    tracks = track("Train", "cat") + track("Holdout", "dog")
    write(tmp_path / "project.xml", f"<annotations>{tracks}</annotations>")
    assert read_dataset(tmp_path).classes == ("cat",)
    assert read_dataset(tmp_path, split="holdout").classes == ("dog",)
