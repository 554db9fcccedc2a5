"""The button: train the full model on the folder's labels, and run it over the folder."""

import logging
import threading
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from subwindow._util.journal import journal_for
from subwindow._util.progress import track, watcher
from subwindow.collection.batch import detect_images
from subwindow.datasets import read_dataset
from subwindow.datasets.lookup import naming_as
from subwindow.images import find_images
from subwindow.images.pixel_size import PixelSize
from subwindow.labelling.results import COUNTS, MODEL, Results, Run
from subwindow.labelling.store import Store

if TYPE_CHECKING:
    from subwindow.detector import Detector

log = logging.getLogger(__name__)


@dataclass
class Report:
    """How far a run has come.

    Attributes
    ----------
    stages : dict
        For each so far, how many of its items are done, and their total if that is known.
    messages : list of str
        Its log.
    """

    state: Literal["idle", "running", "done", "failed"] = "idle"
    stages: dict[str, tuple[int, int | None]] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)
    problem: str | None = None


class Training(logging.Handler):
    """One run at a time, in a thread whose log it keeps."""

    def __init__(self, store: Store, features: str | None) -> None:
        super().__init__()
        self.report, self.results = Report(), Results(store)
        self._store, self._features = store, features
        self._thread: threading.Thread | None = None
        self._starting, self._cancelled = threading.Lock(), threading.Event()

    def is_running(self) -> bool:
        """Whether a run is in progress."""
        return self.report.state == "running"

    def start(self, trust_imported: bool, pixel_size: PixelSize | None) -> None:
        """Begin a run. Without `trust_imported`, other tools' labels are taken as partial."""
        with self._starting:
            if not self.is_running():
                self.report = Report("running")
                self._cancelled.clear()
                options = (trust_imported, pixel_size)
                self._thread = threading.Thread(target=self._attempt, args=options)
                self._thread.start()

    def cancel(self) -> None:
        """Stop the run at its next step, and wait for that."""
        self._cancelled.set()
        if self._thread:
            self._thread.join()

    def emit(self, record: logging.LogRecord) -> None:
        if threading.current_thread() is self._thread:
            self.report.messages.append(record.getMessage())

    def _attempt(self, trust_imported: bool, pixel_size: PixelSize | None) -> None:
        watcher.set(self._progress)
        logging.getLogger("subwindow").addHandler(self)
        try:
            self._check_files()
            self._run_folder(self._train(trust_imported), trust_imported, pixel_size)
            self.report.state = "done"
        except CancelledError:
            self.report = Report()
        except Exception as error:  # The page would otherwise wait for ever.
            self.report.problem, self.report.state = str(error) or type(error).__name__, "failed"
            log.error(f"Training failed: {self.report.problem}")
        finally:
            logging.getLogger("subwindow").removeHandler(self)

    def _progress(self, stage: str, done: int, total: int | None) -> None:
        if self._cancelled.is_set():
            raise CancelledError
        self.report.stages = self.report.stages | {stage: (done, total)}

    def _check_files(self) -> None:
        """Refuse now, and not minutes later, to replace a table that the user has added to."""
        from subwindow.detector.modelfile import MODEL as MODEL_FILE

        MODEL_FILE.check_destination(self.results.file(MODEL))
        self.results.check()

    def _train(self, trust_imported: bool) -> "Detector":
        from subwindow.detector import Detector

        pictures = self._store.pictures
        dataset = read_dataset(pictures.folder, split=self._store.survey.split, unlabelled="skip")
        if not trust_imported:
            ours = {pictures.paths[n] for n, t in self._store.tallies().items() if not t.imported}
            named = naming_as(ours)
            samples = [
                each if named(each.path) in ours else replace(each, complete=False)
                for each in dataset.samples
            ]
            dataset = replace(dataset, samples=samples)
        detector = Detector.train(
            dataset, features=self._features, channels=pictures.channels, partial=False
        )
        detector.save(self.results.file(MODEL))
        return detector

    def _run_folder(
        self, detector: "Detector", trust_imported: bool, pixel_size: PixelSize | None
    ) -> None:
        folder = self._store.pictures.folder
        paths = list(find_images(folder, clips=True))
        with (
            journal_for(self.results.file(COUNTS)) as journal,
            closing(detect_images(detector, paths, journal=journal)) as results,
        ):
            records = [
                (path.relative_to(folder).as_posix(), result.status, result.as_record())
                for result, path in zip(track(results, "Detecting", len(paths)), paths, strict=True)
            ]
            classes = {name: name for name in detector.classes}
            self.results.keep(
                Run(classes, records, trust_imported, pixel_size, self.report.messages)
            )
