"""Options that the commands share."""

import re
from typing import Annotated

from cyclopts import Parameter

Flag = Annotated[bool, Parameter(negative="")]  # with no --no-… twin


def numbers(name: str, text: str | None) -> tuple[float, ...] | None:
    """The numbers of an option, as in ``64,48`` or ``64x48``. An aspect's may be ratios: 16:9."""
    if text is None:
        return None
    parts = re.split("[,xX×]", text)
    try:
        return tuple(map(_ratio if name == "aspect" else float, parts))
    except (ValueError, ZeroDivisionError):
        option = f"--{name.replace('_', '-')}"
        form = "16:9, 1.5 or LOW,HIGH" if name == "aspect" else "numbers with commas between"
        raise ValueError(f"{option} takes {form}, but got {text!r}") from None


def _ratio(text: str) -> float:
    width, colon, height = text.replace("/", ":").partition(":")
    return float(width) / float(height if colon else 1)
