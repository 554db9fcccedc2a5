"""Labelled images: one module per annotation format."""

from subwindow.datasets.memory import Labelled, dataset_in_memory
from subwindow.datasets.reading import Unlabelled, read_dataset
from subwindow.datasets.samples import Dataset, Sample, Skipped

__all__ = [
    "Dataset",
    "Labelled",
    "Sample",
    "Skipped",
    "Unlabelled",
    "dataset_in_memory",
    "read_dataset",
]
