"""Which values of a deep image are black and white. A few pixels never decide that."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow.images.loaded import Pixels

Level = float | tuple[float, ...]  # for all channels, or for each
IntensityRange = tuple[Level, Level]

_FULL_SCALES = (1, 255, 1023, 4095, 16383, 65535)
_TAIL = 0.005  # the share of pixels at either end that may be clipped
_FEW = 16  # pixels; on a blank background, any more are the signal
_SAMPLE = 2**16  # pixels; enough for any quantile here
_DIM = 1 / 32  # of the common range; a channel with less would all but vanish in it


class IntensityRangeError(ValueError):
    """An image lies so far outside a model's intensity range that the model cannot see it."""


class Limits(NamedTuple):
    """Where one channel's values lie, and a step between neighbours that few exceed."""

    low: float
    high: float
    noise: float

    @property
    def is_blank(self) -> bool:
        """Whether noise alone explains the spread."""
        return not self.high - self.low > 2 * self.noise


def robust_limits(pixels: Pixels, objects: NDArray[np.bool_] | None = None) -> list[Limits]:
    """The limits of each channel of ``(H, W, C)``, without hot, dead and missing pixels.

    They also cover the pixels marked as `objects`, however few those are.
    """
    return [_channel_limits(pixels[..., channel], objects) for channel in range(pixels.shape[2])]


def default_range(pixels: Pixels) -> IntensityRange:
    """The customary full scale if the values fill a quarter of it, and else their own limits."""
    limits = robust_limits(pixels)
    low, high, noise = _envelope(limits)
    # A hundredth over still fits, as resampling overshoots.
    scale = next((each for each in _FULL_SCALES if -0.01 <= low / each <= high / each <= 1.01), 0)
    if scale and (low == high or high - low >= scale / 4):
        is_photograph = scale <= 255 and len(limits) == 3
        return (0, scale) if is_photograph else _covering(limits, 0, scale)
    # Keep a sensor's noise faint and its level dark, where the units are counts or fractions.
    are_counts = not np.any(_sample(pixels[..., 0]) % 1)
    widest = 255 if are_counts else 1 / 4 if scale == 1 else 0
    spare = max(0, min(16 * noise, widest) - (high - low))
    return _covering(limits, low - spare / 8, high + spare * 7 / 8)


def learned_range(
    labelled: Sequence[Sequence[Limits]], others: Sequence[Sequence[Limits]]
) -> IntensityRange:
    """A range that covers many images' limits, but for those far from most labelled ones."""
    images = [*labelled, *others]
    if len({len(limits) for limits in images}) > 1:
        images = [[_envelope(limits)] for limits in images]
    lows, highs, noises = np.transpose(images)  # each by channel and image
    count = len(labelled) or len(images)
    odd = math.ceil(count / 10) if count > 2 else 0
    limits = []
    for low, high, noise in zip(lows, highs, noises, strict=True):
        floor, ceiling = _trimmed(low[:count], odd)[0], _trimmed(high[:count], odd)[1]
        reach = ceiling - floor
        low, high = low[low >= floor - reach], high[high <= ceiling + reach]
        limits.append(Limits(float(low.min()), float(high.max()), float(np.median(noise))))
    return _covering(limits, *_envelope(limits)[:2])


def to_8_bits(pixels: Pixels, intensity_range: IntensityRange) -> NDArray[np.uint8]:
    """Scale so that the range spans 0 to 255. Missing pixels are black."""
    low, high = np.array(intensity_range, np.float64)
    span = np.where(high == low, 1, high - low)
    fits_float32 = np.all((np.abs(low) / 10_000 < span) & (span > 1e-30) & (span < 1e30))
    precision = np.float32 if fits_float32 else np.float64
    with np.errstate(over="ignore"):
        scaled = np.subtract(np.ma.getdata(pixels), low, dtype=precision)
        scaled *= (255 / span).astype(precision)
    if pixels.dtype.kind == "f" or np.ma.is_masked(pixels):
        scaled[~_is_present(pixels)] = 0
    return np.asarray(scaled.clip(0, 255, out=scaled).round(out=scaled), np.uint8)


def percentiles(pixels: Pixels) -> NDArray[np.float64]:
    """Each channel's 101 percentiles, as ``(101, C)``: all that `check_range` needs of an image."""
    samples = (_sample(pixels[..., channel]) for channel in range(pixels.shape[2]))
    return np.transpose([np.percentile(each, range(101), method="nearest") for each in samples])


