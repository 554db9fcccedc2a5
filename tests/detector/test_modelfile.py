import json
import pickle

import numpy as np
import pytest
from safetensors.numpy import save

from subwindow import Detector
from subwindow.cli import main
from subwindow.detector import modelfile


@pytest.fixture
def model(detector, tmp_path):
    detector.save(tmp_path / "m.safetensors")
    return tmp_path / "m.safetensors"


def with_header(header):
    return save({"a": np.zeros(1)}, {modelfile.MODEL.tag: json.dumps(header)})


@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: content[:100],
        lambda content: content[:-1],
        lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
        lambda content: content.replace(b"refiners", b"refinerz"),
        lambda content: with_header([]),
        lambda content: with_header({"version": "one"}),
    ],
)
def test_a_damaged_file_gets_one_sentence(model, spoil):
    model.write_bytes(spoil(model.read_bytes()))
    with pytest.raises(ValueError, match="is damaged; copy it again"):
        Detector.load(model)


@pytest.mark.parametrize("content", [b"", pickle.dumps(print), save({"weight": np.zeros(3)})])
def test_a_foreign_file_gets_one_sentence(tmp_path, content):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(ValueError, match="damaged or is not a subwindow model"):
        Detector.load(tmp_path / "m")


def test_a_file_can_name_only_a_known_method(tmp_path):
    modelfile.MODEL.write(tmp_path / "m", {"method": {"kind": "Popen", "args": "ls"}}, {})
    with pytest.raises(ValueError, match="is damaged"):
        Detector.load(tmp_path / "m")


def test_a_newer_file_asks_for_an_upgrade(model):
    model.write_bytes(with_header({"version": modelfile.VERSION + 1}))
    with pytest.raises(ValueError, match="upgrade subwindow"):
        Detector.load(model)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="no model file"):
        Detector.load(tmp_path)


def test_only_a_model_is_replaced_and_that_is_known_before_training(detector, model, capsys):
    detector.save(model)
    labels = model.with_name("labels.json")
    labels.write_text("{}")
    assert main(["train", "nowhere", "-o", str(labels)]) == 1
    assert "is not a subwindow model" in capsys.readouterr().err
    assert labels.read_text() == "{}"


def test_the_schema_is_that_of_version_2(model):
    """Users' files hold these names: a change needs a new version, and a way to read the old."""
    _, record, _ = modelfile.MODEL.read(model)
    method = record.pop("method")
    assert " ".join(record) == "classes thresholds extractor intensity_range channels image_hashes"
    assert {name: " ".join(part) for name, part in method.items() if isinstance(part, dict)} == {
        "scale": "cell frame relative means deviations",
        "projection": "mean axes to_embedding",
        "classifier": "matrix bias",
        "calibration": "weights offsets",
        "prototypes": "embeddings floors",
    }
    rest = [name for name, part in method.items() if not isinstance(part, dict)]
    assert rest == ["kind", "heads", "evidence_weight", "refiners", "shift_share"]
