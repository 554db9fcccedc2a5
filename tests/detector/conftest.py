import pytest

from subwindow import Detector
from subwindow.datasets import Dataset
from subwindow.detector.training import folds, voting
from tests.detector.scenes import SHAPES, samples


def shorten(monkeypatch, views, fold_count=2):
    monkeypatch.setattr(voting, "MOST_VIEWS", views)
    monkeypatch.setattr(folds, "FOLDS", fold_count)


@pytest.fixture
def hasty(monkeypatch):
    """Training that is too short to be accurate."""
    shorten(monkeypatch, 12)


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    return Dataset(tuple(SHAPES), samples(tmp_path_factory.mktemp("scenes"), range(8)))


@pytest.fixture(scope="session")
def detector(dataset):
    with pytest.MonkeyPatch.context() as monkeypatch:
        shorten(monkeypatch, 200)
        return Detector.train(dataset, features="sift")
