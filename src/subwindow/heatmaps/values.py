"""What a map's values mean: which are missing, and whether they are signed or logarithms."""

import logging
import math
from typing import Any, NamedTuple

import numpy as np

from subwindow._util.nodata import fill_value
from subwindow.heatmaps.resize import Map, laid_out, strips
from subwindow.quality.maps import as_floats, as_map, reject_non_finite

log = logging.getLogger(__name__)

_OVERSHOOT = 0.02  # by which log(p + ε) may pass 0


class Heatmap(NamedTuple):
    """A map or a volume whose cells have been sorted out. They are not copied."""

    cells: Map  # as they came; of a volume, its slices one below the other
    height: int  # of a slice, or of the whole map
    mask: Map  # of the cells that a masked array forbids
    known: Map  # the `values` that are neither missing nor forbidden; if many, a sample
    fill: float | None = None  # the cell that stands for no data
    log_peak: float | None = None  # of log-probabilities, whose `values` are shares of the peak
    lowest: float = -math.inf  # of the `values` that are no strays
    signed: bool = False

    def values(self, part: Any = ...) -> Map:
        """Some cells as floats, with NaN where they are missing, and -inf where forbidden."""
        values = as_floats(self.cells[part])
        if self.fill is not None:
            values = np.where(values == self.fill, np.nan, values)
        if self.log_peak is not None:
            # Here -inf is a probability of 0, and only a mask forbids a cell.
            values = np.where(self.mask[part], -np.inf, np.exp(values - self.log_peak))
        if self.lowest > -math.inf:
            values = np.where((-np.inf < values) & (values < self.lowest), np.nan, values)
        return values

    def with_nan(self, part: Any) -> Map:
        """Some `values`, with NaN for the forbidden ones too."""
        values = self.values(part)
        return np.where(values == -np.inf, np.nan, values)

    def is_constant(self) -> bool:
        return not self.known.size or bool(self.known.min() == self.known.max())

    def as_given(self, level: float) -> float:
        """A level of `values` in the units in which the map came."""
        if self.log_peak is None:
            return float(level)
        return self.log_peak + math.log(max(level, np.finfo(float).tiny))

    def as_searched(self, level: float) -> float:
        """The reverse of `as_given`, for a level up to the peak."""
        return level if self.log_peak is None else math.exp(level - self.log_peak)

    def at_share(self, share: float) -> float:
        """The level so far up the range of `values`, in the units in which the map came."""
        low, high = float(self.known.min()), float(self.known.max())
        return self.as_given(low + share * (high - low))

    def peak(self) -> float:
        """The highest value, in the units in which the map came."""
        return self.as_given(self.known.max()) if self.known.size else 0.0


def interpret(cells: Map) -> Heatmap:
    """Sort out the cells of one map, which may be a masked array."""
    return interpret_any(as_map(cells), np.ma.getmask(cells))


def interpret_any(cells: Map, mask: Any = np.ma.nomask) -> Heatmap:
    """As `interpret`, for a volume too. Masked cells are ``-inf`` already."""
    rows = laid_out(cells)
    heatmap = Heatmap(rows, cells.shape[-2], np.broadcast_to(mask, rows.shape), np.zeros(0))
    known, missing = _known_values(heatmap)
    if np.fmax.reduce(rows, axis=None) == np.inf:
        reject_non_finite(np.where(np.isnan(cells), 0, cells))
    if missing and not (known.size and known.min() < known.max()):
        reject_non_finite(cells)  # NaN has taken the place of whatever the map showed.
    if (fill := fill_value(known)) is not None:
        heatmap = heatmap._replace(fill=fill)
        known, missing = _known_values(heatmap)
    if not known.size:
        return heatmap
    if _are_logarithms(known):
        heatmap = heatmap._replace(log_peak=float(known.max()))
        known, missing = _known_values(heatmap)
    signed = is_signed(known)
    if not signed and (lowest := _lowest_plausible(known)) > known.min():
        heatmap = heatmap._replace(lowest=lowest)
        known, missing = _known_values(heatmap)
    if missing:
        log.info(f"{missing:,} missing or stray cell(s) count as background")
    return heatmap._replace(known=known, signed=signed)


def _known_values(heatmap: Heatmap) -> tuple[Map, int]:
    """The finite values, or a fair sample of each strip's with its extremes; and how many NaN."""
    parts, samples, missing = strips(heatmap.cells), [], 0
    for values in map(heatmap.values, parts):
        finite = values[np.isfinite(values)]
        missing += int(np.isnan(values).sum())
        if len(parts) > 1 and finite.size:
            drawn = np.random.default_rng(0).choice(finite, finite.size // len(parts) // 4)
            finite = np.append(drawn, [finite.min(), finite.max()])
        samples.append(finite)
    return np.concatenate(samples), missing


def _are_logarithms(values: Map) -> bool:
    """Whether varied values are at most 0, or pass it by a hair beside their depth."""
    peak = float(values.max())
    if peak > _OVERSHOOT or peak == values.min():
        return False
    return peak <= 0 or bool(np.median(values) < -100 * peak)


def is_signed(values: Map) -> bool:
    """Whether negative values are evidence against an object, not overshoot or a few strays."""
    clearly_negative = np.count_nonzero(values < min(0, -0.1 * values.max()))
    return bool(clearly_negative > _few(values) or 2 * np.count_nonzero(values < 0) > values.size)


def _lowest_plausible(values: Map) -> float:
    """The level under which a few cells are strays: as far below the rest as those span."""
    few, low, high = _few(values), float(values.min()), float(values.max())
    if np.count_nonzero(values <= low / 2 + high / 2) > few:
        return low
    floor = float(np.partition(values, few, axis=None)[few])
    return floor - (high - floor)


def _few(values: Map) -> int:
    """One cell in a hundred, and at least one unless the map is tiny."""
    return min(math.ceil(values.size / 100), values.size // 16)
