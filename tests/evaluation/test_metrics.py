import numpy as np
import pytest

from subwindow.boxes import Detections
from subwindow.evaluation.metrics import Kind, average_precision, find_mistakes
from tests.labelling import found, truth

NAMES = np.array(["cat", "dog", "owl"])


def random_image(rng, objects):
    corners = rng.integers(0, 60, (objects, 2))
    boxes = np.hstack([corners, corners + rng.integers(12, 40, (objects, 2))])
    labels = rng.choice(NAMES, objects)
    copies = np.repeat(np.arange(objects), rng.integers(0, 4, objects))
    guesses = np.vstack([boxes[copies] + rng.integers(-4, 5, (len(copies), 4)), [(0, 0, 20, 20)]])
    confidence = rng.random(len(guesses)).round(2)  # with ties
    return (
        truth(boxes, labels, crowd=rng.random(objects) < 0.15),
        found(guesses, confidence, [*labels[copies], "cat"]),
    )


def coco_precision(truths, detections):
    coco = pytest.importorskip("pycocotools.coco")
    cocoeval = pytest.importorskip("pycocotools.cocoeval")

    def entries(images, key, values):
        return [
            {
                "image_id": image,
                "category_id": NAMES.tolist().index(label),
                "bbox": [x0, y0, x1 - x0, y1 - y0],
                "area": 1,
                key: value,
            }
            for image, each in enumerate(images)
            for (x0, y0, x1, y1), label, value in zip(
                each.xyxy, each.label, getattr(each, values), strict=True
            )
        ]

    reference = coco.COCO()
    reference.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(truths))],
        "categories": [{"id": index} for index in range(len(NAMES))],
        "annotations": [
            {"id": index, **entry}
            for index, entry in enumerate(entries(truths, "iscrowd", "crowd"), start=1)
        ],
    }
    reference.createIndex()
    results = reference.loadRes(entries(detections, "score", "confidence"))
    evaluation = cocoeval.COCOeval(reference, results, "bbox")
    evaluation.params.maxDets = [10_000]
    evaluation.params.areaRng = evaluation.params.areaRng[:1]
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation.eval["precision"][..., 0, 0]


@pytest.mark.parametrize("seed", range(4))
def test_average_precision_equals_pycocotools(seed):
    rng = np.random.default_rng(seed)
    counts = [*rng.integers(0, 12, 25), 600 if seed == 0 else 1]
    truths, detections = zip(*(random_image(rng, count) for count in counts), strict=True)
    expected = coco_precision(truths, detections)
    scores = average_precision(truths, detections)
    for index, name in enumerate(NAMES):
        np.testing.assert_allclose(scores.classes[name].precision, expected[..., index], atol=1e-12)
    assert 0.1 < scores.ap < scores.ap50 < 0.9
    assert (scores.ap50, scores.ap) == pytest.approx((expected[0].mean(), expected.mean()))


def test_no_detections_score_zero():
    scores = average_precision([truth([(0, 0, 9, 9)]), truth([])], [Detections.empty()] * 2)
    assert (scores.ap50, scores.ap, scores.count_error, scores.false_alarms) == (0, 0, 0.5, 0)


def test_a_difficult_box_is_neither_wanted_nor_wrong():
    boxes = [(0, 0, 9, 9), (20, 0, 29, 9), (40, 0, 49, 9)]
    scores = average_precision(
        [truth(boxes, difficult=[True, False, True])], [found(boxes[:2], [0.9, 0.8])]
    )
    assert (scores.ap, scores.count_error, scores.classes["cat"].boxes) == (1, 0, 1)


def test_counts_and_false_alarms_take_the_threshold():
    boxes = [(0, 0, 9, 9), (20, 0, 29, 9), (40, 0, 49, 9)]
    detections = [found(boxes, [0.9, 0.6, 0.1])] * 2
    scores = average_precision([truth(boxes), truth([])], detections, min_confidence=0.5)
    assert (scores.count_error, scores.false_alarms, scores.empty_images) == (1.5, 2, 1)


LEFT, RIGHT = (0, 0, 40, 40), (44, 0, 84, 40)


@pytest.mark.parametrize(
    ("detections", "kinds"),
    [
        (found([LEFT, RIGHT]), []),
        (found([LEFT]), [Kind.MISSED]),
        (found([(0, 0, 84, 40)]), [Kind.MERGED]),
        (found([LEFT, (50, 5, 65, 20)]), [Kind.TOO_SMALL]),
        (found([LEFT, (60, 15, 100, 55)]), [Kind.MISPLACED]),
        (found([LEFT, RIGHT], labels=["cat", "dog"]), [Kind.WRONG_CLASS]),
        (found([LEFT, RIGHT, (150, 50, 190, 90)]), [Kind.FALSE_ALARM]),
        (found([LEFT, RIGHT, RIGHT]), [Kind.FALSE_ALARM]),
        (Detections.empty(), [Kind.MISSED] * 2),
    ],
)
def test_kinds_of_error(detections, kinds):
    assert [each.kind for each in find_mistakes(truth([LEFT, RIGHT]), detections)] == kinds
