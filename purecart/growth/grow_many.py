"""Growing many trees, in batches that share the Python cost of each depth."""

from collections.abc import Iterable, Iterator, Mapping
from operator import length_hint

import numpy as np
from attrs import frozen

from purecart.data import Dataset
from purecart.errors import WrongTypeError
from purecart.growth.batches import iter_batches
from purecart.growth.grow import grow_batch
from purecart.growth.progress import ProgressBar
from purecart.growth.strategy import Strategy, check_strategy
from purecart.kernels.thread_pool import ThreadPool
from purecart.tree.tree import Tree


def grow_many(
    strategy: Strategy,
    datasets: Iterable[Dataset],
    threads: int | None = None,
    progress: bool | None = None,
) -> tuple[Tree, ...]:
    """Return the tree that `grow` gives for each dataset, several times faster on small tables.

    Consecutive datasets of one schema grow together, in batches of bounded size. Samples and
    reweightings of one table share its sorted columns. An iterator is read a batch at a time.
    `grow` explains the other arguments.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> halves = [data.take(range(start, 150, 2)) for start in (0, 1)]
    >>> pc.grow_many(pc.cart(), halves) == tuple(pc.grow(pc.cart(), half) for half in halves)
    True
    """
    check_strategy(strategy)
    check_datasets(datasets)
    with ProgressBar(progress, length_hint(datasets)) as progress_bar:
        return tuple(BatchGrower(strategy, threads, progress_bar).grow_many(datasets))


@frozen(eq=False)
class BatchGrower:
    """`grow` with all but the data bound: the `grow` argument that `fit` gives a pruning step."""

    strategy: Strategy
    threads: int | None
    progress_bar: ProgressBar

    def __call__(self, data: Dataset) -> Tree:
        (tree,) = self.grow_many([data])
        return tree

    def grow_many(self, datasets: Iterable[Dataset]) -> Iterator[Tree]:
        """Yield the tree of each dataset, growing a batch whenever the previous one is used up."""
        for batch in iter_batches(self.strategy, datasets):
            with ThreadPool(self.threads) as thread_pool:
                trees = grow_batch(self.strategy, batch, thread_pool, self.progress_bar)
            yield from trees
            del trees  # Free them before the next batch grows.


def check_datasets(datasets: object) -> None:
    """Raise WrongTypeError unless `datasets` is an iterable that may hold datasets."""
    if not np.iterable(datasets) or isinstance(datasets, str | Mapping):
        raise WrongTypeError(
            f"datasets must be a list or an iterator of Dataset values, but its type is "
            f"{type(datasets).__name__}; write [data] for one."
        )
