"""Labelled images in, and detections out: one module per annotation format."""

from subwindow.datasets.reading import Unlabelled, read_dataset
from subwindow.datasets.samples import Dataset, Sample

__all__ = ["Dataset", "Sample", "Unlabelled", "read_dataset"]
