"""The provably best bounding box, by Efficient Subwindow Search."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from subwindow._util.cluster import connect as connect
    from subwindow.baselines import exhaustive as exhaustive
    from subwindow.baselines import gradient_ascent as gradient_ascent
    from subwindow.baselines import sliding_window as sliding_window
    from subwindow.boxes import Detections as Detections
    from subwindow.collection.batch import detect_images as detect_images
    from subwindow.collection.counting import count_objects as count_objects
    from subwindow.collection.objects import measure_objects as measure_objects
    from subwindow.collection.results import ImageResult as ImageResult
    from subwindow.datasets import read_dataset as read_dataset
    from subwindow.detector import Detector as Detector
    from subwindow.evaluation.metrics import average_precision as average_precision
    from subwindow.evaluation.run import evaluate as evaluate
    from subwindow.features import Dinov2 as Dinov2
    from subwindow.features import Extractor as Extractor
    from subwindow.features import Sift as Sift
    from subwindow.features import Vocabulary as Vocabulary
    from subwindow.features import dense_sift as dense_sift
    from subwindow.features.keypoints import Keypoints as Keypoints
    from subwindow.heatmaps import fit_baseline as fit_baseline
    from subwindow.heatmaps import heatmap_boxes as heatmap_boxes
    from subwindow.images import IntensityRangeError as IntensityRangeError
    from subwindow.images import read_image as read_image
    from subwindow.locate import UnprovenWarning as UnprovenWarning
    from subwindow.locate import best_box as best_box
    from subwindow.locate import best_boxes as best_boxes
    from subwindow.locate import best_cuboid as best_cuboid
    from subwindow.locate import best_cuboids as best_cuboids
    from subwindow.quality.check import check_bound as check_bound
    from subwindow.quality.custom import Quality as Quality
    from subwindow.quality.histogram import ChiSquare as ChiSquare
    from subwindow.quality.histogram import Intersection as Intersection
    from subwindow.quality.prior import Prior as Prior
    from subwindow.quality.pyramid import Pyramid as Pyramid
    from subwindow.quality.pyramid import pyramid_counts as pyramid_counts
    from subwindow.quality.sum import BagOfWords as BagOfWords
    from subwindow.quality.sum import Sum as Sum
    from subwindow.quality.sum import WeightedPoints as WeightedPoints
    from subwindow.report.animation import animate_search as animate_search
    from subwindow.report.pictures import draw_boxes as draw_boxes
    from subwindow.report.sheet import contact_sheet as contact_sheet
    from subwindow.retrieval.hit import Hit as Hit
    from subwindow.retrieval.index import Index as Index
    from subwindow.search.boxset import BoxSet as BoxSet
    from subwindow.search.budget import Match as Match

# Public names and their modules, imported on first use so that `import subwindow` is instant.
_HOMES = {
    "BagOfWords": "quality.sum",
    "BoxSet": "search.boxset",
    "ChiSquare": "quality.histogram",
    "Detections": "boxes",
    "Detector": "detector",
    "Dinov2": "features",
    "Extractor": "features",
    "Hit": "retrieval.hit",
    "ImageResult": "collection.results",
    "Index": "retrieval.index",
    "IntensityRangeError": "images",
    "Intersection": "quality.histogram",
    "Keypoints": "features.keypoints",
    "Match": "search.budget",
    "Prior": "quality.prior",
    "Pyramid": "quality.pyramid",
    "Quality": "quality.custom",
    "Sift": "features",
    "Sum": "quality.sum",
    "UnprovenWarning": "locate",
    "Vocabulary": "features",
    "WeightedPoints": "quality.sum",
    "animate_search": "report.animation",
    "average_precision": "evaluation.metrics",
    "best_box": "locate",
    "best_boxes": "locate",
    "best_cuboid": "locate",
    "best_cuboids": "locate",
    "check_bound": "quality.check",
    "connect": "_util.cluster",
    "contact_sheet": "report.sheet",
    "count_objects": "collection.counting",
    "dense_sift": "features",
    "detect_images": "collection.batch",
    "draw_boxes": "report.pictures",
    "evaluate": "evaluation.run",
    "exhaustive": "baselines",
    "fit_baseline": "heatmaps",
    "gradient_ascent": "baselines",
    "heatmap_boxes": "heatmaps",
    "measure_objects": "collection.objects",
    "pyramid_counts": "quality.pyramid",
    "read_dataset": "datasets",
    "read_image": "images",
    "sliding_window": "baselines",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'subwindow' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"subwindow.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
