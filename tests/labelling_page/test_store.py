"""What the page shows, what it saves, and what training then reads."""

import json
import threading
from pathlib import Path

import pytest

from subwindow.datasets import read_dataset
from subwindow.labelling.labels import Labels
from subwindow.labelling.pictures import Pictures
from subwindow.labelling.store import Store
from subwindow.labelling.training import Training
from tests.labelling import contents, photo, voc, voc_object, write
from tests.labelling_page.fakes import PLACES, box, eventually

CAT = ("cat", 20, 10, 60, 50)
POLYGON = {"label": "cat", "points": [[20, 10], [60, 10], [40, 50]], "shape_type": "polygon"}


def coco(*names):
    return {
        "images": [{"id": name, "file_name": name} for name in names],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"image_id": n, "category_id": 1, "bbox": [20, 10, 40, 40]} for n in names],
    }


FORMATS = {
    "voc": {"a.xml": voc(voc_object()), "b.xml": voc(voc_object())},
    "coco": {"annotations.json": coco("a.jpg", "b.jpg")},
    "yolo": {"classes.txt": "cat", "a.txt": "0 .2 .3 .2 .4", "b.txt": "0 .2 .3 .2 .4"},
    "csv": {"boxes.csv": "file;class;x0;y0;x1;y1\na.jpg;cat;20;10;60;50\nb.jpg;cat;20;10;60;50"},
    "labelme": {"a.json": {"shapes": [POLYGON]}, "b.json": {"shapes": [POLYGON]}},
}


def opened(folder):
    return Store(Pictures(folder))


def shown(store):
    """The labels that the page shows without a remark, of the pictures that have any."""
    answers = {path: store.labels_and_remark(n) for n, path in enumerate(store.pictures.paths)}
    return {
        path: (labels.boxes, labels.complete)
        for path, (labels, remark) in answers.items()
        if not remark and (labels.boxes or labels.complete)
    }


def trained_on(folder):
    samples = read_dataset(folder).samples
    return {each.path: (Labels.of(each, ()).boxes, each.complete) for each in samples}


def test_an_edit_is_a_labelme_file_and_is_complete_only_when_told(folder):
    store = opened(folder)
    store.change(0, {"add": [box()], "dismiss": [PLACES[1]]})
    store.change(1, {"add": [box("dog")], "complete": True})
    store.change(2, {"complete": True})
    saved = json.loads((folder / "subwindow-labels" / "a.json").read_text())
    assert (saved["imagePath"], saved["imageData"], saved["imageWidth"]) == ("../a.jpg", None, 200)
    assert [(s["label"], s["shape_type"], s["points"]) for s in saved["shapes"]] == [
        ("cat", "rectangle", [[10, 10], [40, 40]])
    ]
    assert [complete for _, complete in trained_on(folder).values()] == [False, True, True]
    assert trained_on(folder) == shown(store) == shown(opened(folder))
    assert opened(folder).labels(0).dismissed == (PLACES[1],)


@pytest.mark.parametrize("unlabelled", [None, "skip", "empty"])
def test_a_picture_that_is_emptied_but_not_complete_is_never_a_negative(folder, unlabelled):
    write(folder / "a.xml", voc(voc_object()))
    store = opened(folder)
    store.change(0, {"remove": [box("cat", CAT[1:])], "complete": False})
    store.change(1, {"add": [box()]})
    assert "a.jpg" not in contents(read_dataset(folder, unlabelled=unlabelled))


