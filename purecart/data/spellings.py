"""Alternative spellings of one level: in case, in Unicode form, or as text and as a number."""

import unicodedata
from collections.abc import Hashable, Iterable
from contextlib import suppress

from purecart.errors import DataError


def fold_text(text: str) -> str:
    """Return `text` without differences of surrounding whitespace, case and Unicode form."""
    return (text if text.isascii() else _normalise_unicode(text)).strip().casefold()


def _normalise_unicode(text: str) -> str:
    """Decompose accents and compatibility characters, and remove zero-width spaces."""
    return unicodedata.normalize("NFKD", text).replace("\u200b", "").replace("\ufeff", "")


def get_spelling(level: Hashable) -> str:
    """Return the text that "01" shares with 1 and 1.0, and "TRUE" with True."""
    if isinstance(level, str):
        # A reader does not take underscores for digit separators, but `int` and `float` do.
        for parse in () if "_" in level else (int, float):
            with suppress(ValueError):
                return get_spelling(parse(level))
    elif isinstance(level, float) and level.is_integer():
        return str(int(level))
    return str(level).strip().lower()


def describe_spellings(first: str, second: str) -> str:
    """Name two texts with the same `fold_text`, escaped if they may print identically."""
    if _normalise_unicode(first) == _normalise_unicode(second):
        return f"{first!a} and {second!a}, which differ only in Unicode form"
    return f"{first!r} and {second!r}, which differ only in case"


def check_spellings(name: str, texts: Iterable[str]) -> None:
    """Raise DataError if two of `texts` differ only in case or in Unicode form."""
    seen: dict[str, str] = {}
    for text in sorted(map(str.strip, texts)):
        if (first := seen.setdefault(fold_text(text), text)) != text:
            raise DataError(
                f"Column {name!r} holds {describe_spellings(first, text)}. Use one spelling, or "
                f"pass kinds={{{name!r}: 'nominal'}} to declare them distinct levels."
            )
