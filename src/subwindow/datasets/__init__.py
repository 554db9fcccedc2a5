"""Labelled images in, and detections out: one module per annotation format."""

from subwindow.datasets.reading import Unlabelled, read_dataset
from subwindow.datasets.samples import Dataset, Sample, Skipped

__all__ = ["Dataset", "Sample", "Skipped", "Unlabelled", "read_dataset"]
