from functools import cache

import numpy as np
import pytest

from subwindow import Index
from subwindow.features import Keypoints
from tests.photographs import write_textures

DETECT = Keypoints._detect
SMALL = 100_000


@cache
def detected(extractor, pixels, shape, margin):
    return DETECT(extractor, np.frombuffer(pixels, np.uint8).reshape(shape), margin)


@pytest.fixture(autouse=True)
def remembered_keypoints(monkeypatch):
    """Many tests index the same few small textures, which OpenCV need examine only once."""

    def detect(extractor, grey, margin):
        if grey.size > SMALL:
            return DETECT(extractor, grey, margin)
        return tuple(map(np.copy, detected(extractor, grey.tobytes(), grey.shape, margin)))

    monkeypatch.setattr(Keypoints, "_detect", detect)


@pytest.fixture(scope="session")
def textures_index(tmp_path_factory):
    """Of the textures 0 to 59; not to be changed."""
    folder = tmp_path_factory.mktemp("textures")
    return Index.build(write_textures(folder, range(60)), folder / "all.index")
