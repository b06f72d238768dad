"""Laws that criteria, strategies and pruners obey. Each raises AssertionError if it is broken.

A law takes a step and one dataset, so it can be called by itself or under your own `given`.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from attrs import evolve

from purecart.criteria import Criterion, to_criterion
from purecart.criteria.kinds import CriterionKind
from purecart.criteria.statistics import ClassCountStatistics
from purecart.data import Dataset
from purecart.data.schema import CATEGORICAL_KINDS
from purecart.errors import TreeError
from purecart.export import to_json, to_text
from purecart.growth import MaxDepth, Strategy, grow, grow_many
from purecart.growth.contingency_tables import compute_contributions
from purecart.growth.recursive import MAX_RECURSIVE_DEPTH, find_whole_tree_step, grow_node
from purecart.growth.start import start_growth
from purecart.kernels.thread_pool import ThreadPool
from purecart.testing.oracles import (
    compute_fractional_gain,
    compute_partition_gain,
    grow_stump,
    iter_binary_partitions,
    iter_node_weights,
    replace_fields,
)
from purecart.tree import Counts, Node, Split, Tree, apply

type Pruner = Callable[[Tree, Dataset, Callable[[Dataset], Tree]], Tree]

#: Enough rows for growth to start its thread pool.
_PARALLEL_ROW_COUNT = 50_000


def _check_condition(condition: object, message: str, *trees: Tree) -> None:
    if not condition:
        raise AssertionError("\n\n".join([message, *map(to_text, trees)]))


def _is_close(a: Any, b: Any) -> bool:
    return bool(np.allclose(a, b, rtol=1e-8, atol=1e-8))


def _fill_missing(data: Dataset) -> Dataset:
    """Return `data` with each missing value replaced by 0, or by the first level."""
    return replace_fields(data, cells=np.where(np.isnan(data.cells), 0.0, data.cells))


def _iter_row_permutations(data: Dataset) -> Iterator[Dataset]:
    for order in np.arange(len(data))[::-1], np.random.default_rng(0).permutation(len(data)):
        yield replace_fields(data.take(order))


def _snapshot_arrays(data: Dataset) -> list[Any]:
    arrays = data.cells, data.y, data.weights, data.positions, *data.extras.values()
    return [array.tobytes() for array in arrays]


def best_split_equals_brute_force(criterion: Criterion, data: Dataset) -> None:
    """No threshold or subset of levels gains more than the split that the search finds."""
    data = _fill_missing(data)
    root = grow_stump(criterion, data)
    actual_gain = root.gain if isinstance(root, Split) else -math.inf
    gains = {
        description: compute_partition_gain(criterion, data, goes_right)
        for description, goes_right in iter_binary_partitions(data)
    }
    description, best_gain = max(
        gains.items(), key=lambda pair: pair[1], default=("nothing", -math.inf)
    )
    message = f"The search gains {actual_gain}, but {description} gains {best_gain}."
    _check_condition(_is_close(actual_gain, best_gain), message)


def declared_convexity_holds(criterion: Criterion | str, data: Dataset) -> None:
    """If a criterion is convex, a 2 by 2 table midway between two scores at most their mean."""
    criterion = to_criterion(criterion)
    if not criterion.is_convex or len(data.classes) not in (0, 2) or not len(data):
        return
    root = start_growth(Strategy(criterion=criterion), data, ThreadPool(1))
    if compute_contributions(criterion, root).widths[0] != 2:
        return
    rng = np.random.default_rng(0)
    # Rows with the same target share a fraction, to spread the tables over their range.
    targets = np.unique(data.y, return_inverse=True, axis=0)[1]
    for first, second in rng.uniform(0.02, 0.98, (4, 2, len(data)))[..., targets]:
        left_fractions = first, (first + second) / 2, second
        low, middle, high = (
            compute_fractional_gain(criterion, data, each) for each in left_fractions
        )
        mean = (low + high) / 2
        _check_condition(
            mean == -math.inf or middle <= mean or _is_close(middle, mean),
            f"{criterion} is not convex: two tables gain {low} and {high}, but their midpoint "
            f"gains {middle}. Pass convex=False.",
        )


def branch_order_changes_nothing(criterion: Criterion, data: Dataset) -> None:
    """A question scores the same with its two branches swapped."""
    data = _fill_missing(data)
    for description, goes_right in iter_binary_partitions(data):
        gain = compute_partition_gain(criterion, data, goes_right)
        swapped_gain = compute_partition_gain(criterion, data, ~goes_right)
        _check_condition(
            _is_close(gain, swapped_gain),
            f"{description} gains {gain}, but its opposite gains {swapped_gain}.",
        )


def separating_classes_gains(criterion: Criterion, data: Dataset) -> None:
    """Separating any two classes lowers an impurity, and scores no less than mixing them evenly."""
    if not isinstance(criterion.statistics, ClassCountStatistics):
        return
    for pair in combinations(range(len(data.classes)), 2):
        separated = 100 * np.eye(len(data.classes))[list(pair)]
        mixed = np.tile(separated.mean(0), (2, 1))
        score, mixed_score = criterion.score(separated), criterion.score(mixed)
        is_tied = math.isclose(
            score, mixed_score, abs_tol=1e-12 * abs(criterion.impurity(mixed[0]))
        )
        if criterion._kind is CriterionKind.TABLE_SCORE:
            # A table score may forbid a question, or be indifferent to some classes.
            is_valid = score == -math.inf or is_tied or score > mixed_score
        else:
            is_valid = score > mixed_score and not is_tied
        _check_condition(
            is_valid,
            f"{criterion} scores {score} for separating the classes at indices {pair}, and "
            f"{mixed_score} for mixing them evenly. Its sign is flipped, or it ignores a class.",
        )


def impurity_reads_every_class(criterion: Criterion, data: Dataset) -> None:
    """An impurity depends on the proportion of each class, and no pure node has the most.

    With two classes, one proportion determines the other, so the function may read only one.
    """
    if criterion._kind is not CriterionKind.IMPURITY or (class_count := len(data.classes)) < 2:
        return
    impurity = partial(criterion.formulas[0].function, **criterion.parameters)
    samples = np.random.default_rng(0).dirichlet(np.ones(class_count), 20 * class_count)
    max_impurity = criterion.impurities(samples).max()
    for index, pure in enumerate(np.eye(class_count)):
        is_read = class_count == 2 or any(
            impurity(proportions * (1 - pure / 2)) != impurity(proportions.copy())
            for proportions in samples
        )
        _check_condition(
            is_read and criterion.impurity(pure) < max_impurity,
            f"{criterion} ignores the class at index {index} of {class_count}: "
            + (
                "no node is more impure than one of that class alone."
                if is_read
                else "its proportion does not change the impurity."
            ),
        )


def children_partition_their_parent(strategy: Strategy, data: Dataset) -> None:
    """Each node's weight equals the training weight that its ancestors route to it."""
    tree = grow(strategy, data)
    for node, weights in iter_node_weights(tree, data):
        summary = node.summary
        if isinstance(summary, Counts):
            actual = summary.counts
            expected = np.bincount(data.y, weights, len(data.classes)).tolist()
        else:
            actual, expected = (summary.weight,), [weights.sum().item()]
        _check_condition(
            _is_close(actual, expected),
            f"A node holds {list(actual)}, but receives {expected}.",
            tree,
        )


