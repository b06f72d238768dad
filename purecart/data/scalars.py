"""Normalisation of single values, and their encoding as floats and decoding."""

import math
import re
import reprlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np
lazy from narwhals.dependencies import get_pandas

from purecart.arrays import Array, Floats, set_read_only
from purecart.data.limits import MAX_EXACT_INTEGER
from purecart.data.schema import CATEGORICAL_KINDS, Column, Kind, Level
from purecart.data.spellings import describe_spellings, fold_text, get_spelling
from purecart.errors import DataError

#: The units of numpy that are smaller than a microsecond.
SUBMICROSECOND_UNITS = ("ns", "ps", "fs", "as")
#: The results of `to_builtin` that have more digits than a float.
EXTENDED_PRECISION_TYPES = frozenset({Decimal, Fraction})

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_PARSERS: dict[str, Any] = {
    "numeric": float,
    "datetime": datetime.fromisoformat,
    "time": time.fromisoformat,
}
#: Matches the digits of a fraction of a second that `fromisoformat` discards.
_SUBMICROSECONDS = re.compile(r"[.,]\d{6}(\d*[1-9])")
_KIND_BY_TYPE: dict[type, Kind] = {
    str: "nominal",
    bool: "nominal",
    int: "numeric",
    float: "numeric",
    Decimal: "numeric",
    Fraction: "numeric",
    datetime: "datetime",
    np.datetime64: "datetime",
    time: "time",
    timedelta: "duration",
    np.timedelta64: "duration",
}

format_value = reprlib.Repr()
format_value.maxstring = format_value.maxother = 60


def to_builtin(value: Any) -> Any:
    """Return `value` as a built-in type where there is one, and None if it is missing.

    No number is rounded: one that no float represents becomes a Decimal or a Fraction.
    """
    if type(value) in (str, int, bool) or value is None:
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        return None if np.isnat(value) else value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Decimal) and value.is_nan():
        return None
    if (
        isinstance(value, Decimal)
        and MAX_EXACT_INTEGER <= abs(value) < 2**128
        and value == int(value)
    ):
        return int(value)
    if isinstance(value, Real | Decimal):
        number = float(value) + 0.0
        if math.isnan(number):
            return None
        return number if isinstance(value, float) else _to_lossless_number(value, number)
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime.combine(value, time())
    if isinstance(value, Enum):
        return value.name
    pandas = get_pandas()
    is_missing = pandas is not None and (value is pandas.NA or value is pandas.NaT)
    if is_missing or value is np.ma.masked:
        return None
    if pandas is not None and isinstance(value, pandas.Period):
        return value.start_time
    if is_timezone_aware(value) and value.fold:
        # Within one time zone, Python compares both occurrences of a repeated hour as equal.
        return value.replace(tzinfo=timezone(value.utcoffset()))
    return value


def _to_lossless_number(value: Any, number: float) -> float | Decimal | Fraction:
    if isinstance(value, Decimal):
        # The float 0.1 represents the decimal 0.1, although they compare unequal.
        return number if value == Decimal(repr(number)) or value == number else Decimal(value)
    if isinstance(value, np.longdouble | Fraction) and value != number:
        return Fraction(*value.as_integer_ratio())
    return number


def get_value_kind(value: Any) -> Kind | None:
    """Return the column kind for a result of `to_builtin`, or None if it is unsupported."""
    kind = _KIND_BY_TYPE.get(type(value))
    return kind or next(
        (kind for base, kind in _KIND_BY_TYPE.items() if isinstance(value, base)), None
    )


def is_blank(value: Any) -> bool:
    """Return whether a built-in value is None, or text that is empty after stripping."""
    return value is None or (type(value) is str and not value.strip())


def parse_text(kind: Kind, value: Any) -> Any:
    """Return text as a value of `kind` if it parses as one; otherwise return `value` itself."""
    if type(value) is str and kind in _PARSERS:
        with suppress(ValueError):
            return _PARSERS[kind](value.strip())
    return value


def make_exact_key(kind: Kind, value: Any) -> Any:
    """Return a key that is equal for two valid values only if they are equal before rounding."""
    if type(value) is not str:
        return value
    if kind == "numeric":
        with suppress(ArithmeticError):
            return to_builtin(Decimal(value))
    digits = _SUBMICROSECONDS.search(value)
    return (parse_text(kind, value), digits[1]) if digits else parse_text(kind, value)


