import threading

import pytest

from subwindow.datasets.survey import Survey
from tests.labelling import photo


@pytest.fixture
def folder(tmp_path):
    """Four pictures of 200×100 without labels."""
    for name in "abcd":
        photo(tmp_path / "pictures" / f"{name}.jpg")
    return tmp_path / "pictures"


@pytest.fixture
def survey_ends(monkeypatch):
    """Until this is set, a folder's labels are still being read."""
    ends, survey = threading.Event(), Survey.of
    monkeypatch.setattr(Survey, "of", lambda *given: ends.wait() and survey(*given))
    yield ends
    ends.set()
