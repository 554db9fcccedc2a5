import json
from pathlib import PurePath

import pytest

from subwindow import Detections, ImageResult, read_dataset
from subwindow.collection.coco import CocoResults
from subwindow.collection.output import check_outputs
from subwindow.collection.yolo import YoloLabels
from tests.labelling import contents, found, photo, write

CLASSES = ("=1+1", "кот")
FOUND = found([(20, 10, 60, 50)], 0.75, "кот")


def save(output, images):
    check_outputs([output], list(map(PurePath, images)), [])
    with output.writing() as add:
        for name, detections in images.items():
            add(PurePath(name), ImageResult(found=detections, size=(200, 100)))


def test_yolo_labels_read_back(tmp_path):
    images = {"may/a.v2.jpg": FOUND, "b.png": Detections.empty()}
    for name in images:
        photo(tmp_path / "images" / name)
    save(YoloLabels(tmp_path / "labels", CLASSES), images)
    assert contents(read_dataset(tmp_path)) == {"a.v2.jpg": [("кот", 20, 10, 60, 50)], "b.png": []}


def test_labels_are_not_overwritten_unasked(tmp_path):
    labels = write(tmp_path / "may" / "a.txt", "mine")
    with pytest.raises(FileExistsError, match="already holds labels"):
        save(YoloLabels(tmp_path, CLASSES), {"may/a.jpg": FOUND})
    assert labels.read_text() == "mine"
    save(YoloLabels(tmp_path, CLASSES, overwrite=True), {"may/a.jpg": FOUND})
    assert labels.read_text() == "1 0.200000 0.300000 0.200000 0.400000\n"


def test_coco_results_replace_only_results(tmp_path):
    output = CocoResults(tmp_path / "results.json", CLASSES)
    save(output, {"0042.jpg": FOUND, "may/a.jpg": FOUND})
    first, second = json.loads(output.path.read_text())
    assert (first["image_id"], second["image_id"]) == (42, "may/a")
    assert (first["category_id"], first["bbox"], first["score"]) == (2, [20, 10, 40, 40], 0.75)
    save(output, {"a.jpg": Detections.empty()})
    assert json.loads(output.path.read_text()) == []
    write(output.path, {"images": []})
    with pytest.raises(FileExistsError):
        save(output, {})


@pytest.fixture
def with_ids(tmp_path):
    reference = {
        "info": {},
        "images": [{"id": 31, "file_name": "images/a.jpg"}],
        "categories": [{"id": 9, "name": CLASSES[0]}, {"id": 4, "name": CLASSES[1]}],
    }
    ids = write(tmp_path / "truth.json", reference)
    return CocoResults(tmp_path / "results.json", CLASSES, ids)


def test_pycocotools_loads_results_with_the_truths_ids(with_ids):
    coco = pytest.importorskip("pycocotools.coco")
    save(with_ids, {"a.jpg": FOUND})
    [result] = coco.COCO(with_ids.ids).loadRes(str(with_ids.path)).anns.values()
    assert (result["image_id"], result["category_id"]) == (31, 4)


@pytest.mark.parametrize(
    ("other", "message"), [("june/a.jpg", "share the COCO id 31"), ("b.jpg", "0 images named b")]
)
def test_each_image_needs_one_of_the_truths_ids_to_itself(with_ids, other, message):
    with pytest.raises(ValueError, match=message):
        with_ids.check([PurePath("may/a.jpg"), PurePath(other)])