@pytest.mark.parametrize("files", FORMATS.values(), ids=FORMATS)
def test_labels_of_any_format_are_shown_and_never_written(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    store = opened(folder)
    assert shown(store) == trained_on(folder)
    assert store.classes() == {"cat": 2}
    store.change(0, {"remove": [store.labels(0).boxes[0]._asdict()], "add": [box("dog")]})
    store.change(2, {"add": [box()]})
    dog, cat = ("dog", *PLACES[0]), ("cat", *PLACES[0])
    assert contents(read_dataset(folder)) == {"a.jpg": [dog], "b.jpg": [CAT], "c.jpg": [cat]}
    store.rename_class("cat", "lynx")
    assert store.classes() == opened(folder).classes() == {"lynx": 2, "dog": 1}
    assert shown(store) == shown(opened(folder)) == trained_on(folder)
    assert before == {path: path.read_bytes() for path in before}


def test_ignored_boxes_stay_ignored(folder):
    document = coco("a.jpg")
    document["annotations"][0]["iscrowd"] = 1
    write(folder / "annotations.json", document)
    opened(folder).change(0, {"add": [box()]})
    [sample] = read_dataset(folder).samples
    assert sample.ignored.tolist() == sample.crowd.tolist() == [True, False]


@pytest.mark.parametrize("layout", ["lists", "files", "yaml"])
def test_an_edit_stays_in_its_split_and_a_new_picture_joins_training(tmp_path, layout):
    if layout == "yaml":
        names = ["images/train/a.jpg", "images/val/b.jpg", "new/c.jpg"]
        write(tmp_path / "data.yaml", "train: images/train\nval: images/val\nnames: [cat]")
        for name in ("train/a", "val/b"):
            write(tmp_path / "labels" / f"{name}.txt", "0 .2 .3 .2 .4")
    else:
        names = ["JPEGImages/a.jpg", "JPEGImages/b.jpg", "JPEGImages/c.jpg"]
        for split, name in (("train", "a"), ("val", "b")):
            if layout == "files":
                write(tmp_path / f"{split}.json", coco(f"{name}.jpg"))
            else:
                write(tmp_path / "ImageSets" / "Main" / f"{split}.txt", name)
                write(tmp_path / "Annotations" / f"{name}.xml", voc(voc_object()))
    for name in names:
        photo(tmp_path / name)
    store = opened(tmp_path)
    assert "val split" in store.labels_and_remark(1)[1]
    for number in range(3):
        store.change(number, {"add": [box("dog")]})
    dog = ("dog", *PLACES[0])
    assert contents(read_dataset(tmp_path)) == {"a.jpg": [CAT, dog], "c.jpg": [dog]}
    assert contents(read_dataset(tmp_path, held_out=True)) == {"b.jpg": [CAT, dog]}
    assert shown(opened(tmp_path)) == trained_on(tmp_path)


@pytest.mark.parametrize("way", ["links", "an absolute path", "a detour"])
def test_labels_and_splits_hold_however_a_picture_is_reached(tmp_path, monkeypatch, way):
    monkeypatch.chdir(tmp_path)
    folder = Path("set")
    root = {"links": ".", "an absolute path": folder.absolute(), "a detour": "../set"}[way]
    write(folder / "data.yaml", f"path: {root}\ntrain: images/train\nval: images/val\nnames: [cat]")
    for name in ("train/a", "val/b"):
        write(folder / "labels" / f"{name}.txt", "0 .2 .3 .2 .4")
        image = photo(folder / "images" / f"{name}.jpg")
        if way == "links":
            image.symlink_to(image.rename(folder / image.name).absolute())
    store = opened(folder)
    assert store.classes() == {"cat": 2}
    assert [store.is_held_out(number) for number in range(2)] == [False, True]
    for number in range(2):
        store.change(number, {"add": [box("dog")]})
    for held_out, name in ((False, "a.jpg"), (True, "b.jpg")):
        [sample] = read_dataset(folder, held_out=held_out).samples
        assert (sample.path.name, sample.label.tolist()) == (name, ["cat", "dog"])


def test_labels_that_a_renamed_picture_left_behind_are_named(folder):
    for number in range(2):
        opened(folder).change(number, {"add": [box()]})
    assert not read_dataset(folder).skipped
    (folder / "a.jpg").rename(folder / "z.jpg")
    assert [each.path.name for each in read_dataset(folder).skipped] == ["a.json"]


def test_labels_of_a_picture_that_was_cropped_since_are_kept(folder):
    opened(folder).change(0, {"add": [box()]})
    earlier = (folder / "subwindow-labels" / "a.json").read_bytes()
    photo(folder / "a.jpg", (100, 100))
    opened(folder).change(0, {"complete": True})
    assert [each.read_bytes() for each in folder.glob("*/*.bak")] == [earlier]


def test_no_picture_takes_the_file_of_another(folder):
    for name in ("a.png", "a.png.jpg", "day\\b.jpg"):
        photo(folder / name)
    store = opened(folder)
    number = {path.name: number for number, path in enumerate(store.pictures.paths)}
    for name in ("a.jpg", "a.png.jpg", "day\\b.jpg"):
        store.change(number[name], {"add": [box(name)]})
    with pytest.raises(ValueError, match="labels of another image"):
        store.change(number["a.png"], {"add": [box()]})
    assert opened(folder).classes() == {"a.jpg": 1, "a.png.jpg": 1, "day\\b.jpg": 1}


def test_labels_that_training_passes_over_say_so_until_they_are_edited(folder):
    write(folder / "a.xml", voc(voc_object()))
    write(folder / "b.json", {"shapes": [POLYGON]})
    write(folder / "c.xml", voc(voc_object(), size=(500, 500)))
    store = opened(folder)
    labels, remark = store.labels_and_remark(1)
    assert (len(labels.boxes), labels.complete, "b.json" in remark) == (1, False, True)
    assert "500×500" in store.labels_and_remark(2)[1]
    store.change(1, {"complete": True})
    assert contents(read_dataset(folder)) == {"a.jpg": [CAT], "b.jpg": [CAT]}
    assert shown(store) == trained_on(folder)


def test_edits_are_read_from_above_and_below_and_after_a_move(tmp_path):
    for name in ("may/a.jpg", "may/a.png", "june/a.jpg"):
        photo(tmp_path / "old" / name)
    store = opened(tmp_path / "old")
    for number, name in enumerate(["june", "jpg", "png"]):
        store.change(number, {"add": [box(name)]})
    new = (tmp_path / "old").rename(tmp_path / "new")
    for root, labels in ((new, ["june", "jpg", "png"]), (new / "may", ["jpg", "png"])):
        assert [each.label[0] for each in read_dataset(root).samples] == labels


def test_found_objects_are_not_taken_for_labels(folder):
    opened(folder).change(0, {"add": [box()]})
    table = "path,time,class,confidence,x0,y0,x1,y1\nb.jpg,,cat,0.9,1,1,9,9\n"
    write(folder / "objects.csv", table)
    assert list(contents(read_dataset(folder))) == ["a.jpg"]
    assert list(contents(read_dataset(folder / "objects.csv"))) == ["b.jpg"]


def test_a_table_that_the_user_added_to_stops_training_at_once(folder):
    write(folder / "subwindow-results" / "counts.csv", "path,time,cat,status,notes\n")
    training = Training(opened(folder), "sift")
    training.start(True, None)
    assert "counts.csv is not a table of counts" in eventually(lambda: training.report.problem)


@pytest.mark.parametrize("name", ["voc", "yolo", "labelme"])
def test_a_picture_is_edited_while_the_other_labels_are_read(folder, survey_ends, name):
    for file, content in FORMATS[name].items():
        write(folder / file, content)
    store = Store(Pictures(folder), patience=0)
    store.change(0, {"add": [box("ant")]})
    assert (store.classes(), store.reading.done()) == ({"cat": 1, "ant": 1}, False)
    assert contents(read_dataset(folder)) == {"a.jpg": [CAT, ("ant", *PLACES[0])], "b.jpg": [CAT]}
    seen = store.revision
    survey_ends.set()
    store.reading.result()
    assert (store.classes(), list(store.tallies(seen))) == ({"ant": 1, "cat": 2}, [1])
    assert shown(store) == trained_on(folder)


@pytest.mark.parametrize(
    "files",
    [
        FORMATS["coco"],
        FORMATS["coco"] | {"a.txt": "0 .5 .5 .1 .1"},
        FORMATS["coco"] | {"old/a.json": {"shapes": []}, "old/a.jpg": "another picture"},
    ],
)
def test_an_edit_waits_for_labels_that_may_be_in_any_file(folder, survey_ends, files):
    for file, content in files.items():
        write(folder / file, content)
    store = Store(Pictures(folder), patience=0)
    threading.Timer(0.05, survey_ends.set).start()
    store.change(0, {"add": [box("ant")]})
    assert [each.label for each in store.labels(0).boxes] == ["cat", "ant"]


def test_two_programs_on_one_folder_keep_each_others_edits(folder):
    first, second = opened(folder), opened(folder)
    first.change(0, {"add": [box()], "complete": True})
    for _ in range(2):
        second.change(0, {"add": [box("dog", PLACES[1])]})
    assert [each.label for each in first.labels(0).boxes] == ["cat", "dog"]
    assert first.labels(0).complete


def test_what_labelme_adds_to_our_file_is_read_and_a_copy_kept(folder):
    store, path = opened(folder), folder / "subwindow-labels" / "a.json"
    for place in PLACES[:2]:
        store.change(0, {"add": [box("cat", place)]})
    assert not list(path.parent.glob("*.bak"))
    theirs = write(path, json.loads(path.read_text()) | {"shapes": [POLYGON]}).read_bytes()
    store.change(0, {"add": [box("dog")]})
    assert contents(read_dataset(folder)) == {"a.jpg": [CAT, ("dog", *PLACES[0])]}
    assert [each.read_bytes() for each in path.parent.glob("*.bak")] == [theirs]


def test_a_damaged_edit_is_named_and_not_replaced(folder):
    store = opened(folder)
    path = write(folder / "subwindow-labels" / "a.json", '{"shapes": [')
    for action in (lambda: store.change(0, {"add": [box()]}), lambda: opened(folder)):
        with pytest.raises(ValueError, match=r"a\.json is not valid JSON"):
            action()
    assert path.read_text() == '{"shapes": ['


def test_classes_keep_their_order_and_merge(folder):
    store = opened(folder)
    assert [store.add_class(n) for n in (" zebra ", "é", "e\u0301", "ant")][:3] == ["zebra", *"éé"]
    store.change(0, {"add": [box("zebra"), box("ant", PLACES[1])]})
    assert list(opened(folder).classes()) == ["zebra", "é", "ant"]
    with pytest.raises(ValueError, match="still has boxes"):
        store.remove_class("ant")
    with pytest.raises(ValueError, match="cannot be shown"):
        store.add_class("two\nlines")
    store.remove_class("é")
    store.rename_class("zebra", "ant")
    assert store.classes() == opened(folder).classes() == {"ant": 2}


@pytest.mark.parametrize(
    "bad",
    [box(""), box("cat", (0, 0, 300, 50)), box("cat", (5, 5, 5, 9)), box("cat", [1, "x"]), {}, 7],
)
def test_a_bad_change_saves_nothing(folder, bad):
    with pytest.raises(ValueError, match="the change"):
        opened(folder).change(0, {"add": [box(), bad]})
    assert not (folder / "subwindow-labels").exists()


def test_links_lead_neither_pictures_in_nor_labels_out(folder, tmp_path):
    outside = photo(tmp_path / "outside" / "secret.jpg").parent
    (folder / "link.jpg").symlink_to(outside / "secret.jpg")
    (folder / "linked").symlink_to(outside)
    store = opened(folder)
    assert len(store.pictures) == 4
    (folder / "subwindow-labels").symlink_to(outside)
    (folder / "b.jpg").unlink()
    (folder / "b.jpg").symlink_to(outside / "secret.jpg")
    for action in (lambda: store.change(0, {"add": [box()]}), lambda: store.pictures.jpeg(1)):
        with pytest.raises(ValueError, match="leads out of"):
            action()
    assert [each.name for each in outside.iterdir()] == ["secret.jpg"]
