import json

import pytest

from subwindow import Detections, read_dataset
from subwindow.datasets import coco_results, yolo_labels
from tests.labelling import contents, found, photo, write

CLASSES = ("=1+1", "кот")
FOUND = found([(20, 10, 60, 50)], 0.75, "кот")
SIZE = (200, 100)


def test_yolo_labels_read_back(tmp_path):
    with yolo_labels(tmp_path / "labels", CLASSES) as add:
        for name, detections in (("may/a.v2.jpg", FOUND), ("b.png", Detections.empty())):
            photo(tmp_path / "images" / name)
            add(name, SIZE, detections)
    assert contents(read_dataset(tmp_path)) == {"a.v2.jpg": [("кот", 20, 10, 60, 50)], "b.png": []}


def test_labels_are_not_overwritten_unasked(tmp_path):
    labels = write(tmp_path / "may" / "a.txt", "mine")
    with (
        pytest.raises(FileExistsError, match="already holds labels"),
        yolo_labels(tmp_path, CLASSES),
    ):
        pass
    assert labels.read_text() == "mine"
    with yolo_labels(tmp_path, CLASSES, overwrite=True) as add:
        add("may/a.jpg", SIZE, FOUND)
        with pytest.raises(ValueError, match="two images would share"):
            add("may/a.png", SIZE, FOUND)
        with pytest.raises(ValueError, match="outside"):
            add("../a.png", SIZE, FOUND)
    assert labels.read_text() == "1 0.200000 0.300000 0.200000 0.400000\n"


def test_coco_results_replace_only_results(tmp_path):
    path = tmp_path / "results.json"
    with coco_results(path, CLASSES) as add:
        add("0042.jpg", SIZE, FOUND)
        add("may/a.jpg", SIZE, FOUND)
    first, second = json.loads(path.read_text())
    assert (first["image_id"], second["image_id"]) == (42, "may/a")
    assert (first["category_id"], first["bbox"], first["score"]) == (2, [20, 10, 40, 40], 0.75)
    with coco_results(path, CLASSES) as add:
        add("a.jpg", SIZE, Detections.empty())
    assert json.loads(path.read_text()) == []
    with pytest.raises(FileExistsError), coco_results(write(path, {"images": []}), CLASSES):
        pass


def test_pycocotools_loads_results_with_the_truths_ids(tmp_path):
    coco = pytest.importorskip("pycocotools.coco")
    reference = {
        "info": {},
        "images": [{"id": 31, "file_name": "images/a.jpg"}],
        "categories": [{"id": 9, "name": CLASSES[0]}, {"id": 4, "name": CLASSES[1]}],
    }
    ids = write(tmp_path / "truth.json", reference)
    with coco_results(tmp_path / "results.json", CLASSES, ids=ids) as add:
        add("a.jpg", SIZE, FOUND)
    [result] = coco.COCO(ids).loadRes(str(tmp_path / "results.json")).anns.values()
    assert (result["image_id"], result["category_id"]) == (31, 4)
