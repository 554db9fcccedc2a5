"""A learner that needs no time, and a server to put it in."""

import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from subwindow.boxes import as_boxes, iou
from subwindow.labelling import learners
from subwindow.labelling.server import Server
from tests.labelling import found

PLACES = [(10, 10, 40, 40), (60, 10, 90, 40), (110, 10, 140, 40), (10, 60, 40, 90)]


class FakeLearner:
    """Once it has learned from a box, it suggests `PLACES`, under the class that it met last."""

    def __init__(self):
        self.rounds, self.taught, self.confidences = 0, {}, {}
        self._label, self._is_behind = None, False

    def teach(self, key, xyxy, labels, complete=False, rejected=()):
        self.taught[key] = (as_boxes(xyxy).tolist(), labels, complete, as_boxes(rejected).tolist())
        self._label = labels[-1] if labels else self._label
        self._is_behind = self._label is not None

    def learn(self):
        self.rounds += self._is_behind
        self._is_behind = False
        return False

    def cell(self, size):
        return 10

    def suggest(self, key, window=None):
        boxes, _, _, rejected = self.taught.get(key, ([], [], False, []))
        is_free = iou(PLACES, boxes + rejected).max(axis=1, initial=0) < 0.5
        confidence = np.array(self.confidences.get(key, [0.99, 0.9, 0.8, 0.2]))
        return found(PLACES, confidence, self._label or "")[is_free & (self.rounds > 0)]


@contextmanager
def serving(folder, learner=None, **options):
    """A running server's guard, which has its addresses. Without a learner, it has the real one."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        if learner:
            monkeypatch.setattr(learners, "for_folder", lambda pictures, features: learner)
            monkeypatch.setattr(learners, "rehearse", lambda: None)
        server = Server(folder, **options)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield server.guard
        finally:
            server.close()
            thread.join()


def eventually(condition):
    """Its first true result."""
    for _ in range(6000):
        if result := condition():
            return result
        time.sleep(0.02)
    raise AssertionError("it never came true")


def box(label="cat", corners=PLACES[0], **flags):
    """As the page sends one."""
    return {"label": label, "corners": list(corners), **flags}
