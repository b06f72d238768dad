"""The functions that `to_python` copies into its source. They use the standard library only."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from math import frexp, isfinite, isnan, nan
from typing import Any
from unicodedata import normalize


def is_missing(cell: Any) -> bool:
    """Detect None, NaN, NaT and pandas' NA, which is neither true nor false."""
    try:
        return cell is None or bool(cell != cell)
    except TypeError:
        return True


def is_known(value: float) -> bool:
    """Return whether a number is not NaN."""
    return not isnan(value)


class NarrowFloat(float):
    """A float32 or float16 cell. It is also <= any threshold that rounds to it; ties round down."""

    def __init__(self, cell: Any) -> None:
        digits, min_exponent = (24, -149) if cell.itemsize == 4 else (11, -24)
        fraction, exponent = frexp(self)
        spacing_exponent = exponent - digits - (fraction == 0.5) if fraction else min_exponent
        self.lower_midpoint = self - 2.0 ** (max(spacing_exponent, min_exponent) - 1)

    def __le__(self, threshold: float) -> bool:
        return float(self) <= threshold or self.lower_midpoint < threshold

    def __gt__(self, threshold: float) -> bool:
        return not self <= threshold


def read_number(cell: Any) -> float:
    """Return a cell as a float, NaN if it is missing."""
    if is_missing(cell):
        return nan
    return NarrowFloat(cell) if type(cell).__name__ in ("float32", "float16") else float(cell)


def get_spelling(value: Any) -> str:
    """Return the text that "01" shares with 1 and 1.0, and "TRUE" with True."""
    for parse in (int, float) if isinstance(value, str) and "_" not in value else ():
        with suppress(ValueError):
            return get_spelling(parse(value))
    is_integer = isinstance(value, float) and value.is_integer()
    return str(int(value) if is_integer else value).strip().lower()


def match_text(cell: str, levels: dict[Any, int]) -> Any:
    """Return the first level equal to `cell` after stripping both, or None.

    Raise ValueError if only case or Unicode form differs, unless two levels differ in that way.
    """

    def fold_text(text: str) -> str:
        visible = normalize("NFKD", text).replace("\u200b", "").replace("\ufeff", "")
        return visible.strip().casefold()

    stripped = {each.strip(): each for each in reversed(levels) if isinstance(each, str)}
    if cell.strip() in stripped:
        return stripped[cell.strip()]
    folded = {fold_text(each): each for each in stripped}
    similar = folded.get(fold_text(cell))
    if similar is not None and len(folded) == len(stripped):
        raise ValueError(
            f"The cell {cell!a} and the level {similar!a} differ only in case or Unicode form; "
            "use the level's spelling."
        )
    return None


def read_level(cell: Any, levels: dict[Any, int]) -> Any:
    """Return the level that a cell holds, None if it is missing or was not seen in training."""
    if is_missing(cell):
        return None
    cell = getattr(cell, "start_time", cell)  # A pandas period.
    if hasattr(cell, "dtype"):
        cell = (cell.astype("M8[us]") if cell.dtype.kind == "M" else cell).item()
    if isinstance(cell, Decimal):
        cell = float(cell)
    elif isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    elif not isinstance(cell, (str, int, float)):
        cell = cell.name if isinstance(cell, Enum) else str(cell).removesuffix(" 00:00:00")
    if cell in levels:
        return cell
    if isinstance(cell, str) and (level := match_text(cell, levels)) is not None:
        return level
    spelling = get_spelling(cell)
    others = [each for each in levels if isinstance(each, str) != isinstance(cell, str)]
    matches = [each for each in others if get_spelling(each) == spelling]
    if len(matches) > 1:
        raise ValueError(f"The cell {cell!r} matches each of the levels {matches}; pass text.")
    return matches[0] if matches else None


def read_microseconds(cell: Any, origin: Any) -> float:
    """Return the time from `origin` to a datetime, time or duration, NaN if it is missing."""
    if is_missing(cell):
        return nan
    cell = getattr(cell, "start_time", cell)  # A pandas period.
    if isinstance(cell, str):
        cell = type(origin).fromisoformat(cell)
    unit = timedelta(microseconds=1)
    if hasattr(cell, "dtype"):
        origin = type(cell)(0, "us")
        unit = type(cell)(1, "us") - origin
    elif isinstance(cell, time):
        cell, origin = datetime.combine(date.min, cell, None), datetime.min
    elif type(cell) is date:
        cell = datetime.combine(cell, time())
    quotient, remainder = divmod(cell - origin, unit)
    return float(quotient + remainder / unit)


def add_terms(*terms: float) -> float:
    """Add in order. The built-in sum rounds differently from one Python to the next."""
    total = 0.0
    for term in terms:
        total += term
    return total


def select_finite(value: float, default: float) -> float:
    """Return `value` if it is finite, and otherwise `default`."""
    return value if isfinite(value) else default


def blend_leaves(leaves: Any) -> list[float]:
    """Return the mean of the leaves that a row reaches, weighted by its share in each."""
    products = [[share * value for value in values] for share, values in leaves]
    return [add_terms(*column) for column in zip(*products, strict=True)]


def select_class(shares: list[float], loss: Any = None) -> int:
    """Return the index of the class of least expected loss; the first within 1e-10."""
    scores = shares
    if loss:
        scale = -max(map(max, loss))
        scores = blend_leaves((share / scale, loss[true]) for true, share in enumerate(shares))
    cutoff = max(scores) - 1e-10
    return next(index for index, value in enumerate(scores) if value >= cutoff)
