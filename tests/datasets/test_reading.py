"""Whole datasets: their layouts, splits, and images that are missing, odd or unlabelled."""

import shutil
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from subwindow import read_dataset
from subwindow.report.pictures import save_picture
from tests.labelling import contents, photo, voc, voc_object, write

ROW = "0 0.2 0.3 0.2 0.4"
HEADER = "filename,class,xmin,ymin,xmax,ymax\n"


def names(path, **options):
    return [sample.path.stem for sample in read_dataset(path, **options).samples]


def labelled(folder, *stems):
    for stem in stems:
        photo(folder / "JPEGImages" / f"{stem}.jpg")
        write(folder / "Annotations" / f"{stem}.xml", voc(voc_object()))


def test_voc_image_sets(tmp_path):
    labelled(tmp_path, "a", "b", "c d")
    lists = {"train": "a", "trainval": "a\r\nb\r\n", "test": "c d", "cat_train": "a -1"}
    for split, text in lists.items():
        write(tmp_path / "ImageSets" / "Main" / f"{split}.txt", text)
    photo(tmp_path / "SegmentationClass" / "a.png")
    assert names(tmp_path) == ["a", "b"]
    assert names(tmp_path, held_out=True) == ["c d"]
    assert names(tmp_path, split="train") == ["a"]
    assert names(tmp_path, split="all") == names(tmp_path / "Annotations") == ["a", "b", "c d"]
    with pytest.raises(
        ValueError, match=r"no split 'dev'; --split takes test, train, trainval, all"
    ):
        names(tmp_path, split="dev")


@pytest.mark.parametrize("entry", ["../{}/images", "{}/images", "C:\\old\\pets\\{}\\images"])
@pytest.mark.parametrize("target", [".", "data.yaml"])
def test_roboflow_yolo(tmp_path, entry, target):
    for split, row in (("train", ROW), ("valid", "2 .5 .5 .1 .1")):
        photo(tmp_path / split / "images" / "a_jpg.rf.1f.jpg")
        write(tmp_path / split / "labels" / "a_jpg.rf.1f.txt", row)
    write(tmp_path / "README.roboflow.txt", "Pets - v1")
    splits = {"train": "train", "val": "valid", "test": "test"}
    paths = "".join(f"{key}: {entry.format(folder)}\n" for key, folder in splits.items())
    write(tmp_path / "data.yaml", paths + "nc: 3\nnames: [no, unused, 007]")
    assert read_dataset(tmp_path / target).classes == ("no",)
    assert read_dataset(tmp_path / target, held_out=True).classes == ("007",)
    assert read_dataset(tmp_path / target, split="all").classes == ("no", "007")


def test_yaml_with_lists_of_images_elsewhere(tmp_path):
    for stem in "ab":
        photo(tmp_path / "pets" / "images" / f"{stem}.jpg")
        write(tmp_path / "pets" / "labels" / f"{stem}.txt", f"{ROW} .2 .2 2 .3 .3 2")
        write(tmp_path / "pets" / f"{stem}.list", f"./images/{stem}.jpg\n")
    text = "path: ../pets\ntrain: [a.list]\nval: b.list\nkpt_shape: [2, 3]\nnames:\n  0: cat"
    config = write(tmp_path / "configs" / "pets.yaml", text)
    assert contents(read_dataset(config)) == {"a.jpg": [("cat", 20, 10, 60, 50)]}
    assert names(config, split="val") == ["b"]


def test_yolo_without_names_numbers_its_classes(tmp_path):
    photo(tmp_path / "a.jpg")
    write(tmp_path / "a.txt", "10 .5 .5 .1 .1\n2 .5 .5 .1 .1")
    assert read_dataset(tmp_path).classes == ("2", "10")


def test_one_split_of_a_yolo_dataset_keeps_its_names(tmp_path):
    photo(tmp_path / "test" / "images" / "a.jpg")
    write(tmp_path / "test" / "labels" / "a.txt", ROW)
    write(tmp_path / "data.yaml", "test: ../test/images\nnames: [cat]")
    assert read_dataset(tmp_path / "test").classes == ("cat",)


def test_splits_by_the_names_of_files(tmp_path):
    for split in ("train", "val"):
        photo(tmp_path / f"{split}2017" / "1.jpg")
        write(tmp_path / "annotations" / f"boxes_{split}2017.csv", f"{HEADER}1.jpg,{split},1,1,9,9")
    for held_out, split in ((False, "train"), (True, "val")):
        [sample] = read_dataset(tmp_path, held_out=held_out).samples
        assert (sample.path.parent.name, sample.label[0]) == (f"{split}2017", split)
    [sample] = read_dataset(tmp_path / "annotations" / "boxes_val2017.csv").samples
    assert sample.path.parent.name == "val2017"


