"""The open nodes at one depth of the growing trees, and the records of the depths above them."""

import reprlib
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from attrs import field, frozen

from purecart.arrays import Array, Floats, Ints, Mask, set_read_only
from purecart.criteria import Criterion
from purecart.criteria.node_statistics import NodeStatistics
from purecart.data import Dataset
from purecart.data.dataset import take_deferred
from purecart.data.path import PathStep
from purecart.engine.cache import Cache
from purecart.engine.store import FrontierStore
from purecart.engine.training_stats import LocalTrainingStats
from purecart.errors import SettingError, check_type
from purecart.growth.context import GrowthContext, TrainingStatName, take_by_root
from purecart.growth.path_state import get_path, get_used_columns
from purecart.kernels.node_statistics import set_impurity
from purecart.kernels.questions import RoutingTable
from purecart.tree.summary import SummaryArrays


@frozen(eq=False, repr=False, slots=False)
class DepthRecord:
    """The outcome of one depth.

    Attributes:
        summaries: The summaries of all its nodes.
        nodes: The indices of those that were split.
        routes: The routing table of those splits.
        parent: The record of the previous depth.
        roots: The root of each of its nodes, or None if there is one root.
        cache: The states of `Frontier.inherited`.
    """

    summaries: SummaryArrays
    nodes: Ints
    routes: RoutingTable
    parent: DepthRecord | None
    roots: Ints | None = None
    cache: Cache = field(factory=Cache)

    def compute_child_roots(self) -> Ints | None:
        """Return the `roots` of the next depth."""
        if self.roots is None:
            return None
        return self.roots[self.nodes].repeat(np.diff(self.routes.child_offsets))


class _CurrentDepth(NamedTuple):
    """The cached fields of the latest frontier, the only one whose buffers are valid."""

    store: FrontierStore
    statistics: NodeStatistics
    depth: int
    parent_record: DepthRecord | None
    roots: Ints | None


class _InheritedState(NamedTuple):
    """A cached state of `Frontier.inherited`, which may itself be None."""

    state: Any