def is_iso_date(text: str) -> bool:
    """Return whether `text` is YYYY-MM-DD, optionally followed by an ISO 8601 time."""
    text = text.strip()
    has_separators = text[4:8:3] == "--" and text[10:11] in ("", "T", " ")
    return has_separators and isinstance(parse_text("datetime", text), datetime)


def check_time_offsets(name: str, values: Iterable[Any]) -> None:
    """Raise DataError for times of day with different UTC offsets, which encoding discards."""
    examples = {value.utcoffset(): value for value in values if isinstance(value, time)}
    if len(examples) > 1:
        first, second, *_ = sorted(map(str, examples.values()))
        raise DataError(
            f"Column {name!r} holds times of day in different zones, such as {first} and {second}, "
            "which its float64 encoding cannot distinguish; convert them to one zone."
        )


def is_timezone_aware(value: Any) -> bool:
    """Return whether `value` is a datetime with a time zone."""
    return isinstance(value, datetime) and value.utcoffset() is not None


def make_non_scalar_error(name: str, value: Any) -> DataError:
    """Return the error for a list or another unsupported object in the column `name`."""
    return DataError(
        f"Column {name!r} holds the {type(value).__name__} {format_value.repr(value)}; "
        "each value must be one number, string, boolean, date, time or duration."
    )


def check_timezone(column: Column, is_aware: bool) -> None:
    """Raise DataError unless `is_aware` equals `column.utc`."""
    if is_aware != column.utc:
        actual, expected = ("with", "without") if is_aware else ("without", "with")
        raise DataError(
            f"Column {column.name!r} holds a datetime {actual} a time zone where datetimes "
            f"{expected} one are expected; give all of them a zone, or none."
        )


def to_microseconds(values: Array) -> Floats:
    """Return datetime64 or timedelta64 values, of any unit, as microseconds."""
    if np.datetime_data(values.dtype)[0] in ("Y", "M", "generic"):
        try:
            values = values.astype(f"{values.dtype.kind}8[s]")
        except OverflowError as error:
            raise DataError(
                f"A column of dtype {values.dtype} has a value beyond 2**63 seconds; correct the "
                "value, or pass the column as numbers."
            ) from error
    unit, multiplier = np.datetime_data(values.dtype)
    ticks = values.astype(np.int64)
    if unit in SUBMICROSECOND_UNITS:
        units_per_microsecond = int(np.timedelta64(1, "us") // np.timedelta64(1, unit))  # type: ignore[call-overload]
        quotient, remainder = np.divmod(ticks * multiplier, units_per_microsecond)
        result: Floats = quotient + remainder / units_per_microsecond
    else:
        result = ticks * (np.timedelta64(multiplier, unit) / np.timedelta64(1, "us"))  # type: ignore[call-overload]
    result[np.isnat(values)] = np.nan
    return result


def _get_nanoseconds(value: Any) -> int:
    """Return the nanoseconds that pandas keeps in its subclasses of datetime and timedelta."""
    return getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0)


