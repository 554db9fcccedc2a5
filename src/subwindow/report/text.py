"""Users' text, made safe and legible to show."""

import unicodedata

# Controls, undecodable bytes and line breaks; and the marks that make text run backwards.
_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
_DIRECTIONS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def printable(text: str) -> str:
    """Spell out the characters that would act, or fail, when shown."""
    if text.isprintable():
        return text
    return "".join(ascii(each)[1:-1] if _acts(each) else each for each in text)


def _acts(character: str) -> bool:
    return (
        unicodedata.category(character) in _CATEGORIES
        or unicodedata.bidirectional(character) in _DIRECTIONS
    )
