"""Labelled images in, and detections out: one module per annotation format."""

from subwindow.datasets.reading import Unlabelled, read_dataset
from subwindow.datasets.samples import Dataset, Sample
from subwindow.datasets.writers import coco_results, yolo_labels

__all__ = ["Dataset", "Sample", "Unlabelled", "coco_results", "read_dataset", "yolo_labels"]
