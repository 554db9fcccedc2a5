"""From labelled photographs to boxes on new ones.

Detection (`voting`) runs `encoder`, `ensemble`, `instances`, `candidates` and `finisher` in turn.
Training runs `material`, `examples`, `descent`, `trial` and `verdict`. `plain` is the original
method, and `model` the public face of both.
"""

from subwindow.detector.model import Detector

__all__ = ["Detector"]
