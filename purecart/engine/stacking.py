"""Concatenating datasets into the one table that a frontier with several roots indexes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from purecart.arrays import Ints, compute_offsets
from purecart.data import Dataset
from purecart.data.dataset import create_trusted_dataset
from purecart.data.sparse import is_sparse


class SourceRows(NamedTuple):
    """A table, and the indices of some rows in it, which may repeat."""

    table: Dataset
    rows: Ints


class Stack(NamedTuple):
    """The rows of several datasets in one `table`.

    Attributes:
        table: Those rows, in order.
        offsets: Dataset i has the rows from `offsets[i]` up to `offsets[i + 1]`.
        source: The origin of the features of those rows, if it is one table of no more rows.
    """

    table: Dataset
    offsets: Ints
    source: SourceRows | None


def is_stackable(data: Dataset) -> bool:
    """Return whether the features of `data` are dense, without copying them if that is deferred."""
    source = data._deferred_source
    return not is_sparse((data if source is None else source.dataset).stored)


def stack_datasets(datasets: Sequence[Dataset]) -> Stack:
    """Concatenate stackable `datasets` that have the same schema, path and extras."""
    if (source := _find_common_source(datasets)) is not None:
        columns = source.table.cells.T.take(source.rows, axis=1)
    else:
        columns = np.concatenate([data.cells.T for data in datasets], axis=1)
    table = create_trusted_dataset(
        datasets[0].schema,
        columns.T,
        np.concatenate([data.y for data in datasets]),
        np.concatenate([data.weights for data in datasets]),
        np.concatenate([data.positions for data in datasets]),
        {
            name: np.concatenate([data.extras[name] for data in datasets])
            for name in datasets[0].extras
        },
        path=datasets[0]._path,
    )
    return Stack(table, compute_offsets(np.array(list(map(len, datasets)))), source)


def _find_common_source(datasets: Sequence[Dataset]) -> SourceRows | None:
    """Return the nearest table that all `datasets` take their features from, and their rows in it.

    The result is None if there is no such table, or if sorting the rows themselves is less work.
    """
    lineages = [dict(_iter_sources(data)) for data in datasets]
    for table in lineages[0]:
        if all(table in lineage for lineage in lineages):
            rows = np.concatenate([lineage[table] for lineage in lineages])
            return SourceRows(table, rows) if len(table) <= len(rows) else None
    return None


def _iter_sources(data: Dataset) -> Iterator[SourceRows]:
    """Yield the owner of the features of `data`, then each table that it was taken from."""
    table = data._feature_owner
    rows: Ints = np.arange(len(data))
    yield SourceRows(table, rows)
    while (source := table._source) is not None:
        table, rows = source.dataset._feature_owner, source.rows[rows]
        yield SourceRows(table, rows)
