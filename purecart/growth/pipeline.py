"""Choosing the splits of a frontier: the stop, propose, select and refine steps, in order.

Growth, `candidates` and `inspect_node` all run this pipeline. The last two pass a `trace`.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from purecart.growth.candidates import Candidates, Choices, select_best_per_node
from purecart.growth.capabilities import StepField, has_capability, is_trusted, iter_steps
from purecart.growth.frontier import Frontier
from purecart.growth.sparse_batches import choose_in_batches, has_sparse_rows
from purecart.growth.steps import apply_propose, apply_refine, apply_select, apply_stop
from purecart.growth.stop import is_too_small_to_split
from purecart.growth.strategy import Strategy
from purecart.kernels.search.types import SearchConstraints


class StepResult(NamedTuple):
    """A step, the strategy's field that holds it, and what remains after it."""

    field: StepField
    step: object
    remaining: Frontier | Candidates | Choices


#: A function that is called after each step.
type Trace = Callable[[StepResult], None]


def choose_splits(
    strategy: Strategy, frontier: Frontier, trace: Trace | None = None
) -> Choices | None:
    """Return the question of each open node that is to be split, or None if no node is."""
    frontier = apply_stop_rules(strategy, frontier, trace)
    if not len(frontier.nodes):
        return None
    if has_sparse_rows(frontier) and _can_skip_zero_columns(strategy):
        choices = choose_in_batches(partial(_choose_best, strategy, trace), frontier)
    else:
        choices = select_best_per_node(rate_candidates(strategy, frontier, trace))
    for step in strategy.refine:
        choices = apply_refine(step, choices)
        if trace is not None:
            trace(StepResult("refine", step, choices))
    return choices if len(choices.gain) else None


def rate_candidates(
    strategy: Strategy,
    frontier: Frontier,
    trace: Trace | None = None,
    *constraints: SearchConstraints,
) -> Candidates:
    """Return the candidates of the propose step, as the select steps rate them."""
    criterion = frontier.setting.criterion
    candidates = apply_propose(strategy.propose, criterion, frontier, *constraints)
    if trace is not None:
        trace(StepResult("propose", strategy.propose, candidates))
    for step in strategy.select:
        candidates = apply_select(step, candidates)
        if trace is not None:
            trace(StepResult("select", step, candidates))
    return candidates


def apply_stop_rules(
    strategy: Strategy, frontier: Frontier, trace: Trace | None = None
) -> Frontier:
    """Close the nodes that a stopping rule selects, and those too small for two branches."""
    for rule in (*strategy.stop, is_too_small_to_split) if strategy.min_leaf else strategy.stop:
        if not len(frontier.nodes):
            break
        open_nodes = frontier.nodes[~apply_stop(rule, frontier)]
        if len(open_nodes) < len(frontier.nodes):
            frontier = frontier._replace_nodes(open_nodes)
        if trace is not None:
            trace(StepResult("stop", rule, frontier))
    return frontier


def _choose_best(
    strategy: Strategy, trace: Trace | None, batch: Frontier, constraints: SearchConstraints
) -> Choices:
    return select_best_per_node(rate_candidates(strategy, batch, trace, constraints))


def _can_skip_zero_columns(strategy: Strategy) -> bool:
    """Return whether a sparse node may be searched on only the columns that it stores.

    A user's step may rely on seeing every column, so all steps must be trusted.
    """
    proposers = [step for _, step in iter_steps(strategy.propose) if callable(step)]
    return all(is_trusted(step, "select") for step in strategy.select) and all(
        is_trusted(step, "propose")
        and has_capability(step, "accepts_constraints")
        and not has_capability(step, "needs_all_columns")
        for step in proposers
    )
