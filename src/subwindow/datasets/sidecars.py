"""One image's labels in a moment, where reading all of a large folder's takes seconds."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from subwindow.datasets.annotations import Annotation
from subwindow.datasets.formats import AnnotationReader
from subwindow.datasets.layout import foreign, photographs
from subwindow.datasets.lookup import ImagePool, is_named_after
from subwindow.datasets.yolo_config import find_configs

_SUFFIXES = (".xml", ".json", ".txt")  # the richest format first, as the reader prefers them


class Sidecars:
    """The files of a folder that each label one image."""

    def __init__(self, folder: Path, files: Sequence[Path]) -> None:
        self._folder, self._walked = folder, files

    def of(self, image: Path) -> Annotation | None:
        """The annotation with an image's name and place, unless a richer format might have one."""
        stem = image.stem
        namesakes = [path for path in self._files if path.stem == stem]
        own = [
            path
            for path in namesakes
            if path.suffix.lower() == self._richest and is_named_after(path, image)
        ]
        pool = ImagePool(photographs(namesakes), namesakes)
        with suppress(ValueError):  # Reading the whole folder tells of it.
            annotations = next(self._reader.by_format(own, pool), [])
            if pool.find_all(annotations) == [image] and annotations[0].sidecar:
                return annotations[0]
        return None

    @cached_property
    def _files(self) -> list[Path]:
        return foreign(self._walked, self._folder)

    @cached_property
    def _richest(self) -> str | None:
        present = {path.suffix.lower() for path in self._files}
        return next((suffix for suffix in _SUFFIXES if suffix in present), None)

    @cached_property
    def _reader(self) -> AnnotationReader:
        return AnnotationReader(find_configs(self._files) if self._richest == ".txt" else [])