def test_one_file_for_the_folders_of_all_splits(tmp_path):
    photo(tmp_path / "train" / "a.jpg")
    photo(tmp_path / "test" / "b.jpg")
    write(tmp_path / "boxes.csv", f"{HEADER}a.jpg,cat,1,1,9,9\nb.jpg,cat,1,1,9,9")
    assert (names(tmp_path), names(tmp_path, held_out=True)) == (["a"], ["b"])


@pytest.mark.parametrize("folder", ["images", "train"])
@pytest.mark.parametrize("target", [".", "train.csv"])
def test_a_column_of_splits(tmp_path, folder, target):
    rows = {"a": "Training", "b": "", "c": "valid", "d": "TEST"}
    for stem in rows:
        photo(tmp_path / folder / f"{stem}.jpg")
    text = "".join(f"{split},{stem}.jpg,cat,1,1,9,9\n" for stem, split in rows.items())
    write(tmp_path / "train.csv", f"Split,{HEADER}{text}")
    path = tmp_path / target
    assert names(path) == names(path, unlabelled="empty") == ["a", "b"]
    assert (names(path, split="val"), names(path, held_out=True)) == (["c"], ["d"])
    assert names(path, split="all") == list(rows)


def test_unclear_splits_are_refused(tmp_path):
    for stem in "ab":
        photo(tmp_path / f"{stem}.jpg")
    table = f"split,{HEADER}{{}},a.jpg,cat,1,1,9,9\ntest,{{}}.jpg,cat,1,1,9,9"
    with pytest.raises(ValueError, match=r"line 3: a.jpg is in both the train and the test split"):
        names(write(tmp_path / "boxes.csv", table.format("train", "a")))
    with pytest.raises(ValueError, match="no train split; choose with --split fit, test, all"):
        names(write(tmp_path / "boxes.csv", table.format("fit", "b")))


@pytest.mark.parametrize("one_file", [False, True])
def test_images_outside_a_lone_test_folder_are_for_training(tmp_path, one_file):
    labelled(tmp_path, "a")
    labelled(tmp_path / "test", "b")
    if one_file:
        for path in list(tmp_path.rglob("*.xml")):
            path.unlink()
        write(tmp_path / "labels" / "boxes.csv", f"{HEADER}a.jpg,cat,1,1,9,9\nb.jpg,cat,1,1,9,9")
    assert (names(tmp_path), names(tmp_path, held_out=True)) == (["a"], ["b"])


def test_a_yaml_that_names_a_whole_disk_is_refused(tmp_path, monkeypatch):
    # Were the refusal lost, this would fail before anything is listed.
    monkeypatch.setattr("subwindow.datasets.yolo_config.walk", lambda folder: pytest.fail("listed"))
    disk = tmp_path / "disk"
    disk.mkdir()
    resolve = Path.resolve
    monkeypatch.setattr(Path, "resolve", lambda p: Path(p.anchor) if p == disk else resolve(p))
    with pytest.raises(ValueError, match=r"data\.yaml: 'disk' is a whole disk"):
        names(write(tmp_path / "data.yaml", "train: disk\nnames: [cat]"))


def test_a_cvat_projects_subsets_hold_for_images_elsewhere(tmp_path):
    images = '<image name="a.jpg" subset="default"/><image name="b.jpg" subset="Test"/>'
    path = write(tmp_path / "export" / "annotations.xml", f"<annotations>{images}</annotations>")
    photos = photo(tmp_path / "photos" / "a.jpg").parent
    photo(photos / "b.jpg")
    assert names(path, images=photos) == ["a"]
    assert names(path.parent, images=photos, held_out=True) == ["b"]


def test_a_cvat_project_names_each_images_subset(tmp_path):
    box = '<box label="{0}" xtl="1" ytl="1" xbr="9" ybr="9"/>'
    images = [
        f'<image name="a.jpg" subset="{{0}}">{box}</image>'.format(s) for s in ("Train", "Test")
    ]
    write(tmp_path / "annotations.xml", f"<annotations>{''.join(images)}</annotations>")
    for subset in ("Train", "Test"):
        photo(tmp_path / "images" / subset / "a.jpg")
    assert read_dataset(tmp_path).classes == ("Train",)
    assert read_dataset(tmp_path, held_out=True).classes == ("Test",)


