import json
import pickle
from dataclasses import fields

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
        lambda content: content.replace(b"Finisher", b"Detector"),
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


def test_a_file_can_build_only_the_listed_records(tmp_path):
    modelfile.MODEL.write(tmp_path / "m", {"method": {"$part": "Popen", "args": "ls"}}, {})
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


def test_the_records_are_those_of_format_1():
    """Users' files hold these names: a change needs a new version, and a way to read the old."""
    records = {n: " ".join(f.name for f in fields(part)) for n, part in modelfile.PARTS.items()}
    assert records == {
        "Encoder": "mean axes meaning",
        "Finisher": "trust regression looks usual_shape calibration likeness",
        "Likeness": "typical floor",
        "Plain": "resolution vocabulary svms sigmoids count",
        "Resolution": "cell relative",
        "Svm": "weights intercept",
        "Vocabulary": "centres",
        "Voting": "resolution encoder networks finishers",
    }