@frozen(eq=False, repr=False, slots=False)
class Frontier:
    """The open nodes at one depth. Each array property has an item for each open node.

    Attributes:
        setting: The context: the values that are constant while the tree grows.
        store: The samples of all nodes at this depth, open or not.
        tally: The statistics of all those nodes.
        nodes: The indices of the open ones.
        depth: The number of splits between the root and these nodes.
        above: The record of the previous depth, or None at the root.
        roots: The root of every node at this depth, ascending, or None if there is one root. Only
            a step that declares `accepts_many_roots` is given several.
    """

    setting: GrowthContext
    store: FrontierStore
    tally: NodeStatistics
    nodes: Ints
    depth: int
    above: DepthRecord | None
    roots: Ints | None = None

    def __attrs_post_init__(self) -> None:
        check_type("A Frontier's setting", self.setting, GrowthContext, "use frontier.only(mask)")
        self.check_current()
        nodes = _select_indices("nodes", self.nodes, len(self.store.sample_counts))
        if not self.store.sample_counts[nodes].all():
            raise SettingError(f"nodes must all have rows, but some of {nodes} have none.")
        object.__setattr__(self, "nodes", nodes)

    def check_current(self) -> None:
        """Raise SettingError if growth has left this depth, whose buffers it then reuses."""
        current = self.setting.cache.get(_CurrentDepth)
        assert current is not None
        store, tally, depth, above, roots = current
        is_current = self.store is store and self.tally is tally and self.above is above
        is_current = is_current and self.roots is roots
        if not (is_current and isinstance(self.depth, int) and self.depth == depth):
            raise SettingError(
                f"The frontier of depth {self.depth!r} is not the one being grown, at depth "
                f"{depth}; derive a step's result from the argument of the same call."
            )

    def check_criterion(self, criterion: Criterion) -> None:
        """Raise SettingError unless `criterion` can score the statistics of these nodes."""
        expected = self.setting.criterion
        if criterion is not expected:
            check_type("criterion", criterion, Criterion, "pass the one that the step was given")
            if criterion.statistics != expected.statistics:
                raise SettingError(
                    f"The criterion {criterion} sums other statistics than the strategy's "
                    f"criterion {expected}; set it as the strategy's criterion."
                )

    @classmethod
    def of(
        cls, setting: GrowthContext, store: FrontierStore, depth: int, above: DepthRecord | None
    ) -> Frontier:
        """Return the frontier of the nodes in `store`; those that have samples are open."""
        criterion, node_count = setting.criterion, len(store.sample_counts)
        if above is None:
            roots: Ints | None = np.arange(node_count) if node_count > 1 else None
        else:
            roots = above.compute_child_roots()
        tally = criterion.statistics.compute_node_statistics(store)
        values, _, impurity = tally.summaries
        if setting.schema.classes:
            if setting.has_class_reweighting:
                values = values * take_by_root(setting.tree_class_factors, roots)
            impurity = criterion.impurities(values)
        set_impurity(impurity, tally.summaries.impurity, tally.rounding_tolerance)
        setting.cache.set(_CurrentDepth, _CurrentDepth(store, tally, depth, above, roots))
        nodes = store.sample_counts.nonzero()[0]
        return create_trusted(
            cls,
            setting=setting,
            store=store,
            tally=tally,
            nodes=nodes,
            depth=depth,
            above=above,
            roots=roots,
        )

    def __len__(self) -> int:
        return len(self.nodes)

    def only(self, kept: Mask | Ints) -> Frontier:
        """Return the frontier with only some nodes open, given by a mask or increasing indices."""
        return self._replace_nodes(self.nodes[_select_indices("kept", kept, len(self.nodes))])

    def without(self, closed: Mask) -> Frontier:
        """Return the frontier with some of its nodes closed."""
        return self._replace_nodes(self.nodes[~validate_mask("closed", closed, len(self.nodes))])

    def _replace_nodes(self, nodes: Ints) -> Frontier:
        frontier = object.__new__(Frontier)
        vars(frontier).update(vars(self), nodes=nodes)
        return frontier

    @property
    def rows(self) -> Ints:
        """The row count."""
        return set_read_only(self.store.sample_counts[self.nodes])

    @property
    def weight(self) -> Floats:
        """The sum of the row weights."""
        return set_read_only(self.tally.summaries.weight[self.nodes])

    @property
    def size(self) -> Floats | Ints:
        """`weight` or `rows`, whichever the strategy's size limits count."""
        return self.weight if self.setting.strategy.sizes == "weight" else self.rows

    @property
    def values(self) -> Floats:
        """A row of class counts, or of predicted targets."""
        return set_read_only(self.tally.summaries.values[self.nodes])

    @property
    def impurity(self) -> Floats:
        """The impurity."""
        return set_read_only(self.tally.summaries.impurity[self.nodes])

    @property
    def noise(self) -> Floats:
        """The rounding tolerance: the largest error that rounding can cause in a score."""
        return self.tally.rounding_tolerance[self.nodes]

    @property
    def mass(self) -> Floats:
        """The effective weight, which the criterion counts: the weight after priors and loss."""
        if not self.setting.has_class_reweighting:
            return self.weight
        factors = self.take_by_root(self.setting.tree_class_factors)
        return set_read_only((self.values * factors).sum(1))

    @property
    def class_factors(self) -> Floats:
        """The multipliers of class counts: a row for every node at this depth, or one for all."""
        return take_by_root(self.setting.tree_class_factors, self.roots)

    @property
    def indices_in_tree(self) -> Ints:
        """The index among the nodes of the same tree at this depth."""
        if self.roots is None:
            return self.nodes
        return self.nodes - self.roots.searchsorted(self.roots[self.nodes])

    def take_by_root[Values: Array](self, values: Values) -> Values:
        """Given an item for each training set, return one for each open node, or one for all."""
        return values if self.roots is None else take_by_root(values, self.roots[self.nodes])

    def group_nodes(self, values: Array) -> list[tuple[Any, slice]]:
        """Given a number for each training set, return each run of open nodes with an equal one."""
        values = self.take_by_root(values)
        if len(values) <= 1:
            return [(value, slice(None)) for value in values.tolist()]
        starts = [0, *((values[1:] != values[:-1]).nonzero()[0] + 1).tolist()]
        runs = map(slice, starts, [*starts[1:], len(values)], strict=True)
        return list(zip(values[starts].tolist(), runs, strict=True))

    def get_training_stat(self, name: TrainingStatName) -> Array:
        """Return the statistic `name` of each open node's training set, or one item for all."""
        return self.take_by_root(self.setting.get_training_stat(name))

    def data(self, node: int) -> Dataset:
        """Return the rows of the `node`-th open node."""
        if not isinstance(node, int | np.integer) or not -len(self) <= node < len(self):
            raise SettingError(f"node must be an index below {len(self)}, but it is {node!r}.")
        index, trainings = self.nodes.item(int(node)), self.setting.trainings
        path = partial(get_path, self, index)
        rows = self.store.get_node_dataset(index, self.depth, path)
        if self.roots is None or len(trainings) == 1:
            return rows
        training = trainings[self.roots.item(index)]
        assert isinstance(training, LocalTrainingStats)
        return take_deferred(
            rows, np.arange(len(rows)), rows.weights, self.depth, training.data, path
        )

    @property
    def paths(self) -> tuple[tuple[PathStep, ...], ...]:
        """The `(question, branch)` of each split above the node, root first."""
        return tuple(get_path(self, node).list_steps() for node in self.nodes.tolist())

    @property
    def used_columns(self) -> Mask:
        """A row with a bool for each column: whether a question above the node reads it."""
        return get_used_columns(self)

    def inherited[State](
        self, key: Hashable, root: State, step: Callable[[State, DepthRecord, SummaryArrays], State]
    ) -> State:
        """Fold `step(state, record, child_summaries)` over the records of the depths above.

        Each record caches its state under `key`, so that a tree takes one call for each depth. A
        step that uses this method must declare `needs_whole_tree = True`.
        """
        pending: list[tuple[DepthRecord, SummaryArrays]] = []
        state, record, child_summaries = root, self.above, self.tally.summaries
        while record is not None:
            if cached := record.cache.get(_InheritedState, key):
                state = cached.state
                break
            pending.append((record, child_summaries))
            child_summaries, record = record.summaries, record.parent
        for record, child_summaries in reversed(pending):
            state = step(state, record, child_summaries)
            record.cache.set(_InheritedState, _InheritedState(state), key)
        return state


