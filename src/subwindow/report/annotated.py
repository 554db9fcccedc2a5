"""A folder of pictures that show what a detector found."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from subwindow.collection.batch import ImageResult
from subwindow.images import read_image
from subwindow.images.folders import is_drawn
from subwindow.report.pictures import captions_of, draw_boxes, save_picture


@dataclass(frozen=True)
class AnnotatedPictures:
    """Pictures under `folder`, named as their images are under `root`."""

    folder: Path
    root: str

    def without_own(self, images: Iterable[Path]) -> list[Path]:
        """The images less our earlier pictures. Raises if drawing would replace a user's file."""
        folder = self.folder.resolve()
        kept = [i for i in images if not (i.resolve().is_relative_to(folder) and is_drawn(i))]
        for target in map(self._target, kept):
            if target.exists() and not is_drawn(target):
                raise FileExistsError(
                    f"{target} would be replaced; choose a new folder for pictures"
                )
        return kept

    def draw(self, result: ImageResult) -> ImageResult:
        """Write the picture of a readable image, and pass the result on."""
        if (found := result.found) is not None:
            picture = draw_boxes(read_image(result.path), found.xyxy, captions_of(found))
            save_picture(picture, self._target(result.path))
        return result

    def _target(self, image: Path) -> Path:
        suffix = "" if image.suffix.lower() in (".jpg", ".jpeg") else ".jpg"
        return self.folder / (os.path.relpath(image, self.root) + suffix)
