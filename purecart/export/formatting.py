"""Formatting of names, thresholds and questions for display. Only a `Notation` rounds them."""

import math
import re
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from functools import lru_cache
from itertools import chain

from purecart.data.scalars import decode_value
from purecart.data.schema import MICROSECONDS_PER_DAY, Column, Level, Schema
from purecart.export.notation import EXACT_NOTATION, Notation
from purecart.tree.questions import Groups, IsMissing, Question, Terms, Threshold

_END_OF_DAY = MICROSECONDS_PER_DAY - 0.001

# The operators and keywords that the exports put between names.
_SYNTAX = re.compile(
    r"""[<>={}\[\],:;?*+|'"\\→≤…]|^[ (]| $|^$|^missing$|(^| )(and|or|in|is|if|then|else)( |$)"""
)


@lru_cache(maxsize=4096)
def quote_name(text: str) -> str:
    """Return `text`, as a Python string literal if it could be mistaken for syntax."""
    return text if text.isprintable() and not _SYNTAX.search(text) else repr(text)


def format_float(value: float) -> str:
    """Return the shortest text that parses to `value`."""
    return repr(value).removesuffix(".0")


def format_level(column: Column, level: Level) -> str:
    """Format a level. A string is quoted if a number or boolean level has the same text."""
    if not isinstance(level, str):
        return str(column.levels[column.codes[level]])
    return repr(level) if (False, level.lower()) in column.spellings else quote_name(level)


def format_encoded_value(column: Column, encoded: float) -> str:
    """Format an encoded value as a number, level, datetime, time or duration."""
    if column.kind == "numeric":
        return format_float(encoded)
    value, nanoseconds = decode_value(column, encoded), _count_extra_nanoseconds(encoded)
    if isinstance(value, timedelta):
        total_nanoseconds = abs(value // timedelta(microseconds=1) * 1000 + nanoseconds)
        seconds, remainder = divmod(total_nanoseconds, 10**9)
        clock = str(timedelta(seconds=seconds)).replace(",", "")
        return "-" * (encoded < 0) + clock + f".{remainder:09}".rstrip("0").rstrip(".")
    if not isinstance(value, datetime | time):
        return format_level(column, value)
    text = value.replace(microsecond=0, tzinfo=None).isoformat().replace("T", " ")
    fraction = f".{value.microsecond:06}{nanoseconds:03}".rstrip("0").rstrip(".")
    text = (text + fraction).removesuffix(":00")
    return text + " UTC" if column.utc else text.removesuffix(" 00:00")


def _count_extra_nanoseconds(encoded: float) -> int:
    """Return the largest nanosecond remainder whose encoding is at most `encoded`."""
    if not math.isfinite(encoded):
        return 0
    microseconds = math.floor(encoded)
    nearest = round((encoded - microseconds) * 1000)
    return nearest - (microseconds + nearest / 1000 > encoded)


def format_threshold(
    column: Column, threshold: float, notation: Notation = EXACT_NOTATION
) -> tuple[str, str, str]:
    """Return the operator of the left branch, that of the right branch, and the threshold text."""
    if column.kind == "numeric" or (column.kind == "ordinal" and not column.levels):
        return "<=", ">", (notation.get_formatter(column.name) or format_float)(threshold)
    if column.kind in ("datetime", "duration"):
        return (
            "<=",
            ">",
            format_encoded_value(column, notation.floor_to_date(column.name, threshold)),
        )
    maximum = _END_OF_DAY if column.kind == "time" else len(column.levels) - 1.0
    if threshold < 0:
        return "<", ">=", format_encoded_value(column, 0.0)
    return "<=", ">", format_encoded_value(column, min(threshold, maximum))


def format_level_set(column: Column, levels: Iterable[Level]) -> str:
    """Format a set of levels."""
    return "{" + ", ".join(format_level(column, level) for level in levels) + "}"


def format_membership(column: Column, levels: tuple[Level, ...]) -> str:
    """Format the condition that `column` has one of `levels`."""
    if len(levels) == 1:
        return f"{quote_name(column.name)} = {format_level(column, levels[0])}"
    return f"{quote_name(column.name)} in {format_level_set(column, levels)}"


def format_linear_sum(
    terms: Terms, intercept: float | None = None, notation: Notation = EXACT_NOTATION
) -> str:
    """Format a linear combination in its order of summation."""
    parts = [(coefficient, f" * {quote_name(name)}") for name, coefficient in terms]
    parts += [] if intercept is None else [(intercept, "")]
    format_number = notation.default_formatter or format_float
    (first, first_suffix), *other_parts = parts
    signed = (
        (" - " if math.copysign(1, coefficient) < 0 else " + ")
        + f"{format_number(abs(coefficient))}{suffix}"
        for coefficient, suffix in other_parts
    )
    return format_number(first) + first_suffix + "".join(signed)


def format_subject(question: Question, notation: Notation = EXACT_NOTATION) -> str:
    """Format the left-hand side of a question: a column or a linear combination."""
    if isinstance(question, Threshold | Groups | IsMissing):
        return quote_name(question.column)
    return format_linear_sum(question.terms, None, notation)


def format_branches(
    schema: Schema, question: Question, notation: Notation = EXACT_NOTATION
) -> list[str]:
    """Format the condition of each branch of `question`."""
    if isinstance(question, Threshold):
        name, column = (
            quote_name(question.column),
            schema.columns[schema.positions[question.column]],
        )
        left_operator, right_operator, threshold_text = format_threshold(
            column, question.cut, notation
        )
    elif isinstance(question, Groups):
        return [
            format_membership(schema.column(question.column), group) for group in question.groups
        ]
    elif isinstance(question, IsMissing):
        return [f"{format_subject(question)} is known", f"{format_subject(question)} is missing"]
    else:
        name, left_operator, right_operator, threshold_text = (
            format_subject(question, notation),
            "<=",
            ">",
            (notation.default_formatter or format_float)(question.cut),
        )
    return [f"{name} {left_operator} {threshold_text}", f"{name} {right_operator} {threshold_text}"]


def format_yes_no_question(
    schema: Schema, question: Question, branch: int, notation: Notation
) -> str:
    """Format `question` so that "yes" means `branch` and "no" means any other branch."""
    if not isinstance(question, Groups):
        return format_branches(schema, question, notation)[branch] + "?"
    # Levels in neither set fall through to the next question, so both sets are listed.
    column, groups = schema.column(question.column), question.groups
    other_levels = chain.from_iterable(groups[:branch] + groups[branch + 1 :])
    condition = format_membership(column, groups[branch])
    return f"{condition} rather than {format_level_set(column, other_levels)}?"
