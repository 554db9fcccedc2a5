"""Which of an image's channels are seen, and how a stack is flattened."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from subwindow.images.loaded import LoadedImage, Pixels

Channels = str | int | Sequence[str | int]

PROJECTIONS = ("max", "mean", "min")


class Selection(NamedTuple):
    """Up to three channels, counted from 1 as in ImageJ and GDAL, and a projection of a stack."""

    numbers: tuple[int, ...] = ()
    projection: str | None = None

    @classmethod
    def parse(cls, channels: Channels | None) -> Self:
        """From a user's ``2``, ``(4, 3, 2)``, ``"max"`` or ``"max,1,3"``."""
        if channels is None:
            return cls()
        words = [word.strip() for word in ",".join(map(str, np.ravel(channels))).lower().split(",")]
        numbers = tuple(int(word) for word in words if word.isdecimal() and int(word))
        projections = [word for word in words if word in PROJECTIONS]
        if len(numbers) + len(projections) < len(words) or len(numbers) > 3 or projections[1:]:
            raise ValueError(
                "channels must be up to three numbers from 1, or one of max, mean and min for a "
                f"stack, or both, as in max,1,3; but got {channels!r}"
            )
        return cls(numbers, projections[0] if projections else None)

    def __str__(self) -> str:
        return ",".join(map(str, filter(None, (self.projection, *self.numbers))))

    def apply(self, image: LoadedImage) -> tuple[Pixels, Pixels | None]:
        """The chosen planes and channels, masked where missing, and where they are transparent."""
        pixels, transparent = image.pixels, None
        if self.numbers:
            if pixels.shape[3] == 1 and not self.projection:
                pixels = pixels.swapaxes(0, 3)  # Many programs save each channel as a page.
            if max(self.numbers) > pixels.shape[3]:
                raise ValueError(
                    f"{image.name} has no channel {max(self.numbers)}, only {pixels.shape[3]}"
                )
            pixels = pixels[..., np.subtract(self.numbers, 1)]
        elif image.has_alpha:
            pixels, clear = pixels[..., :-1], np.ma.getdata(pixels[..., -1:]) == 0
            if clear.any():
                pixels = np.ma.masked_where(np.broadcast_to(clear, pixels.shape), pixels)
                transparent = clear.all(axis=0)
        if self.projection and len(pixels) > 1:
            planes = np.ma.masked_invalid(pixels) if pixels.dtype.kind == "f" else pixels
            flat = getattr(planes, self.projection)(axis=0, keepdims=True)
            pixels = flat.round().astype(np.uint8) if pixels.dtype == np.uint8 else flat
        return pixels, transparent


def has_channels_last(shape: tuple[int, ...]) -> bool:
    """Whether three unnamed axes are far more like ``(H, W, C)`` than a stack ``(N, H, W)``."""
    short, long = sorted(shape[:2])
    is_sliver = shape[1] * short > 2 * long * shape[2]  # twice as elongated as the first two axes
    is_square = 4 < short == long != shape[2]  # such as a network's 7×7×512 features
    return shape[2] <= 4 < short or (is_sliver and shape[2] < short) or is_square


def looks_like_alpha(channel: Pixels) -> bool:
    """Whether a channel is evenly translucent, or mostly opaque where it is not transparent.

    Arrays do not say what a fourth channel is, and GDAL and tifffile call any fourth one alpha.
    """
    top = channel.max()
    at_top = np.count_nonzero(channel == top)
    is_opaque = top in ((255,) if channel.dtype == np.uint8 else (1, 255, 65535))
    is_cut_out = is_opaque and 2 * at_top > np.count_nonzero(channel)
    return bool(is_cut_out or (top and at_top == channel.size))
