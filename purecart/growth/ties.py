"""Ties: which scores are equal, and the sort keys that then decide between columns."""

import reprlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.data import Column, Schema
from purecart.errors import SettingError
from purecart.growth.capabilities import get_step_name

#: A function from a column to a value that can be sorted.
type TieKey = Callable[[Column], Any]

#: Scores are sorted to this many binary digits, about 1e-10.
_SCORE_BITS = 34


def round_for_ties(scores: Floats) -> Floats:
    """Return `scores` with fewer digits, so that rounding errors break no tie in a sort."""
    mantissas, exponents = np.frexp(scores)
    rounded: Floats = np.ldexp(np.rint(np.ldexp(mantissas, _SCORE_BITS)), exponents - _SCORE_BITS)
    return rounded


def by_position(column: Column) -> int:
    """Give a tie to the first column."""
    return 0


def by_name(column: Column) -> str:
    """Give a tie to the column whose name sorts first, so that column order does not matter."""
    return column.name


def compute_tie_ranks(ties: TieKey, schema: Schema) -> Ints:
    """Return each column's rank by the key `ties`; equal keys rank in column order."""
    if ties is by_position:
        return np.arange(len(schema.columns))
    keys = list(map(ties, schema.columns))
    with suppress(TypeError, ValueError):
        # NaN raises nothing in a sort, but differs from itself.
        if all(key == key for key in keys):
            return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))
    raise SettingError(
        f"The ties key {get_step_name(ties)} must return values that can be sorted, such as all "
        f"numbers (not NaN) or all strings, but returned {reprlib.repr(keys)}."
    )
