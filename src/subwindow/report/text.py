"""Users' text, made safe and legible to show."""

import unicodedata


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, which would act or fail when shown."""
    return "".join(
        ascii(each)[1:-1] if unicodedata.category(each) in ("Cc", "Cs") else each for each in text
    )
