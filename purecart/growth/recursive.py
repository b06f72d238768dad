"""The algorithm: recursive partitioning, one node at a time. `grow.py` runs it by depth."""

from functools import partial

import numpy as np
from attrs import evolve
from toolz import curried, pipe

from purecart.data import Dataset
from purecart.engine.local_store import LocalStore
from purecart.engine.storage import Exact
from purecart.errors import SettingError, WrongTypeError
from purecart.growth.build_tree import build_tree
from purecart.growth.candidates import create_choices
from purecart.growth.capabilities import get_step_name, has_capability, iter_steps
from purecart.growth.grow import expand, make_leaves
from purecart.growth.leaf_stage import apply_leaf_to_subtree
from purecart.growth.missing import Majority
from purecart.growth.path_state import extend_path
from purecart.growth.start import check_data, start_serial_growth
from purecart.growth.strategy import Strategy, check_strategy
from purecart.kernels.questions import NO_BRANCH, RoutingTable
from purecart.kernels.reproducible_sum import NO_SUM_BOUNDS
from purecart.kernels.thread_pool import ThreadPool
from purecart.tree import Leaf, Node, Question, Split
from purecart.tree.from_arrays import decode_summary
from purecart.tree.summary import Summary
from purecart.tree.to_arrays import encode_questions, encode_routes

#: Each depth takes two of the 1,000 stack frames that Python allows by default. The rest are left
#: to the caller, the steps and numba's compiler.
MAX_RECURSIVE_DEPTH = 200


def grow_node(strategy: Strategy, data: Dataset) -> Node:
    """Grow the subtree for `data` by recursive partitioning. `grow` returns the same tree, faster.

    Raises:
        SettingError: If a step needs the whole tree, as those of `best_first`, `monotonic`,
            `random_columns`, `random_cuts`, `with_lookahead` and `finish` do, or if a node's
            depth exceeds 200.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.weather(), target="play")
    >>> pc.grow_node(pc.c45(), data) == pc.grow(pc.c45(), data).root
    True
    """
    check_strategy(strategy)
    return apply_leaf_to_subtree(strategy, _grow_subtree(evolve(strategy, leaf=None), data), data)


def _grow_subtree(strategy: Strategy, data: Dataset) -> Node:
    _check_recursion(strategy, data)
    split = best_split(strategy, data)
    if split is None:
        return Leaf(summarise(strategy, data))
    grow_children = curried.map(partial(_grow_subtree, strategy))
    subtree: Split = pipe(partition(data, split), grow_children, tuple, split.with_children)
    return subtree


def best_split(strategy: Strategy, data: Dataset) -> Split | None:
    """Return the split that `strategy` makes of `data`, with leaves as children, or None.

    >>> import purecart as pc
    >>> split = pc.best_split(pc.cart(), pc.dataset(pc.datasets.iris(), target="class"))
    >>> split.question, [child.summary.weight for child in split.children]
    (Threshold(column='petallength', cut=2.45), [50.0, 100.0])
    """
    children = expand(strategy, start_serial_growth(strategy, data))
    if not len(children):
        return None
    records = children.above, make_leaves(children).above
    split = build_tree(children.setting, [record for record in records if record]).root
    if strategy.leaf is not None:
        split = apply_leaf_to_subtree(strategy, split, data)
    assert isinstance(split, Split)
    return split


def summarise(strategy: Strategy, data: Dataset) -> Summary:
    """Return the summary of a node that holds the rows of `data`.

    >>> import purecart as pc
    >>> pc.summarise(pc.id3(), pc.dataset(pc.datasets.weather24(), target="class"))
    Counts(counts=(12.0, 12.0), impurity=1.0, shares=None)
    """
    leaf = Leaf(decode_summary(start_serial_growth(strategy, data).tally.summaries, 0, data.schema))
    return (leaf if strategy.leaf is None else apply_leaf_to_subtree(strategy, leaf, data)).summary


def partition(data: Dataset, by: Split | Question) -> tuple[Dataset, ...]:
    """Return the rows of each branch; a branch may have none.

    A split routes rows as it does in a tree, so a row with a missing value can appear in several
    branches, with a fraction of its weight in each. A bare question sends missing values and
    unseen levels down the branch with the most weight; on a tie, the last.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> [(len(rows), rows.depth) for rows in pc.partition(data, pc.Threshold("petalwidth", 0.8))]
    [(50, 1), (100, 1)]
    """
    check_data(data)
    routes, root = _create_routes(data, by), np.zeros(1, np.int64)
    store = LocalStore.from_dataset(data, Exact(), True, ThreadPool(1))
    children = store.partition(root, routes.questions.take(root), routes, NO_SUM_BOUNDS)
    question = by.question if isinstance(by, Split) else by
    return tuple(
        children.get_node_dataset(k, data.depth + 1, extend_path(data._path_link, question, k))
        for k in range(question.branches)
    )


def _create_routes(data: Dataset, by: Split | Question) -> RoutingTable:
    """Return the routing table of one node, with its children numbered from 0."""
    if isinstance(by, Split):
        # In a tree's table, index 0 is the root itself.
        routes = encode_routes([by], data.schema)
        return routes._replace(
            child_offsets=routes.child_offsets - 1, fallback_fractions=routes.fallback_fractions[1:]
        )
    if isinstance(by, Question):
        root = start_serial_growth(Strategy(), data)._replace_nodes(np.zeros(1, np.int64))
        questions = encode_questions([by], data.schema)
        return Majority()(create_choices(root, questions, np.zeros(1), np.full(1, NO_BRANCH)))
    raise WrongTypeError(f"by must be a Split or a question such as Threshold, not {by!r}.")


def find_whole_tree_step(strategy: Strategy) -> tuple[str, object] | None:
    """Return the field name and the first step that `grow_node` cannot run, or None."""
    for path, step in iter_steps(strategy):
        if has_capability(step, "needs_whole_tree") and path[0] != "prune":
            return path[0], step
    return ("finish", strategy.finish[0]) if strategy.finish else None


def _check_recursion(strategy: Strategy, data: Dataset) -> None:
    check_data(data)
    if whole_tree_step := find_whole_tree_step(strategy):
        field, step = whole_tree_step
        raise SettingError(
            f"{get_step_name(step)} in strategy.{field} needs the whole tree, but grow_node sees "
            "one node at a time. Remove the step, or call grow."
        )
    if data.depth > MAX_RECURSIVE_DEPTH:
        raise SettingError(
            f"grow_node reached depth {data.depth}, above its limit of {MAX_RECURSIVE_DEPTH}. Set "
            "max_depth, or call grow, which does not recurse."
        )