def check_range(values: NDArray[np.float64], intensity_range: IntensityRange, name: str) -> None:
    """Refuse an image, known by its `percentiles`, that the range would leave black or white."""
    low, high = np.array(intensity_range, np.float64)
    if low.size not in (1, values.shape[1]):
        raise IntensityRangeError(
            f"{name} has {values.shape[1]} channel(s), but the model's range is for {low.size}"
        )
    beyond = np.maximum(low - values, values - high) / np.where(high == low, 1, high - low)
    is_clipped = ((beyond > 0.1).mean(axis=0) > 0.5) | ((beyond > 1).mean(axis=0) > 0.1)
    least, most = values[1].min(), values[-2].max()
    # Fractions lie within a range of counts, but wholly in its first grey level.
    are_fractions = most <= 1.01 and np.any(values % 1) and np.min(high - low) >= 128
    if is_clipped.any() or are_fractions:
        raise IntensityRangeError(
            f"{name} has values from {least:g} to {most:g}, which do not fit the model's range of "
            f"{low.min():g} to {high.max():g}; rescale it, or train on images like it"
        )


def _covering(limits: Sequence[Limits], low: float, high: float) -> IntensityRange:
    """One range for all channels, which keeps colours, unless it would hide what some show."""
    is_dim = [not each.is_blank and each.high - each.low < _DIM * (high - low) for each in limits]
    if not any(is_dim):
        return low, high
    # A dim channel may lie far from the others, and so have widened the common range.
    lows, highs = zip(*((low, high) if each.is_blank else each[:2] for each in limits), strict=True)
    return lows, highs


def _channel_limits(channel: Pixels, objects: NDArray[np.bool_] | None) -> Limits:
    import cv2

    centre, present = float(np.median(_sample(channel))), _is_present(channel)
    with np.errstate(over="ignore", invalid="ignore"):
        # About their centre, any values fit the float32 that OpenCV needs.
        exact = np.result_type(channel.dtype, np.float32)
        offsets = np.subtract(np.ma.getdata(channel), centre, dtype=exact)
        offsets = offsets.astype(np.float32, copy=False)
        offsets[~present] = 0
        rows = np.s_[:: 1 + channel.size // _SAMPLE]
        steps = np.ma.masked_array(np.abs(np.diff(offsets[rows])), ~present[rows, 1:])
    noise = float(np.quantile(_sample(steps), 0.9, method="lower"))
    # A median of 3×3 removes single pixels and lines, except along the border.
    inner = np.s_[1:-1, 1:-1] if min(channel.shape) > 2 else np.s_[:, :]
    smooth, present = cv2.medianBlur(offsets, 3)[inner], present[inner]
    sample = _sample(np.ma.masked_array(smooth, ~present))
    low, high = _trimmed(sample, _TAIL * len(sample))
    if Limits(low, high, noise).is_blank:
        tails = smooth[((smooth < low) | (smooth > high)) & present]
        few = int(min(_FEW, _TAIL * smooth.size))
        low, high = _trimmed(np.append(tails, [low, high] * (few + 1)), few)
    if objects is not None and (marked := smooth[objects[inner] & present]).size:
        darkest, brightest = _trimmed(marked, _TAIL * marked.size)
        low, high = min(low, darkest), max(high, brightest)
    return Limits(centre + low, centre + high, noise)


def _trimmed(values: Pixels, count: float) -> tuple[float, float]:
    """The extremes that remain when so many values are left out at either end."""
    ranks = [int(count), len(values) - 1 - int(count)]
    low, high = np.partition(values, ranks)[ranks].tolist()
    return low, high


def _envelope(limits: Sequence[Limits]) -> Limits:
    lows, highs, noises = zip(*limits, strict=True)
    return Limits(min(lows), max(highs), max(noises))


def _sample(values: Pixels) -> NDArray[np.float64]:
    """Some of the values that are present, evenly spread; a zero if there are none."""
    step = math.ceil((values.size / _SAMPLE) ** (1 / values.ndim)) | 1
    for each in (values[(slice(None, None, step),) * values.ndim], values):
        if (present := _is_present(each)).any():
            return np.asarray(np.ma.getdata(each)[present], np.float64)
    return np.zeros(1)


def _is_present(pixels: Pixels) -> NDArray[np.bool_]:
    finite: NDArray[np.bool_] = np.isfinite(np.ma.getdata(pixels))
    return finite & ~np.ma.getmaskarray(pixels) if np.ma.is_masked(pixels) else finite
