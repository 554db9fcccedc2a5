"""Detections as YOLO labels, to correct in a labelling tool and train on again."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath

from subwindow._util.files import naming_failures, write_bytes
from subwindow._util.listing import list_folder
from subwindow.boxes import Detections
from subwindow.collection.output import Output, Write, portable_name
from subwindow.collection.results import ImageResult

# While a run is unfinished, this file has a hash of each label file that the run has written.
RECEIPTS = ".labels.unfinished"


@dataclass(frozen=True)
class YoloLabels(Output):
    """A label file for each image, and `classes.txt`.

    Text files in the folder may be someone's labels, so they need `overwrite`, unless an
    unfinished run wrote them and nobody has changed them since.
    """

    classes: Sequence[str]
    overwrite: bool = False

    title = "the labels"
    is_folder = True
    takes_clips = False

    def files(self, names: Sequence[PurePath]) -> Mapping[str, Path]:
        labels = {f"the labels of {name}": self._file_of(name) for name in names}
        return {"the list of classes": self.path / "classes.txt", **labels}

    def check(self, names: Sequence[PurePath]) -> None:
        if self.overwrite or not self.path.is_dir():
            return
        receipts = self.path / RECEIPTS
        ours = set(receipts.read_bytes().split()) if receipts.is_file() else set()
        for path in list_folder(self.path).files:
            if path.suffix.lower() == ".txt" and not (
                ours and self._receipt(path, path.read_bytes()) in ours
            ):
                raise FileExistsError(
                    f"{self.path} already holds labels, such as {path.relative_to(self.path)}; "
                    "choose a new folder"
                )

    @contextmanager
    def writing(self) -> Iterator[Write]:
        def write(name: PurePath, result: ImageResult) -> None:
            if result.found is not None:
                self._save(self._file_of(name), self._lines(result.found, *result.size))

        self._save(
            self.path / "classes.txt", [" ".join(name.splitlines()) for name in self.classes]
        )
        yield write
        (self.path / RECEIPTS).unlink(missing_ok=True)

    def _file_of(self, name: PurePath) -> Path:
        return self.path / name.with_suffix(".txt")

    def _lines(self, found: Detections, width: int, height: int) -> list[str]:
        return [
            f"{self.classes.index(label)} {(x0 + x1) / 2 / width:.6f} {(y0 + y1) / 2 / height:.6f} "
            f"{(x1 - x0) / width:.6f} {(y1 - y0) / height:.6f}"
            for (x0, y0, x1, y1), label in zip(found.xyxy.tolist(), found.label, strict=True)
        ]

    def _save(self, path: Path, lines: Sequence[str]) -> None:
        content = "".join(f"{line}\n" for line in lines).encode()
        if path.is_file() and path.read_bytes() == content:
            return
        with naming_failures(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            with (self.path / RECEIPTS).open("ab", buffering=0) as receipts:
                receipts.write(b"\n" + self._receipt(path, content))
                os.fsync(receipts.fileno())  # Not even a power cut may leave a file without one.
        write_bytes(path, content)

    def _receipt(self, path: Path, content: bytes) -> bytes:
        name = os.fsencode(portable_name(path.relative_to(self.path)))
        return hashlib.sha256(name + b"\0" + content).hexdigest().encode()
