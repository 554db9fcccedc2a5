"""The files that make up a dataset."""

from collections.abc import Iterable
from pathlib import Path

from subwindow._util.files import PathLike, is_junk, walk
from subwindow.datasets.matching import ROLES
from subwindow.datasets.splits import find_splits
from subwindow.datasets.yolo import Config, find_configs
from subwindow.images import is_image

_SPLIT_FOLDERS = {"train", "val", "valid", "test"}
_MASK_FOLDERS = ("SegmentationClass", "SegmentationObject")  # VOC names masks as their photographs


class Layout:
    """What a folder, a YOLO YAML or a single annotation file takes in."""

    def __init__(self, root: Path) -> None:
        self.is_whole = root.is_dir() or root.suffix.lower() in (".yaml", ".yml")
        self._folder = root if root.is_dir() else root.parent
        nearby = list(walk(self._folder)) if self.is_whole else [root]
        configs = find_configs(nearby if root.is_dir() else [root])
        self.configs = configs or _configs_above(self._folder)
        self.splits = find_splits(self._folder, nearby, configs)
        listed = [path for members in self.splits.values() for path in members]
        # A YAML's splits may lie elsewhere, and leave out much that is near it.
        by_yaml = any(map(is_image, listed)) and any("train" in c.fields for c in configs)
        self.files = list(dict.fromkeys(listed if by_yaml else nearby))
        self.unsplit = sorted({*nearby} - {*listed})

    def pictures(self, images: PathLike | None) -> list[Path]:
        """The images that annotations may mean: those under `images`, or else the nearest."""
        if images is not None:
            if not Path(images).is_dir():
                raise FileNotFoundError(f"{images} is not a folder of images")
            return _photographs(walk(Path(images)))
        found = _photographs(self.files) or _photographs(walk(self._folder))
        if not found and self._folder.resolve().name.lower() in ROLES:
            return _photographs(walk(self._folder.resolve().parent))
        return found


def _configs_above(folder: Path) -> list[Config]:
    """The class names of the dataset of which a folder such as `test` or `labels` is a part."""
    folder = folder.resolve()
    if folder.name.lower() not in ROLES | _SPLIT_FOLDERS:
        return []
    beside = sorted(path for path in folder.parent.iterdir() if not is_junk(path.name))
    return find_configs(beside) or _configs_above(folder.parent)


def _photographs(files: Iterable[Path]) -> list[Path]:
    return [path for path in files if is_image(path) and path.parent.name not in _MASK_FOLDERS]