def test_a_label_never_takes_its_namesake_from_another_folder(tmp_path, caplog):
    labelled(tmp_path / "train", "a", "b")
    labelled(tmp_path / "test", "a")
    (tmp_path / "train" / "JPEGImages" / "a.jpg").unlink()
    assert names(tmp_path) == ["b"]
    assert names(tmp_path, split="all") == ["a", "b"]
    assert "a.xml: found no image" in caplog.text


@pytest.mark.parametrize(
    ("label", "content"),
    [
        ("labels/foxes/2.txt", ROW),
        ("images/foxes/2.txt", ROW),
        ("boxes.csv", f"{HEADER}D:/survey/foxes/2.jpg,cat,1,1,9,9"),
    ],
)
def test_a_lone_label_keeps_to_the_folder_that_it_names(tmp_path, label, content):
    photo(tmp_path / "images/foxes/1.jpg")
    photo(tmp_path / "images/background/2.jpg")
    write(tmp_path / label, content)
    with pytest.raises(ValueError, match="none of the images"):
        names(tmp_path, unlabelled="empty")


def test_the_number_of_an_upload_folder_is_not_a_folder_of_the_users(tmp_path):
    photo(tmp_path / "2/a.jpg"), photo(tmp_path / "3/b.jpg")
    write(tmp_path / "x.csv", f"{HEADER}/data/upload/3/0a1b2c3d-a.jpg,cat,1,1,9,9")
    assert names(tmp_path) == ["a"]


def test_a_label_that_only_its_name_places_is_counted(tmp_path, caplog):
    photo(tmp_path / "may/1.jpg")
    write(tmp_path / "export/1.txt", ROW)
    assert names(tmp_path) == ["1"]
    assert not caplog.messages
    photo(tmp_path / "june/2.jpg")
    write(tmp_path / "export/2.txt", ROW)
    assert sorted(names(tmp_path)) == ["1", "2"]
    assert "matched by name alone, to an image in another folder: 2" in caplog.text


def test_a_stale_filename_does_not_steal_an_image(tmp_path):
    labelled(tmp_path, "b")
    write(tmp_path / "Annotations" / "a.xml", voc(voc_object("dog"), filename="b.jpg"))
    assert read_dataset(tmp_path).classes == ("cat",)


@pytest.mark.parametrize("with_images", [True, False])
def test_cvat_zip(tmp_path, with_images):
    write(tmp_path / "x" / "obj.names", "cat\n")
    write(tmp_path / "x" / "train.txt", "data/obj_train_data/a.jpg\n")
    write(tmp_path / "x" / "obj_train_data" / "a.txt", ROW)
    photo(tmp_path / ("x/obj_train_data" if with_images else "photos") / "a.jpg")
    archive = shutil.make_archive(tmp_path / "task", "zip", tmp_path / "x")
    dataset = read_dataset(archive, images=None if with_images else tmp_path / "photos")
    assert contents(dataset) == {"a.jpg": [("cat", 20, 10, 60, 50)]}
    assert dataset.samples[0].path.is_file()


def test_images_elsewhere_must_have_unique_names(tmp_path):
    labels = write(tmp_path / "export" / "0a1b2c3d-кот 1.txt", ROW).parent
    with pytest.raises(ValueError, match="name their folder with --images"):
        names(labels)
    photo(tmp_path / "photos" / "may" / "кот 1.JPG")
    assert names(labels, images=tmp_path / "photos") == ["кот 1"]
    photo(tmp_path / "photos" / "june" / "кот 1.JPG")
    with pytest.raises(ValueError, match=r"may mean .*june.* or .*may"):
        names(labels, images=tmp_path / "photos")


def test_two_files_for_one_image_are_refused(tmp_path):
    photo(tmp_path / "a.jpg")
    for name in ("old.csv", "new.csv"):
        write(tmp_path / name, f"{HEADER}a.jpg,cat,1,1,9,9")
    with pytest.raises(ValueError, match=r"labelled twice, in .*new\.csv and .*old\.csv"):
        names(tmp_path)
    assert names(tmp_path / "new.csv") == ["a"]


def test_a_mostly_unlabelled_folder_is_a_question(tmp_path, caplog):
    labelled(tmp_path, "a")
    photo(tmp_path / "JPEGImages" / "b.jpg")
    assert [path.name for path in read_dataset(tmp_path).unlabelled] == ["b.jpg"]
    assert "Left out 1 of the 2 images" in caplog.text
    photo(tmp_path / "JPEGImages" / "c.jpg")
    with pytest.raises(ValueError, match=r"2 of the 3 images .* unlabelled .* truly empty .*\?"):
        names(tmp_path)
    assert names(tmp_path, unlabelled="skip") == ["a"]
    assert [len(each.xyxy) for each in read_dataset(tmp_path, unlabelled="empty").samples] == [
        1,
        0,
        0,
    ]


