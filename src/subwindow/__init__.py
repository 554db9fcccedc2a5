"""The provably best bounding box, by Efficient Subwindow Search."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from subwindow.locate import UnprovenWarning as UnprovenWarning
    from subwindow.locate import best_box as best_box
    from subwindow.locate import best_boxes as best_boxes
    from subwindow.quality.sum import BagOfWords as BagOfWords
    from subwindow.quality.sum import Sum as Sum
    from subwindow.quality.sum import WeightedPoints as WeightedPoints
    from subwindow.search.budget import Match as Match

# Public names and their modules, imported on first use so that `import subwindow` is instant.
_HOMES = {
    "BagOfWords": "quality.sum",
    "Match": "search.budget",
    "Sum": "quality.sum",
    "UnprovenWarning": "locate",
    "WeightedPoints": "quality.sum",
    "best_box": "locate",
    "best_boxes": "locate",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'subwindow' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"subwindow.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
