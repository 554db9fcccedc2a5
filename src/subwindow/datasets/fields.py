"""Numbers, flags and names, as annotation files spell them."""

import re
import reprlib
import unicodedata
from collections.abc import Iterable
from typing import Any

MAX_NAME_LENGTH = 256

_GROUPED_OR_DECIMAL = re.compile(r"[-+]?([1-9]\d{0,2})([.,])\d{3}")  # as 1,250 or 1.250
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([\s'’.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_SPLIT = re.compile(r"(?<![a-z])(trainval|train|val|test)(?:ing|id|idation)?(?![a-z])")


def number(value: Any, decimal_mark: str | None = None) -> float:
    """A finite number from a field, whose decimal mark may be a comma.

    `decimal_mark` tells what 1.250 or 1,250 means, and is "" if that is unknown. By default the
    first is a decimal, and the second is refused.
    """
    if isinstance(value, str) and (decimal_mark is not None or "," in value):
        value = _with_decimal_point(normalised(value), decimal_mark)
    try:
        if abs(result := float(value)) < 1e12:
            return result
    except (TypeError, ValueError):
        pass
    raise ValueError(f"expected a number, but found {reprlib.repr(value)}")


def _with_decimal_point(text: str, decimal_mark: str | None) -> str:
    if grouped := _GROUPED.fullmatch(text):
        is_unclear = _GROUPED_OR_DECIMAL.fullmatch(text)
        if is_unclear and not decimal_mark:
            whole, fraction = text.split(grouped[1])
            raise ValueError(
                f"{text!r} may mean {whole}{fraction} or {whole}.{fraction}; write it without a "
                "thousands separator, or with another number of decimals"
            )
        if not is_unclear or grouped[1] != decimal_mark:
            text = text.replace(grouped[1], "")
    return text.replace(",", ".")


def find_decimal_mark(coordinates: Iterable[str], point_is_decimal: bool) -> str:
    """The one decimal mark that a table's numbers are seen to use, if there is one."""
    texts = set(filter(None, coordinates))
    # Grouping would leave the small numbers bare, and no image is 100,000 pixels wide.
    most_thousands = 99 if any(text.isdecimal() for text in texts) else 9
    marks = set()
    for text in texts:
        unclear = _GROUPED_OR_DECIMAL.fullmatch(text)
        if not unclear or int(unclear[1]) > most_thousands:
            marks.update(re.findall("[.,]", text)[-1:])
    if not marks and point_is_decimal and any("." in text for text in texts):
        return "."
    return marks.pop() if len(marks) == 1 else ""


def is_set(flag: object) -> bool:
    """Whether a field such as `difficult` says yes."""
    return str(flag).strip().lower() in ("1", "1.0", "1,0", "true", "yes", "y")


def class_name(value: Any) -> str:
    """A class name from a field."""
    name = str(value).strip() if isinstance(value, str | int) else ""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ValueError(
            f"expected a class name of 1 to {MAX_NAME_LENGTH} characters, "
            f"but found {reprlib.repr(value)}"
        )
    return name


def normalised(text: str) -> str:
    """Text without what only Unicode tells apart: split accents, wide letters, hard spaces."""
    return unicodedata.normalize("NFKC", text).strip()


def stated_size(width: Any, height: Any) -> tuple[float, float]:
    """An image's size as a file gives it; 0 stands for unknown."""
    return number(width or 0), number(height or 0)


def split_name(name: str) -> str | None:
    """The split that a name such as `valid` or `instances_train2017` speaks of."""
    found = _SPLIT.search(name.lower())
    return found[1] if found else None


def stated_split(name: str) -> str:
    """The split that a field names. People mark only what they hold out."""
    return split_name(name) or name.strip().lower() or "train"