def may_exceed_precision(value: Any) -> bool:
    """Return whether `value` may have a fraction of a microsecond, or more digits than a float."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return np.datetime_data(value.dtype)[0] in SUBMICROSECOND_UNITS
    if type(value) is str:
        is_temporal = ":" in value or is_iso_date(value)
        return bool(_SUBMICROSECONDS.search(value)) if is_temporal else len(value) > 15
    return type(value) in EXTENDED_PRECISION_TYPES or bool(_get_nanoseconds(value))


def _to_float(value: Any) -> float:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(to_microseconds(np.array([value]))[0])
    if isinstance(value, time):
        value = datetime.combine(_EPOCH, value, None)
    if isinstance(value, datetime):
        timestamp = datetime.combine(value.date(), value.time())
        delta = timestamp - _EPOCH - (value.utcoffset() or timedelta())
        return float(delta // _MICROSECOND + _get_nanoseconds(value) / 1000)
    if isinstance(value, timedelta):
        return float(value // _MICROSECOND + _get_nanoseconds(value) / 1000)
    return float(value) + 0.0


def to_level(name: str, value: Any) -> Level:
    """Return a result of `to_builtin` as a level: a number, a boolean or else a string."""
    if type(value) in (str, bool, int, float):
        return value  # type: ignore[no-any-return]
    if type(value) in EXTENDED_PRECISION_TYPES:
        return _to_float(value)
    if isinstance(value, Collection) or " at 0x" in repr(value):
        raise make_non_scalar_error(name, value)
    kind = get_value_kind(value)
    if kind is None:
        return str(value)
    return str(
        decode_value(Column(name, kind, utc=is_timezone_aware(value)), _to_float(value))
    ).removesuffix(" 00:00:00")


def _encode_level(column: Column, value: Any) -> float:
    level = to_level(column.name, value)
    if (code := column.codes.get(level)) is not None:
        return code
    if isinstance(level, str):
        if (code := column.stripped_codes.get(level.strip())) is not None:
            return code
        if (similar := column.folded_levels.get(fold_text(level))) is not None:
            raise DataError(
                f"The value and the level in column {column.name!r} are "
                f"{describe_spellings(level.strip(), similar)}. Use the level's spelling, or "
                "declare both as levels before growing."
            )
    elif column.has_only_words:
        raise DataError(
            f"Column {column.name!r} holds {level!r}, but its levels are strings such as "
            f"{format_value.repr(column.levels[0])}; pass the levels themselves, not codes."
        )
    # A file reader gives 2 for "02", and True for "TRUE", if the rest of a batch allows it.
    matches = column.spellings.get((not isinstance(level, str), get_spelling(level)), [])
    if len(matches) > 1:
        raise DataError(
            f"Column {column.name!r} holds {level!r}, which matches each of the levels "
            f"{format_value.repr(matches)}; read the column as text."
        )
    return column.codes[matches[0]] if matches else math.nan


def encode_value(column: Column, value: Any) -> float:
    """Return the float that encodes `value`; NaN if it is missing or an unseen level."""
    value = to_builtin(value)
    if value is None:
        return math.nan
    if column.kind in CATEGORICAL_KINDS:
        return _encode_level(column, value)
    if is_blank(value):
        return math.nan
    parsed = parse_text(column.kind, value)
    try:
        if column.kind == ("numeric" if type(parsed) is bool else get_value_kind(parsed)):
            encoded = _to_float(parsed)
        else:
            encoded = None
    except ValueError, OverflowError:
        encoded = None
    if encoded is None:
        raise DataError(
            f"Column {column.name!r} is {column.kind}, but holds {format_value.repr(value)}; "
            "convert that value, or make it None if it is missing."
        )
    check_timezone(column, is_timezone_aware(parsed))
    return encoded


def decode_value(column: Column, value: float) -> Any:
    """Return the number, level, datetime, time or timedelta that a float encodes; None for NaN.

    Times are rounded down to a microsecond, which preserves the result of `x <= threshold`. Those
    beyond the range of Python's types are clipped to it.

    >>> import purecart as pc
    >>> decode_value(pc.Column("day", "datetime"), 86_400e6)
    datetime.datetime(1970, 1, 2, 0, 0)
    """
    if math.isnan(value):
        return None
    if column.kind == "numeric":
        return float(value)
    if column.kind in CATEGORICAL_KINDS:
        return column.levels[int(value)]
    try:
        delta = timedelta(microseconds=math.floor(value))
        timestamp = _EPOCH if column.kind == "duration" else _EPOCH + delta
    except OverflowError:
        delta, timestamp = (
            (timedelta.max, datetime.max) if value > 0 else (timedelta.min, datetime.min)
        )
    if column.kind == "duration":
        return delta
    if column.kind == "time":
        return timestamp.time()
    return timestamp.replace(tzinfo=UTC) if column.utc else timestamp


def decode_values(column: Column, encoded: Array) -> Array:
    """Decode a column: numbers and booleans to an array of their type, the rest to objects."""
    if column.kind == "numeric":
        return encoded
    distinct, inverse = np.unique(encoded, return_inverse=True)
    values = [decode_value(column, value) for value in distinct.tolist()]
    has_numpy_dtype = set(map(type, values)) in ({bool}, {int}, {float})
    return set_read_only(np.array(values, None if has_numpy_dtype else object)[inverse])
