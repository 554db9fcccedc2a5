"""From an image to located descriptors, or to visual words."""

from subwindow.features.dinov2 import Dinov2
from subwindow.features.extractor import Extractor, as_extractor, describe_extractor
from subwindow.features.keypoints import Keypoints
from subwindow.features.pca import Pca
from subwindow.features.sift import Sift, dense_sift
from subwindow.features.vocabulary import Vocabulary

__all__ = [
    "Dinov2",
    "Extractor",
    "Keypoints",
    "Pca",
    "Sift",
    "Vocabulary",
    "as_extractor",
    "dense_sift",
    "describe_extractor",
]
