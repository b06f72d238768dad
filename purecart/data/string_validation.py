"""Detection of numbers, dates and times that a file reader left as text."""

import re

from purecart.data.scalars import format_value
from purecart.errors import DataError

# These patterns detect and never parse. No parser serves: `float` and `fromisoformat` reject the
# localised forms to detect, `strptime` and `locale.atof` depend on the process's locale, and
# lenient parsers read levels such as "10-19" or "May" as dates.
_DIGITS = r"(?:\d+(?:[.,'\u2019\s]\d{2,3})*(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
#: One number amid any symbols, except those of a bound ("<5", "5+") or of a rank ("#5").
_NUMBER = re.compile(rf"(?:r\$|usd|eur|gbp|chf)?[^\w<>≤≥#]*{_DIGITS}[^\w+]*(?:usd|eur|gbp|chf)?")
#: A time of day, or a text that contains a day, a month and a year.
_DATE = re.compile(
    rf"\d\d?(?::\d\d)+(?: ?[ap]m)?|.*\d:\d\d:\d\d.*|(?:\w+, )?(?:\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?"
    rf"|\d\d?([-/.]) ?\d\d?\1 ?\d\d(?:\d\d)?|(?:\d\w*\W+{_MONTH}|{_MONTH}\W+\d\w*)\W+\d+)"
    r"(?:[t, ].*)?"
)
#: A number with a unit, a decimal fraction with a prefix, or a month. A few of these are levels.
_QUANTITY = re.compile(
    rf"-?{_DIGITS}\s?[^\d\s.,]\D{{0,7}}|(?:\D{{0,5}}[^\w.])?\d+[.,]\d+(?:[^\d.,].*)?"
    rf"|\d{{4}}-(?:0\d|1[012])|{_MONTH}\W\d{{4}}"
)
_PLACEHOLDER = re.compile(r"[\W_]*|n[./]?a\.?|nan|nat|null|none|missing|-?inf|#\S+|<na>|\\n", re.I)

#: Up to this many levels, seen this many times each on average, are a scale like 2, 4, "more".
_MAX_SCALE_LEVELS = 10
#: Up to this many quantities, like "36 months" and "60 months", are levels.
_MAX_QUANTITY_LEVELS = 30


def check_text(name: str, texts: list[str], row_count: int) -> None:
    """Raise DataError if the distinct `texts` are mostly numbers, or mostly dates and times."""
    # No number or date is long, and the bound keeps the patterns quick on any text.
    candidates = [text for text in texts if len(text) < 50 and not text.isalpha()]
    if not candidates:
        return
    numbers, dates, quantities = (
        {text for text in candidates if pattern.fullmatch(text.strip().lower())}
        for pattern in (_NUMBER, _DATE, _QUANTITY)
    )
    numbers |= quantities if len(quantities) > _MAX_QUANTITY_LEVELS else set()
    if not (matches := max(dates, numbers, key=len)):
        return
    non_matches = set(texts) - matches
    other_texts = {text for text in non_matches if not _PLACEHOLDER.fullmatch(text.strip())}
    is_scale = len(texts) <= _MAX_SCALE_LEVELS <= row_count / len(texts)
    if len(matches) <= len(other_texts) or (
        other_texts and is_scale and all(text.strip().isdecimal() for text in matches)
    ):
        return
    formatted = {text for text in matches if not re.fullmatch(r"-?\d+(?:\.\d+)?", text)}
    example = format_value.repr(min(other_texts or non_matches or formatted or matches))
    cause = f"and the value {example}" if non_matches else f"such as {example}"
    content = "dates or times" if matches is dates else "numbers"
    raise DataError(
        f"Column {name!r} holds {content} as text, {cause}. Convert it to {content}, with None for "
        f"missing values, or pass kinds={{{name!r}: 'nominal'}} to keep it as levels."
    )