def recursion_equals_growth(strategy: Strategy, data: Dataset) -> None:
    """`grow_node` returns the root of the tree that `grow` does, wherever it can run."""
    if find_whole_tree_step(strategy) is not None:
        return
    tree = grow(strategy, data)
    if data.depth + tree.depth <= MAX_RECURSIVE_DEPTH:
        recursive = evolve(tree, root=grow_node(strategy, data))
        _check_condition(
            tree.root == recursive.root,
            "grow and grow_node grew different trees. A step whose result for a node depends on "
            "other nodes must declare needs_whole_tree = True.",
            tree,
            recursive,
        )


def batch_equals_growth(strategy: Strategy, data: Dataset) -> None:
    """`grow_many` returns the trees that `grow` does, for samples and reweightings of the data."""
    rows = np.arange(len(data))
    datasets = data.take(rows // 2), data, data.with_weights(data.weights * (1 + rows % 3 / 3))
    for dataset, batched in zip(datasets, grow_many(strategy, datasets), strict=True):
        tree = grow(strategy, replace_fields(dataset))
        _check_condition(
            tree == batched,
            "grow and grow_many grew different trees. A step whose result for a node depends on "
            "other nodes must not declare accepts_many_roots = True.",
            tree,
            batched,
        )


def growth_mutates_nothing(strategy: Strategy, data: Dataset) -> None:
    """Growth does not modify the data, and a second call returns an equal tree."""
    before, first = _snapshot_arrays(data), grow(strategy, data)
    _check_condition(_snapshot_arrays(data) == before, "Growth changed the dataset.")
    second = grow(strategy, data)
    _check_condition(first == second, "The same strategy and data grew two trees.", first, second)


def row_order_changes_nothing(strategy: Strategy, data: Dataset) -> None:
    """Rows in another order grow an equal tree."""
    tree = grow(strategy, data)
    for other in map(partial(grow, strategy), _iter_row_permutations(data)):
        _check_condition(tree == other, "Rows in another order grew another tree.", tree, other)


def threads_change_nothing(strategy: Strategy, data: Dataset) -> None:
    """One and three threads grow equal trees of depth 3, on rows resampled to a large table."""
    rng = np.random.default_rng(0)
    large_data = data.take(rng.integers(len(data), size=_PARALLEL_ROW_COUNT))
    is_continuous = [column.kind not in CATEGORICAL_KINDS for column in data.schema.columns]
    large_data = replace_fields(
        large_data, cells=large_data.cells + rng.random(large_data.cells.shape) * is_continuous
    )
    shallow = evolve(strategy, stop=(*strategy.stop, MaxDepth(3)))
    serial_tree, parallel_tree = (
        grow(shallow, replace_fields(large_data), threads) for threads in (1, 3)
    )
    _check_condition(
        serial_tree == parallel_tree,
        "Three threads and one thread grew different trees.",
        serial_tree,
        parallel_tree,
    )


def weights_equal_repeated_rows(strategy: Strategy, data: Dataset) -> None:
    """Weight 3 gives the same questions as three copies, when size limits count weight."""
    strategy, copies = evolve(strategy, sizes="weight"), np.ceil(data.weights.clip(max=5))
    rows = data.take(np.repeat(np.arange(len(data)), copies.astype(int)))
    weighted = grow(strategy, replace_fields(data, weights=copies))
    repeated = grow(strategy, replace_fields(rows, weights=np.ones(len(rows))))
    weighted_questions, repeated_questions = (
        [
            (node.question, *(surrogate.question for surrogate in node.surrogates))
            if isinstance(node, Split)
            else ()
            for node in tree.nodes
        ]
        for tree in (weighted, repeated)
    )
    _check_condition(
        weighted_questions == repeated_questions,
        "Weights and copies give different questions.",
        weighted,
        repeated,
    )


def monotone_map_keeps_the_partition(strategy: Strategy, data: Dataset) -> None:
    """Complete rows reach the same leaves after an increasing map of each continuous column."""
    data = _fill_missing(data)
    cells = data.cells.copy()
    for column, values in zip(data.schema.columns, cells.T, strict=True):
        if column.kind not in CATEGORICAL_KINDS:
            values[:] = 1e-9 * np.unique(values, return_inverse=True)[1] ** 3
    mapped = replace_fields(data, cells=cells)
    tree, other = grow(strategy, data), grow(strategy, mapped)
    has_same_leaves = np.array_equal(apply(tree, data), apply(other, mapped))
    _check_condition(
        has_same_leaves,
        "An increasing function of the columns moved rows to other leaves.",
        tree,
        other,
    )


def _grow_and_prune(pruner: Pruner, strategy: Strategy, data: Dataset) -> tuple[Tree, Tree]:
    tree = grow(strategy, data)
    pruned = pruner(tree, data, partial(grow, strategy))
    _check_condition(
        isinstance(pruned, Tree), f"The pruner returned {pruned!r}, which is not a Tree."
    )
    return tree, pruned


def _iter_node_pairs(small: Node, large: Node) -> Iterator[tuple[Node, Node]]:
    pending = [(small, large)]
    while pending:
        yield (pair := pending.pop())
        pending += zip(pair[0].children, pair[1].children, strict=False)


def is_pruning_of(small: Tree, large: Tree) -> bool:
    """Return whether `small` is `large` with zero or more splits collapsed to leaves.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.cart(), pc.dataset(pc.datasets.iris(), target="class"))
    >>> small = pc.prune_cost_complexity(tree, cp=0.1)
    >>> is_pruning_of(small, tree), is_pruning_of(tree, small)
    (True, False)
    """

    def get_split_fields(node: Node) -> object:
        return (len(node.children), evolve(node, children=())) if isinstance(node, Split) else None

    return evolve(small, root=large.root) == large and all(
        new.summary == old.summary and get_split_fields(new) in (None, get_split_fields(old))
        for new, old in _iter_node_pairs(small.root, large.root)
    )


def pruned_tree_is_sound(pruner: Pruner, strategy: Strategy, data: Dataset) -> None:
    """The result is well formed and no larger, and its leaf weights sum to the root's."""
    tree, pruned = _grow_and_prune(pruner, strategy, data)
    try:
        leaf_weights = pruned._arrays.summaries.weight[pruned._predictions.is_leaf]
    except TreeError as error:
        raise AssertionError(f"The pruned tree is not well formed. {error}") from error
    _check_condition(pruned.n_leaves <= tree.n_leaves, "Pruning added leaves.", tree, pruned)
    is_weight_conserved = _is_close(leaf_weights.sum(), tree.root.summary.weight)
    _check_condition(
        is_weight_conserved, "The leaves do not add up to the weight of the root.", tree, pruned
    )


def pruned_tree_is_a_pruning(pruner: Pruner, strategy: Strategy, data: Dataset) -> None:
    """The result is its input with some splits made into leaves. Subtree raising breaks this."""
    tree, pruned = _grow_and_prune(pruner, strategy, data)
    _check_condition(
        is_pruning_of(pruned, tree), "The second tree is not a pruning of the first.", tree, pruned
    )


def pruning_mutates_nothing(pruner: Pruner, strategy: Strategy, data: Dataset) -> None:
    """Pruning does not modify the tree or the data, and a second call returns an equal tree."""
    before = to_json(grow(strategy, data)), _snapshot_arrays(data)
    tree, first = _grow_and_prune(pruner, strategy, data)
    # A new Tree has none of the arrays that the old one cached.
    _check_condition(
        (to_json(evolve(tree)), _snapshot_arrays(data)) == before, "Pruning changed its arguments."
    )
    _, second = _grow_and_prune(pruner, strategy, data)
    _check_condition(first == second, "The same tree was pruned in two ways.", first, second)


def pruning_ignores_row_order(pruner: Pruner, strategy: Strategy, data: Dataset) -> None:
    """Rows in another order give an equal pruned tree."""
    _, pruned = _grow_and_prune(pruner, strategy, data)
    for rows in _iter_row_permutations(data):
        _, other = _grow_and_prune(pruner, strategy, rows)
        _check_condition(
            pruned == other, "Rows in another order gave a different pruned tree.", pruned, other
        )


CRITERION_LAWS = (
    branch_order_changes_nothing,
    declared_convexity_holds,
    best_split_equals_brute_force,
    separating_classes_gains,
    impurity_reads_every_class,
)
STRATEGY_LAWS = (
    growth_mutates_nothing,
    children_partition_their_parent,
    row_order_changes_nothing,
    weights_equal_repeated_rows,
    monotone_map_keeps_the_partition,
    threads_change_nothing,
    recursion_equals_growth,
    batch_equals_growth,
)
PRUNER_LAWS = (
    pruning_mutates_nothing,
    pruned_tree_is_sound,
    pruned_tree_is_a_pruning,
    pruning_ignores_row_order,
)
