"""The recursion of `recursive.py`, run for all the nodes of one depth at a time.

| `grow_node`, for one node | `expand`, for a frontier |
| ------------------------- | ------------------------ |
| `best_split`              | `choose_splits`          |
| `Leaf(summarise(...))`    | `make_leaves`            |
| `partition`               | `partition_frontier`     |
| the recursive calls       | `iter_depth_records`     |
| `split.with_children`     | `build_trees`            |

A frontier can hold the nodes of several trees. `grow` is the case of one, `grow_many` that of many.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from toolz import iterate

from purecart.data import Dataset
from purecart.errors import SettingError
from purecart.growth.build_tree import NO_ROUTES, build_trees
from purecart.growth.candidates import Choices
from purecart.growth.frontier import DepthRecord, Frontier, create_trusted
from purecart.growth.leaf_stage import apply_leaf
from purecart.growth.pipeline import choose_splits
from purecart.growth.progress import ProgressBar
from purecart.growth.start import check_training_data, start_batch_growth
from purecart.growth.steps import apply_finish, apply_missing
from purecart.growth.strategy import Strategy, check_strategy
from purecart.kernels.questions import RoutingTable
from purecart.kernels.thread_pool import ThreadPool
from purecart.tree.tree import Tree


def grow(
    strategy: Strategy, data: Dataset, threads: int | None = None, progress: bool | None = None
) -> Tree:
    """Grow the full tree, without pruning.

    The tree is the same for any order of the rows and any number of threads.

    Args:
        strategy: A recipe such as `cart()`, or any other `Strategy`.
        data: The training rows.
        threads: The thread count for large data; by default, one for each core.
        progress: Whether to show a bar; by default, for long fits in a terminal or notebook.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.id3(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> tree.root.question.column, tree.n_leaves, tree.depth
    ('outlook', 5, 2)
    """
    check_strategy(strategy)
    check_training_data(data)
    with ThreadPool(threads) as thread_pool, ProgressBar(progress) as progress_bar:
        return grow_batch(strategy, [data], thread_pool, progress_bar)[0]


def grow_batch(
    strategy: Strategy, batch: Sequence[Dataset], thread_pool: ThreadPool, progress_bar: ProgressBar
) -> list[Tree]:
    """Grow a tree for each dataset of `batch`, as the roots of one frontier."""
    roots = start_batch_growth(strategy, batch, thread_pool)
    trees = build_trees(roots.setting, list(iter_depth_records(strategy, roots, progress_bar)))
    if strategy.lookahead is not None:
        improve_tree = partial(strategy.lookahead.improve_tree, strategy, thread_pool=thread_pool)
        trees = list(map(improve_tree, trees, batch, strict=True))
    trees = [apply_leaf(strategy, tree, data) for tree, data in zip(trees, batch, strict=True)]
    for step in strategy.finish:
        trees = [apply_finish(step, tree, data) for tree, data in zip(trees, batch, strict=True)]
    progress_bar.add_finished_trees(len(trees))
    return trees


def iter_depth_records(
    strategy: Strategy, roots: Frontier, progress_bar: ProgressBar | None = None
) -> Iterator[DepthRecord]:
    """Expand one frontier after another until no node is split, and yield each depth's record."""
    for frontier in iterate(partial(expand, strategy), roots):
        if progress_bar is not None:
            progress_bar.show_frontier(frontier)
        if frontier.above is not None:
            yield frontier.above
        if not len(frontier.nodes) and frontier is not roots:
            return


def expand(strategy: Strategy, frontier: Frontier) -> Frontier:
    """Split or close every open node. Return the next frontier, whose `above` records this one."""
    choices = choose_splits(strategy, frontier)
    if choices is None:
        return make_leaves(frontier)
    children = partition_frontier(choices, apply_missing(strategy.missing, choices))
    parent_sizes = frontier.store.sample_counts[choices.frontier.nodes]
    largest_child_sizes = np.maximum.reduceat(children.store.sample_counts, choices.first[:-1])
    if len(unsplit_sizes := parent_sizes[largest_child_sizes >= parent_sizes]):
        raise SettingError(
            f"A question at depth {frontier.depth} sends all {unsplit_sizes[0]} rows of its node "
            "down one branch, so growth would not end; a step must choose questions that split "
            "the rows."
        )
    return children


def partition_frontier(choices: Choices, routes: RoutingTable) -> Frontier:
    """Route the samples of the nodes in `choices` to their children; return those as a frontier."""
    parents = choices.frontier
    record = DepthRecord(
        parents.tally.summaries, parents.nodes, routes, parents.above, parents.roots
    )
    store = parents.store.partition(
        parents.nodes, choices.questions, routes, parents.tally.sum_bounds
    )
    return Frontier.of(parents.setting, store, parents.depth + 1, record)


def make_leaves(frontier: Frontier) -> Frontier:
    """Return an empty frontier, whose `above` records every node of `frontier` as a leaf."""
    no_nodes = frontier.nodes[:0]
    record = DepthRecord(
        frontier.tally.summaries, no_nodes, NO_ROUTES, frontier.above, frontier.roots
    )
    return create_trusted(Frontier, **vars(frontier) | {"nodes": no_nodes, "above": record})
