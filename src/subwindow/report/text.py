"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, which would act or fail when shown."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
