"""The files that make up a dataset."""

import logging
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from subwindow._util.files import PathLike, walk
from subwindow._util.listing import is_junk
from subwindow.datasets import splits, table
from subwindow.datasets.edits import OWN_FOLDERS, is_edit
from subwindow.datasets.formats import AnnotationReader
from subwindow.datasets.lookup import ROLES
from subwindow.datasets.yolo_config import YAML_SUFFIXES, Config, find_configs
from subwindow.images.folders import by_kind, is_image, kind_of

log = logging.getLogger(__name__)

_SPLIT_FOLDERS = {"train", "val", "valid", "test"}
_MASK_FOLDERS = ("SegmentationClass", "SegmentationObject")  # VOC names masks as their photographs
_DOCUMENT_SUFFIXES = {
    ".xml",
    ".json",
    ".txt",
    ".names",
    ".md",
    *table.SUFFIXES,
    *YAML_SUFFIXES,
}


class Layout:
    """What a folder, a YOLO YAML or a single annotation file takes in.

    Attributes
    ----------
    files : list of Path
        All that belongs to the dataset.
    unsplit : list of Path
        The files near it that are in no split.
    images : list of Path
        The images that annotations may mean: those in the folder given, or else the nearest.
    editable : list of Path
        The images whose labels from the labelling page count. A single file is read as it stands.
    saved : list of Path
        The files in which the page saved those, for images that may be gone.
    """

    def __init__(self, root: Path, images: PathLike | None) -> None:
        if images is not None and not Path(images).is_dir():
            raise FileNotFoundError(f"{images} is not a folder of images")
        is_yaml = not root.is_dir() and root.suffix.lower() in YAML_SUFFIXES
        self.is_whole = root.is_dir() or is_yaml
        folder = root if root.is_dir() else root.parent
        walked = list(walk(folder)) if self.is_whole else []
        nearby = foreign(walked, folder) if self.is_whole else [root]
        self.saved = [path for path in walked if is_edit(path) and path.parent != folder]
        configs = find_configs(nearby if root.is_dir() else [root])
        self.configs = configs or _configs_above(folder)
        self.reader = AnnotationReader(self.configs)

        by_image_sets = splits.from_image_sets(nearby)
        by_yaml = {} if by_image_sets else splits.from_yaml(configs, nearby)
        for split in by_yaml.values():
            split.files = foreign(split.files, folder)
        if by_yaml and not any(split.files for split in by_yaml.values()):
            _report_misleading(by_yaml, is_fatal=is_yaml and images is None)
            by_yaml = {}
        self.splits = by_image_sets or by_yaml or splits.from_names(folder, nearby, self.reader)
        if not (by_image_sets or by_yaml) and len(self.splits) < 2:
            self.splits = splits.from_lists(folder, nearby) or self.splits

        listed = dict.fromkeys(path for split in self.splits.values() for path in split.files)
        # A YAML's splits may lie elsewhere, and leave out much that is near it.
        self.files = list(listed) if "train" in by_yaml else list(dict.fromkeys([*nearby, *listed]))
        self.unsplit = [path for path in nearby if path not in listed]
        self.images = photographs(walk(Path(images))) if images else self._nearest_images(folder)
        near = self.images if images else [*self.images, *photographs(self.unsplit)]
        self.editable = list(dict.fromkeys(near)) if self.is_whole else []

    def report_other_files(self) -> None:
        """Count the files that are neither images nor labels, such as videos."""
        kinds = Counter(kind_of(path) for path in self.files if not is_image(path))
        if others := Counter({k: n for k, n in kinds.items() if k not in _DOCUMENT_SUFFIXES}):
            log.warning(f"passed over: {by_kind(others)}")

    def _nearest_images(self, folder: Path) -> list[Path]:
        found = photographs(self.files if self.is_whole else walk(folder))
        if not found and folder.resolve().name.lower() in ROLES:
            return photographs(walk(folder.resolve().parent))
        return found


def foreign(files: Iterable[Path], folder: Path) -> list[Path]:
    """Without the labelling page's folders, unless one was named, and tables of found objects."""
    kept = (p for p in files if OWN_FOLDERS.isdisjoint(p.parts[-2:-1]) or p.parent == folder)
    return [path for path in kept if not table.holds_detections(path)]


def _report_misleading(by_yaml: splits.Splits, is_fatal: bool) -> None:
    """Tell of a YAML none of whose paths leads to an image."""
    reason = next(iter(by_yaml.values())).missing[0].reason
    if is_fatal:
        raise ValueError(
            f"{reason}; mend its paths, name the dataset's folder, or that of the images with "
            "--images"
        )
    log.warning(f"{reason}; reading the files near it instead")


def _configs_above(folder: Path) -> list[Config]:
    """The class names of the dataset of which a folder such as `test` or `labels` is a part."""
    folder = folder.resolve()
    if folder.name.lower() not in ROLES | _SPLIT_FOLDERS:
        return []
    beside = sorted(path for path in folder.parent.iterdir() if not is_junk(path.name))
    return find_configs(beside) or _configs_above(folder.parent)


def photographs(files: Iterable[Path]) -> list[Path]:
    """The images among some files, without VOC's masks."""
    return [path for path in files if is_image(path) and path.parent.name not in _MASK_FOLDERS]