def create_trusted[Value](cls: type[Value], **fields: Any) -> Value:
    """Return a `Frontier`, `Candidates` or `Choices` of valid fields, without validating them."""
    value = object.__new__(cls)
    object.__setattr__(value, "__dict__", fields)
    return value


def validate_mask(name: str, value: Any, node_count: int) -> Mask:
    """Return `value` as an array of one bool per node, or raise SettingError."""
    try:
        mask = np.asarray(value)
    except ValueError:
        mask = np.empty(())
    if mask.shape != (node_count,) or (node_count and mask.dtype.kind != "b"):
        raise SettingError(
            f"{name} must be a mask with a bool for each of the {node_count} nodes, but it is "
            f"{reprlib.repr(value)}."
        )
    return mask.astype(bool, copy=False)


def _select_indices(name: str, selector: Any, node_count: int) -> Ints:
    """Return the indices that a mask, a slice or increasing indices select."""
    if isinstance(selector, np.ndarray) and selector.dtype.kind == "b":
        return validate_mask(name, selector, node_count).nonzero()[0]
    with suppress(IndexError, TypeError, ValueError, OverflowError):
        indices: Ints = np.arange(node_count)[selector]
        if indices.ndim == 1 and (indices[1:] > indices[:-1]).all():
            return indices.copy()
    raise SettingError(
        f"{name} must be a mask of {node_count} bools or strictly increasing indices below "
        f"{node_count}, but it is {reprlib.repr(selector)}."
    )
