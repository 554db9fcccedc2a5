"""How large a lead must be to count, where floats are rounded."""

import math
from typing import NamedTuple

from subwindow._util.jit import jitable

# Scores that differ by less than this share of their size are a tie.
TOLERANCE = 1e-12
# The error of a difference of running sums, as a share of all that was summed.
ROUNDING = 1e-14
# Such an error may be taken for a tie if it is below this share of the score...
NEGLIGIBLE = 1e-9
# ...or, where the score is 0 but for that error, below this share of every single term.
NEGLIGIBLE_IN_A_TERM = 1e-3


class Rounding(NamedTuple):
    """The error that a quality's bounds allow for, and the finest term that it could hide."""

    error: float = 0.0
    finest: float = 0.0

    def beside(self, other: "Rounding") -> "Rounding":
        """That of the sum of two qualities."""
        return Rounding(self.error + other.error, min(self.finest, other.finest))


@jitable
def is_negligible(rounding: Rounding, score: float) -> bool:
    error, finest = rounding
    return error <= NEGLIGIBLE * abs(score) or abs(score) <= error <= NEGLIGIBLE_IN_A_TERM * finest


@jitable
def bar_above(score: float, share: float) -> float:
    """What a box has to exceed to beat a score, if leads up to this share of it are ties."""
    return score if score == -math.inf else score + share * abs(score)


@jitable
def bar_despite(score: float, rounding: Rounding) -> float:
    """As `bar_above`, where bounds are raised by their rounding: ties need not stay open.

    An error that is not negligible earns nothing, so the sets that it might hide are searched.
    """
    allowance = 2 * rounding.error if is_negligible(rounding, score) else 0.0
    return bar_above(score, TOLERANCE) + allowance


@jitable
def exceeds(score: float, bound: float, rounding: Rounding) -> bool:
    """Whether a score is above its bound by more than rounding explains."""
    return score > bound and score - bound > NEGLIGIBLE * abs(score) + rounding.error
