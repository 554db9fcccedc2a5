"""A result of a query."""

from dataclasses import dataclass, field
from pathlib import Path

CHANCE = 0.6  # Scores are scaled so that about one query in a hundred gets more by chance.

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Hit:
    """An image in which an example was found.

    Attributes
    ----------
    path : Path
    box : (x0, y0, x1, y1)
        Of the best copy. Half-open, in the pixels of the upright image.
    score : float
        Of the best copy. It grows with the features that agree on it, and with how well its edges
        follow the example's.
    channels : str or None
        Those in which the index saw the image, as for `read_image`.
    others : tuple of (box, score)
        The further copies in the image, best first. None of them is doubtful.
    """

    path: Path
    box: Box
    score: float
    channels: str | None = field(default=None, repr=False)
    others: tuple[tuple[Box, float], ...] = ()

    @property
    def boxes(self) -> list[Box]:
        """Of every copy, best first."""
        return [self.box, *(box for box, _ in self.others)]

    @property
    def scores(self) -> list[float]:
        """Of every copy, best first."""
        return [self.score, *(score for _, score in self.others)]

    @property
    def doubtful(self) -> bool:
        """Whether the score is no more than a chance resemblance can reach."""
        return self.score < CHANCE
