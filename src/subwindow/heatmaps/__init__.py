"""From class-activation, saliency and anomaly maps to boxes."""

from subwindow.heatmaps.boxes import HeatmapBoxes, heatmap_boxes
from subwindow.heatmaps.fitting import fit_baseline

__all__ = ["HeatmapBoxes", "fit_baseline", "heatmap_boxes"]