def test_boxes_are_upright_and_a_sideways_annotation_is_named(tmp_path, caplog):
    for stem, size in (("upright", (100, 200)), ("sideways", (200, 100))):
        photo(tmp_path / f"{stem}.jpg", (200, 100), orientation=6)
        write(tmp_path / f"{stem}.xml", voc(voc_object(corners=(1, 101, 50, 200)), size=size))
    assert contents(read_dataset(tmp_path)) == {"upright.jpg": [("cat", 0, 100, 50, 200)]}
    assert "sideways.xml is for a 200×100 image" in caplog.text


def test_junk_is_ignored_and_a_damaged_image_is_named(tmp_path, caplog):
    labelled(tmp_path, "a", "b")
    for name in ("JPEGImages/b.jpg", ".DS_Store", "JPEGImages/._a.jpg", "Annotations/._a.xml"):
        write(tmp_path / name, "\0junk")
    assert names(tmp_path) == ["a"]
    [message] = caplog.messages
    assert "b.jpg is not a readable" in message


@pytest.mark.parametrize(
    ("name", "mebibytes"),
    [("a.xml", 128), ("a.json", 512), ("a.txt", 128), ("a.csv", 128), ("a.yaml", 1)],
)
def test_an_annotation_over_its_limit_is_refused(tmp_path, name, mebibytes):
    photo(tmp_path / "a.jpg")
    with (tmp_path / name).open("wb") as file:
        file.truncate(mebibytes * 2**20 + 1)
    with pytest.raises(ValueError, match=f"over the limit of {mebibytes} MiB"):
        names(tmp_path)


def test_a_damaged_or_explosive_archive_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not a readable ZIP"):
        names(write(tmp_path / "a.zip", "PK"))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.xml", "")
        archive.getinfo("a.xml").file_size = 2**30
    with pytest.raises(ValueError, match="would unpack to 1,024 MiB"):
        names(tmp_path / "a.zip")


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_names_in_an_archive_without_the_utf8_flag(tmp_path, encoding):
    name, path = "café".encode(encoding), tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"images\\{'X' * len(name)}.jpg", photo(tmp_path / "a.jpg").read_bytes())
        archive.writestr("boxes.csv", f"{HEADER}café.jpg,cat,1,1,9,9")
    path.write_bytes(path.read_bytes().replace(b"X" * len(name) + b".jpg", name + b".jpg"))
    assert names(path) == ["café"]


def rows(*images):
    return HEADER + "".join(f"{image},cat,1,1,9,9\n" for image in images)


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        ("images/fox/1 images/none/2", {"labels/fox/1.txt": ROW, "labels/fox/2.txt": ROW}),
        ("images/cat/1 images/none/2", {"labels/cat/1.txt": ROW, "labels/fox/2.txt": ROW}),
        ("1 none/2", {"1.txt": ROW, "2.txt": ROW}),
        ("1 2", {"1.txt": ROW, "20240101-2.txt": ROW}),
        ("1 2", {"1.xml": voc(voc_object()), "3.xml": voc(voc_object(), filename="2.jpg")}),
        ("fox/1 none/2", {"boxes.csv": rows("fox/1.jpg", "fox/2.jpg")}),
        ("cat/1 none/2", {"boxes.csv": rows("cat/1.jpg", "fox/2.jpg")}),
        ("fox/1 none/2", {"fox/boxes.csv": rows("1.jpg", "2.jpg")}),
        ("1 none/1 none/2", {"boxes.csv": rows("1.jpg", "2.jpg")}),
        ("val/1 train/2", {"annotations/val.csv": rows("1.jpg", "2.jpg")}),
    ],
)
def test_the_label_of_a_deleted_image_moves_nowhere(tmp_path, images, labels):
    first, *_ = [photo(tmp_path / f"{image}.jpg") for image in images.split()]
    for name, content in labels.items():
        write(tmp_path / name, content)
    dataset = read_dataset(tmp_path, split="all", unlabelled="skip")
    assert [sample.path for sample in dataset.samples] == [first]
    assert ["found no image" in reason for _, reason in dataset.skipped] == [True]


