"""From class-activation, saliency and anomaly maps to boxes."""

from subwindow.heatmaps.boxes import HeatmapBoxes, heatmap_boxes

__all__ = ["HeatmapBoxes", "heatmap_boxes"]
