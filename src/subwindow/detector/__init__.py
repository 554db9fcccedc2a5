"""What a saved model needs to run. `training/` makes such models.

Detection (`voting`) runs `pyramid`, `head`, `instances`, `confidence`, `box_search` and `refiner`
in turn. `plain` is the original method, and `model` the public face of both.
"""

from subwindow.detector.model import Detector

__all__ = ["Detector"]
