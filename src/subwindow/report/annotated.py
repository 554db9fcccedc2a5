"""A folder of pictures that show what a detector found."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from subwindow.collection.batch import ImageResult
from subwindow.images import open_image, read_image
from subwindow.report.pictures import draw_boxes, save_picture

MARK = b"boxes drawn by subwindow"  # A JPEG comment that tells our pictures from the user's.


@dataclass(frozen=True)
class AnnotatedPictures:
    """Pictures under `folder`, named as their images are under `root`."""

    folder: Path
    root: str

    def without_own(self, images: Iterable[Path]) -> list[Path]:
        """The images less our earlier pictures. Raises if drawing would replace a user's file."""
        folder = self.folder.resolve()
        kept = [i for i in images if not (i.resolve().is_relative_to(folder) and _is_ours(i))]
        for target in map(self._target, kept):
            if target.exists() and not _is_ours(target):
                raise FileExistsError(
                    f"{target} would be replaced; choose a new folder for pictures"
                )
        return kept

    def draw(self, result: ImageResult) -> ImageResult:
        """Write the picture of a readable image, and pass the result on."""
        if (found := result.found) is not None:
            captions = [f"{n} {c:.2f}" for n, c in zip(found.label, found.confidence, strict=True)]
            picture = draw_boxes(read_image(result.path), found.xyxy, captions)
            picture.info["comment"] = MARK
            save_picture(picture, self._target(result.path))
        return result

    def _target(self, image: Path) -> Path:
        suffix = "" if image.suffix.lower() in (".jpg", ".jpeg") else ".jpg"
        return self.folder / (os.path.relpath(image, self.root) + suffix)


def _is_ours(path: Path) -> bool:
    try:
        with open_image(path) as picture:
            return picture.info.get("comment") == MARK
    except ValueError:
        return False
