"""A folder of pictures that show what a detector found."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryFile

from subwindow._util.files import naming_failures, write_bytes
from subwindow.collection.batch import Draw
from subwindow.collection.output import Output, Write
from subwindow.collection.results import ImageResult
from subwindow.images.folders import is_drawn


@dataclass(frozen=True)
class PictureFolder(Output):
    """A JPEG for each file, which `draw` makes. Only our own earlier pictures are replaced."""

    draw: Draw

    title = "the pictures"
    is_folder = True

    def file_of(self, name: PurePath) -> Path:
        """Where an image's picture goes."""
        suffix = "" if name.suffix.lower() in (".jpg", ".jpeg") else ".jpg"
        return self.path / f"{name}{suffix}"

    def files(self, names: Sequence[PurePath]) -> Mapping[str, Path]:
        return {f"the picture of {name}": self.file_of(name) for name in names}

    def check(self, names: Sequence[PurePath]) -> None:
        for path in map(self.file_of, names):
            if os.path.isfile(path) and not is_drawn(path):  # noqa: PTH113
                raise FileExistsError(f"{path} would be replaced; choose a new folder for pictures")

    @contextmanager
    def writing(self) -> Iterator[Write]:
        def write(name: PurePath, result: ImageResult) -> None:
            if result.picture:
                write_bytes(self.file_of(name), result.picture)

        with naming_failures(self.path):  # Now, and not once for every image.
            self.path.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=self.path).close()
        yield write
