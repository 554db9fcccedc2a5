"""A result of a query."""

from dataclasses import dataclass, field
from pathlib import Path

CHANCE = 0.6  # Unrelated photographs seldom score more.


@dataclass(frozen=True)
class Hit:
    """An image in which an example was found.

    Attributes
    ----------
    path : Path
    box : (x0, y0, x1, y1)
        Half-open, in the pixels of the upright image.
    score : float
        The weight of the matched features in the box, where a perfect and unique match weighs 1,
        plus up to 0.5 for pixels that look alike.
    channels : str or None
        Those in which the index saw the image, as for `read_image`.
    """

    path: Path
    box: tuple[int, int, int, int]
    score: float
    channels: str | None = field(default=None, repr=False)

    @property
    def doubtful(self) -> bool:
        """Whether the score is no more than a chance resemblance can reach."""
        return self.score < CHANCE
