"""Lookahead as a step of a strategy."""

from typing import ClassVar

import numpy as np
from attrs import evolve, field, frozen, validators

from purecart.data import Dataset
from purecart.errors import SettingError, make_range_validator
from purecart.growth.best_first import LeafBudgetStop
from purecart.growth.capabilities import get_step_name, has_capability, iter_depth_steps
from purecart.growth.leaf_stage import has_own_values
from purecart.growth.monotonic import is_monotonic
from purecart.growth.random_splits import RandomColumns, RandomCuts
from purecart.growth.start import start_growth
from purecart.growth.stop import MaxDepth
from purecart.growth.strategy import Strategy, check_strategy
from purecart.kernels.thread_pool import ThreadPool
from purecart.lookahead.graph import SubtreeGraph
from purecart.lookahead.objective import Objective, compute_prediction_loss
from purecart.lookahead.rollouts import RolloutGrower
from purecart.lookahead.search import search_tree
from purecart.tree.tree import Tree, create_trusted_tree

DEFAULT_CANDIDATE_COUNT = 8
#: Steps that need the whole tree only for a budget, which lookahead takes over, or to seed draws.
_LOCAL_STEPS = LeafBudgetStop, RandomColumns, RandomCuts


def with_lookahead(
    strategy: Strategy,
    max_leaves: int | None = None,
    candidate_count: int = DEFAULT_CANDIDATE_COUNT,
) -> Strategy:
    """Return a strategy that chooses each split by the training loss of the tree that it leads to.

    At each node, several candidate questions are completed greedily: the rollouts of Bertsekas et
    al. (1997). The best are then refitted with their subtrees fixed, as in tree alternating
    optimisation (Carreira-Perpiñán and Tavallali, 2018).

    The loss is the cost of the errors under the priors and loss matrix or, in regression, the
    impurity. It is never above that of the greedy tree, or of any pruning of it, within the same
    limits. Among losses that agree within 1e-10, the least impurity wins, then the fewest leaves,
    then the greedy split. Every split passes the strategy's size limits and other steps.

    Args:
        strategy: Supplies the steps, and the depth limit if it has a `max_depth`.
        max_leaves: The maximum number of leaves. It is required if there is no depth limit.
        candidate_count: The number of questions to try at each node, which sets the effort.

    Raises:
        SettingError: If there is neither limit, or the strategy is monotonic, has a step of
            your own that needs the whole tree, or has leaves that are not constant estimates.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> strategies = pc.cart(max_depth=3), pc.with_lookahead(pc.cart(max_depth=3))
    >>> [int((pc.predict(pc.grow(s, data), data) != data["class"]).sum()) for s in strategies]
    [4, 1]
    """
    check_strategy(strategy)
    step = Lookahead(max_leaves, candidate_count)
    step.check_strategy(strategy)
    return evolve(strategy, lookahead=step)


@frozen
class Lookahead:
    """A strategy's `lookahead` step. `with_lookahead` explains it and its fields."""

    max_leaves: int | None = field(
        default=None, validator=validators.optional(make_range_validator(1, integer=True))
    )
    candidate_count: int = field(
        default=DEFAULT_CANDIDATE_COUNT, validator=make_range_validator(1, integer=True)
    )
    needs_rows: ClassVar[bool] = True
    needs_whole_tree: ClassVar[bool] = True

    def check_strategy(self, strategy: Strategy) -> None:
        """Raise SettingError if lookahead cannot run under `strategy`."""
        if self.find_max_leaves(strategy) is None and _find_max_depth(strategy) is None:
            raise SettingError(
                "with_lookahead needs a size limit, but max_leaves=None and the strategy has no "
                "max_depth; pass max_leaves=16, or a recipe such as cart(max_depth=3)."
            )
        if is_monotonic(strategy):
            raise SettingError(
                "with_lookahead replaces the splits that set the bounds of a monotonic strategy; "
                "remove one of with_lookahead and monotonic."
            )
        for field_name, step in iter_depth_steps(strategy):
            if has_capability(step, "needs_whole_tree") and not isinstance(step, _LOCAL_STEPS):
                raise SettingError(
                    f"{get_step_name(step)} in strategy.{field_name} needs the whole tree, but "
                    "with_lookahead grows subtrees separately; remove one of the two."
                )
        if strategy.leaf is not None or has_own_values(strategy.criterion):
            setting = (
                f"leaf={strategy.leaf}" if strategy.leaf else f"criterion={strategy.criterion}"
            )
            raise SettingError(
                "with_lookahead minimises the loss of constant estimates of the target, but "
                f"{setting} gives leaves other values; remove one of the two."
            )

    def find_max_leaves(self, strategy: Strategy) -> int | None:
        """Return the least of `max_leaves` and the budget of `best_first`, or None."""
        limits = [rule.leaves for rule in strategy.stop if isinstance(rule, LeafBudgetStop)]
        limits += [] if self.max_leaves is None else [self.max_leaves]
        return min(map(int, limits), default=None)

    def improve_tree(
        self, strategy: Strategy, tree: Tree, data: Dataset, thread_pool: ThreadPool
    ) -> Tree:
        """Return the best tree found from `tree`, which `strategy` grew greedily on `data`."""
        self.check_strategy(strategy)
        max_leaves = self.find_max_leaves(strategy)
        stop = [rule for rule in strategy.stop if not isinstance(rule, LeafBudgetStop)]
        strategy = evolve(strategy, stop=stop)
        origin = start_growth(strategy, data, thread_pool)
        grower = RolloutGrower.from_frontier(strategy, origin, _find_max_depth(strategy))
        objective = Objective.from_context(origin.setting)
        greedy_graph = SubtreeGraph.from_forest(objective, max_leaves, tree._arrays)
        graph = search_tree(greedy_graph, grower, data.depth, int(self.candidate_count))
        best_tree = _extract_tree(graph, tree)
        # A divided row is predicted from several leaves, so its loss is not the sum of theirs.
        fractions = np.concatenate(
            [each._arrays.routes.fallback_fractions for each in (tree, best_tree)]
        )
        if (fractions % 1).any() and origin.setting.training.has_missing.any():
            trees = _extract_tree(greedy_graph, tree), best_tree
            greedy_loss, loss = (compute_prediction_loss(objective, each, data) for each in trees)
            return trees[loss <= greedy_loss]
        return best_tree


def _find_max_depth(strategy: Strategy) -> int | None:
    return min((int(r.limit) for r in strategy.stop if isinstance(r, MaxDepth)), default=None)


def _extract_tree(graph: SubtreeGraph, original: Tree) -> Tree:
    """Return the best tree of `graph`, with the metadata of `original`."""
    subtrees = graph.extract_best_subtrees(np.zeros(1, np.int64), np.array([graph.max_size]))
    return create_trusted_tree(subtrees.arrays, *original._metadata)
