"""Making a detector from labelled images. Only `Detector.train` imports it.

`run` reads a `dataset`, fits a method (`voting` or `plain`), and chooses its `thresholds`.
"""
