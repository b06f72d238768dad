"""Detection of rows in which every value is empty, as from `,,,` or a blank line in a file."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from purecart.arrays import Mask
from purecart.data.scalars import is_blank
from purecart.data.series import NumericSeries, Series
from purecart.data.table_adapters import Table


def find_empty_values(series: Series) -> Mask:
    """Return the mask of values that are missing, or are text that is empty after stripping."""
    if isinstance(series, NumericSeries):
        mask: Mask = np.isnan(series.values)
        return mask
    # The code -1 selects the last item.
    return np.array([*map(is_blank, series.values), True]).take(series.codes)


def find_empty_rows(table: Table, targets: Iterable[Series]) -> Mask:
    """Return which rows are empty in all of `targets` and in every column of `table`.

    The table is read only while some row may be empty, so complete targets cost one pass.
    """
    mask = np.ones(table.row_count, bool)
    for series in chain(targets, map(table.read_series, range(len(table.names)))):
        mask &= find_empty_values(series)
        if not np.count_nonzero(mask):
            break
    return mask
