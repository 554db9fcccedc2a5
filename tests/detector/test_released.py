"""The models that release 0.1.0 wrote give the boxes that it recorded."""

import json
from pathlib import Path

import numpy as np
import pytest

from subwindow import Detector

SHARED = Path(__file__).parents[3] / "shared"


@pytest.mark.parametrize("name", ["cells-sift", "raccoon-plain", "cards-dinov2"])
def test_a_released_model_gives_its_recorded_boxes(name, request, tmp_path):
    model = SHARED / "released" / f"{name}.safetensors"
    if not model.is_file():
        pytest.skip("needs the models in ../shared/released")
    if "dinov2" in name:
        request.getfixturevalue("downloaded")
    migrated = Detector.load(model)
    migrated.save(tmp_path / "again")
    detector = Detector.load(tmp_path / "again")
    assert detector.fingerprint == migrated.fingerprint
    for line in map(json.loads, model.with_suffix(".jsonl").read_text().splitlines()):
        found, recorded = detector.detect(SHARED / line["path"]), line["boxes"]
        assert found.label.tolist() == [each["label"] for each in recorded]
        boxes = np.reshape([each["box"] for each in recorded], (-1, 4))
        assert found.xyxy == pytest.approx(boxes, abs=0.05)
        assert found.confidence == pytest.approx([each["score"] for each in recorded], abs=1e-3)
    assert list(detector.evidence(SHARED / line["path"])) == list(detector.classes)
