import pytest

from subwindow import Detector
from subwindow.datasets import Dataset
from subwindow.detector import descent, examples, regression
from tests.detector.scenes import SHAPES, samples


def shorten(monkeypatch, steps):
    monkeypatch.setattr(descent, "MOST_STEPS", steps)
    monkeypatch.setattr(descent, "BATCH_CELLS", 800)
    monkeypatch.setattr(examples, "MOST_VIEWS", 4)
    monkeypatch.setattr(regression, "MOST_PER_BOX", 10)


@pytest.fixture
def hasty(monkeypatch):
    """Training that is too short to be accurate."""
    shorten(monkeypatch, 20)


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    return Dataset(tuple(SHAPES), samples(tmp_path_factory.mktemp("scenes"), range(8)))


@pytest.fixture(scope="session")
def detector(dataset):
    with pytest.MonkeyPatch.context() as monkeypatch:
        shorten(monkeypatch, 100)
        return Detector.train(dataset, features="sift")
