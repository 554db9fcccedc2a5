"""What a map's values mean: which are missing, and whether they are signed or logarithms."""

import logging
import math
from typing import Any, NamedTuple

import numpy as np

from subwindow._util.nodata import fill_value
from subwindow.heatmaps.resize import Map
from subwindow.quality.maps import as_floats, as_map, reject_non_finite

log = logging.getLogger(__name__)

_OVERSHOOT = 0.02  # by which log(p + ε) may pass 0


class Heatmap(NamedTuple):
    """A map whose cells have been sorted out."""

    values: Map
    known: Map  # the values that are neither missing nor forbidden
    missing: Any  # a mask, or False
    signed: bool
    log_peak: float | None  # of log-probabilities, whose `values` are then shares of the peak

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

    def with_nan(self) -> Map:
        """The `values` with NaN for all that are not known."""
        if self.known.size + np.count_nonzero(np.isnan(self.values)) == self.values.size:
            return self.values
        return np.where(self.missing | np.isinf(self.values), np.nan, self.values)

    def peak(self) -> float:
        """The highest value, in the units in which the map came."""
        return self.as_given(self.known.max()) if self.known.size else 0.0


def interpret(cells: Map) -> Heatmap:
    """Sort out the cells of one map, which may be a masked array."""
    return interpret_any(as_map(cells), np.ma.getmask(cells))


def interpret_any(cells: Map, mask: Any = np.ma.nomask) -> Heatmap:
    """As `interpret`, for a volume too. Masked cells are ``-inf`` already."""
    values = as_floats(cells)
    known, missing = _known_values(values)
    if (fill := fill_value(known)) is not None:
        known, missing = known[known != fill], missing | (values == fill)
    if not known.size:
        return Heatmap(values, known, missing, False, None)
    log_peak = float(known.max()) if _are_logarithms(known) else None
    if log_peak is not None:
        # Here -inf is a probability of 0, and only a mask forbids a cell.
        values = values - log_peak
        np.exp(values, out=values)
        values[mask] = -np.inf
        known = values[~(mask | missing)] if mask.any() or missing.any() else values
    signed = is_signed(known)
    if not signed and (lowest := _lowest_plausible(known)) > known.min():
        known, missing = known[known >= lowest], missing | (np.isfinite(values) & (values < lowest))
    if missing.any():
        log.info(f"{np.count_nonzero(missing):,} missing or stray cell(s) count as background")
    return Heatmap(values, known, missing, signed, log_peak)


def _known_values(values: Map) -> tuple[Map, Any]:
    """A map's finite values, and where it is NaN."""
    if -np.inf < values.min() <= values.max() < np.inf:
        return values, np.False_
    known, missing = values[np.isfinite(values)], np.isnan(values)
    if (values == np.inf).any():
        reject_non_finite(np.where(missing, 0, values))
    if missing.any() and not (known.size and known.min() < known.max()):
        reject_non_finite(values)  # NaN has taken the place of whatever the map showed.
    return known, missing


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
