"""Grouping datasets into batches, whose trees grow as the roots of one frontier."""

from collections.abc import Iterable, Iterator
from functools import cache, partial

from purecart.criteria.rank_statistics import RankStatistics
from purecart.criteria.statistics import (
    ClassCountStatistics,
    DeviationStatistics,
    PoissonStatistics,
)
from purecart.data import Dataset
from purecart.engine.grouping import group_by_size
from purecart.engine.stacking import is_stackable
from purecart.engine.storage import Exact
from purecart.growth.capabilities import accepts_many_roots, iter_depth_steps
from purecart.growth.propose import MIN_SWEEP_WEIGHT_RATIO
from purecart.growth.start import check_training_data
from purecart.growth.strategy import Strategy

#: The limit on the summed `_estimate_size` of a batch of several datasets.
MAX_BATCH_SIZE = 2**20
#: The size of a tree's own Python objects, in the unit of `_estimate_size`.
_TREE_SIZE = 2**10
#: The statistics that read nothing of a dataset but each row's own target and weight.
_STACKABLE_STATISTICS = ClassCountStatistics, DeviationStatistics, PoissonStatistics, RankStatistics


def can_share_frontier(strategy: Strategy) -> bool:
    """Return whether every step of `strategy` accepts a frontier with several roots."""
    return all(accepts_many_roots(step) for _, step in iter_depth_steps(strategy))


def can_batch(strategy: Strategy) -> bool:
    """Return whether `strategy` can grow the trees of different training sets in one frontier."""
    criterion = strategy.criterion
    return (
        # Each training set has its own quantile bins, and a frontier has one set of bins.
        type(strategy.storage) is Exact
        and (criterion is None or type(criterion.statistics) in _STACKABLE_STATISTICS)
        and can_share_frontier(strategy)
    )


def iter_batches(strategy: Strategy, datasets: Iterable[Dataset]) -> Iterator[list[Dataset]]:
    """Lazily return `datasets` in order, in batches for `grow_batch`."""
    # A single dataset need not pay for this check.
    is_batched = cache(partial(can_batch, strategy))

    def are_compatible(first: Dataset, second: Dataset) -> bool:
        return (
            is_batched()
            and (first.schema is second.schema or first.schema == second.schema)
            and first.depth == second.depth
            and first.path == second.path
            and _get_extra_types(first) == _get_extra_types(second)
            and _is_batchable(first)
            and _is_batchable(second)
        )

    return group_by_size(datasets, _estimate_size, MAX_BATCH_SIZE, are_compatible)


def _estimate_size(data: Dataset) -> int:
    """Validate `data`, and return about how many numbers a frontier holds for it per array."""
    check_training_data(data)
    schema = data.schema
    width = len(schema.columns) + len(schema.classes or schema.targets) + 4
    return len(data) * width + _TREE_SIZE


def _is_batchable(data: Dataset) -> bool:
    """Return whether `data` can be stacked, and has weights that allow every search method."""
    weights = (data if data.whole is None else data.whole).weights
    return is_stackable(data) and bool(
        len(data.classes) <= 2 or weights.min() > 2 * MIN_SWEEP_WEIGHT_RATIO * weights.max()
    )


def _get_extra_types(data: Dataset) -> dict[str, object]:
    return {name: values.dtype for name, values in data.extras.items()}