def test_links_and_drawn_pictures_add_nothing(tmp_path):
    image = photo(tmp_path / "photos" / "a.jpg")
    (tmp_path / "photos" / "b.jpg").symlink_to(image)
    (tmp_path / "photos" / "c.jpg").hardlink_to(image)
    (tmp_path / "a.jpg").symlink_to(image)
    save_picture(Image.new("RGB", (200, 100)), tmp_path / "boxed" / "a.jpg")
    write(tmp_path / "labels" / "boxes.csv", rows("a.jpg", "b.jpg"))
    [sample] = read_dataset(tmp_path, unlabelled="empty").samples
    assert (sample.path, len(sample.xyxy)) == (image, 1)


def test_an_image_labelled_in_another_format_is_no_negative(tmp_path, caplog):
    labelled(tmp_path, "a")
    write(photo(tmp_path / "b.jpg").with_suffix(".txt"), ROW)
    assert names(tmp_path, unlabelled="empty") == ["a"]
    assert "b.jpg is labelled only in" in caplog.text


def test_many_faults_of_a_kind_are_counted(tmp_path, caplog):
    photo(tmp_path / "a.jpg")
    dataset = read_dataset(write(tmp_path / "boxes.csv", rows("a.jpg", *range(25))))
    assert (len(dataset.skipped), len(caplog.messages)) == (25, 21)
    assert caplog.messages[-1] == "Left out 5 more annotations that have no image"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("boxes.csv", f"split,{HEADER}train,a.jpg,cat,1,1,9,9\ntest,b.jpg,cat,1,1,9,9"),
        (
            "x.xml",
            '<annotations><image name="a" subset="Train"/>'
            '<image name="b" subset="Test"/></annotations>',
        ),
        ("x.json", [{"image": "a.jpg", "annotation_id": 1}]),
    ],
)
def test_an_annotation_file_is_read_once(tmp_path, monkeypatch, name, content):
    for stem in "ab":
        photo(tmp_path / f"{stem}.jpg")
    path, opened, read_bytes = write(tmp_path / name, content), [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: opened.append(path) or read_bytes(path))
    assert len(names(tmp_path, held_out=True)) == 1
    assert opened == [path]


def test_real_datasets(data):
    assert len(names(data / "raccoon")) == 150
    assert len(names(data / "bccd", held_out=True)) == 72
    assert read_dataset(data / "bccd").classes == ("Platelets", "RBC", "WBC")
    assert read_dataset(data / "coco128").classes[:2] == ("person", "bicycle")


def test_a_label_file_of_an_unknown_format_makes_no_negative(tmp_path, caplog):
    labelled(tmp_path, "a", "b")
    write(tmp_path / "Annotations" / "b.xml", "<doc><outputs/></doc>")
    photo(tmp_path / "JPEGImages" / "c.jpg")
    assert names(tmp_path, unlabelled="empty") == ["a", "c"]
    assert "b.xml, of an unknown format" in caplog.text


def test_a_row_without_a_box_is_not_silently_a_negative(tmp_path, caplog):
    photo(tmp_path / "a.jpg"), photo(tmp_path / "b.jpg")
    write(tmp_path / "x.csv", f"{HEADER}a.jpg,cat,1,1,9,9\nb.jpg,dog,,,,")
    assert names(tmp_path) == ["a", "b"]
    assert "Rows with no box but the class dog, taken for background: 1" in caplog.text


@pytest.mark.parametrize("column", ["Rotation (deg)", "angle_in_radians", "rot"])
def test_an_angle_is_known_with_its_unit(tmp_path, column):
    photo(tmp_path / "a.jpg")
    write(tmp_path / "x.csv", f"{HEADER.strip()},{column}\na.jpg,cat,1,1,9,9,1.5")
    with pytest.raises(ValueError, match="the box has an angle"):
        names(tmp_path)


def test_videos_among_labelled_images_are_counted(tmp_path, caplog):
    photo(tmp_path / "a.jpg")
    write(tmp_path / "a.txt", "0 .5 .5 .2 .2")
    for name in "b.MP4", "c.mp4", "d.cr2":
        write(tmp_path / name, "x")
    assert len(read_dataset(tmp_path).samples) == 1
    assert caplog.messages == ["passed over: 2 .mp4, 1 .cr2"]


def test_keypoints_without_visibilities_are_not_taken_for_a_polygon(tmp_path):
    photo(tmp_path / "a.jpg")
    write(tmp_path / "a.txt", "0 .7 .7 .2 .2 .65 .7 .75 .7")
    with pytest.raises(ValueError, match="give kpt_shape"):
        read_dataset(tmp_path)
    write(tmp_path / "a.txt", "0 .6 .6 .8 .6 .8 .8 .6 .8")
    assert read_dataset(tmp_path).samples[0].xyxy.round().tolist() == [[120, 60, 160, 80]]
