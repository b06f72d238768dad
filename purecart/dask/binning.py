"""Encoding the partitions of a frame, and finding the bins of its columns."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pandas
from attrs import evolve, frozen
from distributed import Client
from toolz import merge_with

from purecart.arrays import Array, Floats
from purecart.criteria.statistics import Statistics
from purecart.dask.blocks import Block
from purecart.dask.column_selection import ColumnRoles
from purecart.dask.graphs import DaskFrame, make_delayed, map_partitions, merge_results
from purecart.dask.precision_check import PrecisionStats, compute_precision_stats
from purecart.data import Column, Dataset, Schema, dataset
from purecart.data.hashing import compute_row_hashes
from purecart.data.table_adapters import as_table
from purecart.engine.binning import find_distinct_values
from purecart.engine.column_index import concatenate_column_edges
from purecart.engine.storage import (
    QUANTILE_SAMPLE_SIZE,
    Binned,
    get_hash_cutoff,
    sample_least_hashes,
)
from purecart.errors import DataError
from purecart.kernels.binning import BinEdges
from purecart.kernels.thread_pool import ThreadPool

#: The most values of a partition that are held as float64 at a time.
MAX_BLOCK_SIZE = 2**21


@frozen(eq=False)
class PartitionEncoder:
    """Encodes partitions under one schema, and validates them for the criterion."""

    roles: ColumnRoles
    schema: Schema
    statistics: Statistics
    criterion_name: str

    def iter_datasets(self, partition_index: int, partition: pandas.DataFrame) -> Iterator[Dataset]:
        """Yield the rows of `partition` that have a positive weight, one block at a time."""
        roles, schema = self.roles, self.schema
        kinds = {**roles.kinds, **{c.name: c for c in schema.columns + schema.targets}}
        target = list(roles.targets) if len(roles.targets) > 1 else roles.targets[0]
        block_rows = max(1, MAX_BLOCK_SIZE // partition.shape[1])
        for start in range(0, len(partition), block_rows):
            rows = partition.iloc[start : start + block_rows]
            if roles.find_weighted_rows(as_table(rows)).any():
                try:
                    data = dataset(rows, target, roles.weights, kinds=kinds, extras=roles.extras)
                except DataError as error:
                    offset = f", counting from its row {start}" if start else ""
                    raise DataError(f"In partition {partition_index}{offset}: {error}") from None
                self.statistics.check_dataset(data, self.criterion_name)
                yield evolve(data, schema=schema)

    def bin_partition(
        self, bins: BinEdges, partition_index: int, partition: pandas.DataFrame
    ) -> list[Block]:
        """Return `partition` as binned blocks."""
        datasets = self.iter_datasets(partition_index, partition)
        return [Block.from_dataset(data, bins, self.statistics) for data in datasets]


class BinSketch(NamedTuple):
    """A mergeable summary of some rows, from which the bins follow.

    Attributes:
        distinct_values: The values of each column, or None if it has more than `Binned.bins`.
        hashes: The smallest row hashes.
        sample: The features of the rows with those hashes.
        precision_stats: The input of `check_precision`, which is collected in the same pass.
    """

    distinct_values: list[Floats | None]
    hashes: Array
    sample: Floats
    precision_stats: dict[Column, PrecisionStats]


def find_bins(
    client: Client, frame: DaskFrame, encoder: PartitionEncoder, binned: Binned, row_count: int
) -> tuple[BinEdges, dict[Column, PrecisionStats]]:
    """Return the bins that `binned` would find in all of `frame`, and its precision statistics."""
    # Only hashes up to a cutoff are kept. It is raised if duplicate rows leave too few of them.
    fraction = 2 * QUANTILE_SAMPLE_SIZE / row_count
    while True:
        cutoff = get_hash_cutoff(fraction)
        sketches = map_partitions(frame, _sketch_partition, encoder, binned.bins, cutoff)
        sketch = merge_results(partial(_merge_sketches, binned.bins), sketches)
        tasks = [
            make_delayed(_compute_bins, encoder.schema, binned, fraction >= 1)(sketch),
            make_delayed(attrgetter("precision_stats"))(sketch),
        ]
        bins, precision_stats = client.gather(client.compute(tasks))
        if bins is not None:
            return bins, precision_stats
        fraction *= 16


def _sketch_partition(
    encoder: PartitionEncoder,
    max_bins: int,
    hash_cutoff: int,
    partition_index: int,
    partition: pandas.DataFrame,
) -> BinSketch:
    column_count = len(encoder.schema.columns)
    sketch = BinSketch(
        [np.empty(0)] * column_count, np.empty(0, np.uint64), np.empty((0, column_count)), {}
    )
    for data in encoder.iter_datasets(partition_index, partition):
        distinct_values = find_distinct_values(data.cells, max_bins, ThreadPool(1))
        hashes = compute_row_hashes(data)
        keep_mask = hashes <= hash_cutoff
        block_sketch = BinSketch(distinct_values, hashes[keep_mask], data.cells[keep_mask], {})
        sketch = _merge_sketches(max_bins, [sketch, block_sketch])
    precision_stats = compute_precision_stats(encoder.roles, encoder.schema, partition)
    return sketch._replace(precision_stats=precision_stats)


def _merge_sketches(max_bins: int, sketches: Sequence[BinSketch]) -> BinSketch:
    def merge_values(value_sets: Sequence[Floats | None]) -> Floats | None:
        arrays = [values for values in value_sets if values is not None]
        if len(arrays) < len(value_sets):
            return None
        union: Floats = np.unique(np.concatenate(arrays))
        return union if len(union) <= max_bins else None

    distinct_values, hashes, samples, precision_stats = zip(*sketches, strict=True)
    all_hashes = np.concatenate(hashes)
    kept_indices = sample_least_hashes(all_hashes)
    return BinSketch(
        list(map(merge_values, zip(*distinct_values, strict=True))),
        all_hashes[kept_indices],
        np.concatenate(samples)[kept_indices],
        merge_with(PrecisionStats.merge, precision_stats),
    )


def _compute_bins(
    schema: Schema, binned: Binned, has_all_rows: bool, sketch: BinSketch
) -> BinEdges | None:
    """Return the bins, or None if they need a larger sample than `sketch` has."""
    needs_sample = any(
        values is None and not column.levels
        for values, column in zip(sketch.distinct_values, schema.columns, strict=True)
    )
    if needs_sample and not has_all_rows and len(sketch.hashes) < QUANTILE_SAMPLE_SIZE:
        return None
    edges = binned.edges(schema, sketch.distinct_values, sketch.sample.T, ThreadPool(1))
    return concatenate_column_edges(edges)
