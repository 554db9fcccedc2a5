"""The work behind the page: one thread that learns, and one that looks ahead."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from subwindow._util.threads import run_as_job
from subwindow.boxes import Detections
from subwindow.labelling import learners
from subwindow.labelling.pictures import Region, UnreadableError
from subwindow.labelling.score import Score, score
from subwindow.labelling.scout import Scout
from subwindow.labelling.store import Store
from subwindow.labelling.teacher import Teacher
from subwindow.labelling.windows import Point, suggest_near

if TYPE_CHECKING:
    from subwindow.detector.training.learner import Learner

State = Literal["starting", "learning", "ready", "failed"]

NAP = 0.05  # seconds between looks for new work
STALE_AFTER = 8  # rounds; to look ahead after each would take the cores from learning

log = logging.getLogger(__name__)


class Assistant:
    """Suggests boxes and the next picture. Labelling goes on without it, should it fail.

    Attributes
    ----------
    problem : str or None
        Why it failed.
    current : int
        The picture that was opened last.
    """

    def __init__(self, store: Store, features: str | None, is_paused: Callable[[], bool]) -> None:
        self.problem: str | None = None
        self.current, self.scout = 0, Scout(store)
        self._store, self._features, self._is_paused = store, features, is_paused
        self._learner: Learner | None = None
        self._teacher: Teacher | None = None
        self._has_rehearsed = self._is_learning = False
        self._closed = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=[step], daemon=True)
            for step in (self._learn, self._look_ahead)
        ]
        self._once = threading.Lock()

    @property
    def state(self) -> State:
        """What it is doing."""
        if self.problem:
            return "failed"
        if not (self._has_rehearsed and self._learner):
            return "starting"
        return "learning" if self._is_learning else "ready"

    @property
    def rounds(self) -> int:
        """Grows whenever the suggestions may have changed."""
        return self._learner.rounds if self._learner else 0

    def start(self) -> None:
        """Begin, unless that was done. Loading the learner would delay the first picture."""
        if self._once.acquire(blocking=False):
            for thread in self._threads:
                thread.start()

    def close(self) -> None:
        """Stop, after the round in progress."""
        self._closed.set()
        for thread in self._threads:
            if thread.is_alive() and self._learner:
                thread.join()

    def visit(self, number: int) -> None:
        """Note that a picture was opened."""
        self.current = number
        self.scout.visit(number)

    def suggest(self, number: int, point: Point | None = None) -> tuple[Detections, Region | None]:
        """Boxes for a picture, most confident first; of a vast one, for a window at a point."""
        self.start()
        if self._learner is None:
            return Detections.empty(), None
        return suggest_near(self._learner, number, self._store.pictures.size(number), point)

    def rename(self, old: str, new: str) -> None:
        """Note that a class has another name."""
        if self._teacher:
            self._teacher.rename(old, new)

    def score(self) -> Score:
        """How good the latest suggestions were, on pictures that had not been learned from."""
        return self._teacher.score() if self._teacher else score([])

    def _repeat(self, step: Callable[[], bool]) -> None:
        try:
            self._store.reading.result()
            while not self._closed.is_set():
                if self._is_paused() or not run_as_job(step):
                    self._closed.wait(NAP)
        except Exception as error:  # such as a failed download
            self.problem = str(error) or type(error).__name__
            log.warning(f"There will be no more suggestions: {self.problem}")
            self._closed.set()

    def _learn(self) -> bool:
        if self._teacher is None:
            learner = learners.for_folder(self._store.pictures, self._features)
            with suppress(UnreadableError):  # The first call loads the network, or fails to.
                suggest_near(learner, self.current, self._store.pictures.size(self.current))
            self._learner, self._teacher = learner, Teacher(self._store, learner)
        self._is_learning = self._teacher.has_work()
        if self._is_learning:
            self._teacher.step()
        return self._is_learning

    def _look_ahead(self) -> bool:
        if not self._has_rehearsed:
            learners.rehearse()
            self._has_rehearsed = True
        if self._learner is None:
            return False
        if self._is_learning and not self.rounds:  # The user is waiting for the first suggestions.
            return False
        return self.scout.step(self._learner, self.current, STALE_AFTER * self._is_learning)
