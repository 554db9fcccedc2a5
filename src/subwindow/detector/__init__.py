"""From labelled photographs to boxes on new ones."""

from subwindow.detector.model import Detector

__all__ = ["Detector"]
