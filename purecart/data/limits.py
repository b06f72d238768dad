"""The largest tables that purecart accepts."""

from purecart.errors import DataError

MAX_ROWS = 2**29
MAX_COLUMNS = 2**20
MAX_ELEMENTS = 2**33
#: The non-zero elements of a sparse matrix.
MAX_NONZEROS = 2**29
#: A sparse matrix that has to be made dense may need far more memory than it occupies.
MAX_DENSIFIED_ELEMENTS = 2**28
MAX_LEVELS = 2**22
MAX_CLASSES = 2**16

#: An integer target is classes if it repeats at most this many values,
MAX_REPEATED_CLASSES = 10
#: or if its values are exactly 0..K-1 or 1..K, for a K of at most this.
MAX_CONSECUTIVE_CLASSES = 50

#: Targets and weights are squared, and the squares must neither overflow nor underflow.
MAX_MAGNITUDE = 1e150
MIN_MAGNITUDE = 1e-150

#: float64 holds every integer below this magnitude exactly.
MAX_EXACT_INTEGER = 2**53


def check_limit(subject: str, count: int, unit: str, limit: int, remedy: str) -> None:
    """Raise DataError if `count` exceeds `limit`."""
    if count > limit:
        raise DataError(f"{subject} has {count:,} {unit}, and the limit is {limit:,}; {remedy}.")


def check_shape(row_count: int, column_count: int) -> None:
    """Raise DataError if a table is too large, before any memory is allocated for it."""
    check_limit("The table", row_count, "rows", MAX_ROWS, "take a sample")
    check_limit("The table", column_count, "columns", MAX_COLUMNS, "select some")
    check_limit(
        "The table", row_count * column_count, "cells", MAX_ELEMENTS, "take fewer rows or columns"
    )
