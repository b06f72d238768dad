"""Calling one step of a strategy, and validating its result before a kernel reads it."""

import reprlib
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from attrs import evolve

from purecart.arrays import Mask
from purecart.criteria import Criterion
from purecart.data import Dataset
from purecart.errors import SettingError, TreeError
from purecart.growth.candidates import Candidates, Choices
from purecart.growth.capabilities import get_step_name, is_trusted
from purecart.growth.frontier import Frontier
from purecart.kernels.questions import RoutingTable
from purecart.kernels.search.types import SearchConstraints
from purecart.tree.tree import Tree
from purecart.tree.validation import check_routes

#: A step of any field. A user's step can return anything.
type Step = Callable[..., Any]


def apply_stop(rule: Step, frontier: Frontier) -> Mask:
    """Return the mask of the open nodes that `rule` closes."""
    if is_trusted(rule, "stop"):
        return rule(frontier)  # type: ignore[no-any-return]
    result = _call_untrusted(rule, frontier, frontier)
    try:
        mask = np.asarray(result)
    except ValueError:
        mask = np.empty(0)
    if mask.dtype.kind != "b" or mask.shape != frontier.nodes.shape:
        raise SettingError(
            f"The stopping rule {rule!r} must return a bool for each of the {len(frontier)} open "
            f"nodes, but returned {result!r}; wrap a function of one node in StopIf."
        )
    return mask


def apply_propose(
    step: Step, criterion: Criterion, frontier: Frontier, *constraints: SearchConstraints
) -> Candidates:
    """Return the candidates that `step` proposes for the open nodes."""
    if is_trusted(step, "propose"):
        return step(criterion, frontier, *constraints)  # type: ignore[no-any-return]
    result = _call_untrusted(step, frontier, criterion, frontier, *constraints)
    return _validate_candidates("propose", step, frontier, result)


def apply_select(step: Step, candidates: Candidates) -> Candidates:
    """Return `candidates` as `step` rates them."""
    if is_trusted(step, "select"):
        return step(candidates)  # type: ignore[no-any-return]
    result = _call_untrusted(step, candidates.frontier, candidates)
    return _validate_candidates("select", step, candidates.frontier, result)


def apply_refine(step: Step, choices: Choices) -> Choices:
    """Return the choices that remain after `step`."""
    if is_trusted(step, "refine"):
        return step(choices)  # type: ignore[no-any-return]
    frontier = choices.frontier
    result = _call_untrusted(step, frontier, choices)
    if not (
        isinstance(result, Choices)
        and result.frontier.store is frontier.store
        and np.isin(result.frontier.nodes, frontier.nodes).all()
    ):
        expected = f"Choices for nodes that it was given at depth {frontier.depth}"
        raise _create_result_error("refine", step, expected, result)
    # The constructors validate again, in case the step wrote to an array.
    return evolve(result, frontier=evolve(result.frontier))


def apply_missing(policy: Step, choices: Choices) -> RoutingTable:
    """Return the routing table that `policy` makes for the questions in `choices`."""
    if is_trusted(policy, "missing"):
        return policy(choices)  # type: ignore[no-any-return]
    # The policy gets a copy, so that it cannot write to the questions that rows will follow.
    routes: RoutingTable = _call_untrusted(policy, choices.frontier, evolve(choices))
    try:
        check_routes(routes, choices.frontier.setting.schema, choices.first)
    except TreeError as error:
        raise SettingError(
            f"The policy for missing values {policy!r} must give a share to each of the "
            f"{choices.first[-1]} branches. {error}"
        ) from error
    expected = choices.questions.take(np.arange(len(choices.gain)))
    actual = routes.questions.take(routes.question_offsets[:-1])
    if not all(map(np.array_equal, actual, expected, strict=True)):
        raise _create_result_error("missing", policy, "routes with the chosen questions", routes)
    return deepcopy(routes)


def apply_finish(step: Step, tree: Tree, data: Dataset) -> Tree:
    """Return the tree that the finish step `step` makes."""
    return validate_tree("finish", step, step(tree, data))


def validate_tree(field: str, step: object, result: object) -> Tree:
    """Return `result`, which `step` in `field` returned, or raise SettingError if it is no Tree."""
    if not isinstance(result, Tree):
        raise _create_result_error(field, step, "a Tree", result)
    return result


def _call_untrusted(step: Step, frontier: Frontier, *arguments: object) -> Any:
    """Return `step(*arguments)`, or raise SettingError if the call modified `frontier.nodes`."""
    nodes_before = frontier.nodes.tobytes()
    result = step(*arguments)
    if frontier.nodes.tobytes() != nodes_before:
        raise SettingError(f"The step {step!r} modified frontier.nodes; use frontier.only(mask).")
    return result


def _validate_candidates(field: str, step: Step, frontier: Frontier, result: object) -> Candidates:
    if not (
        isinstance(result, Candidates)
        and result.frontier.store is frontier.store
        and np.array_equal(result.frontier.nodes, frontier.nodes)
    ):
        expected = f"Candidates for the {len(frontier)} open nodes at depth {frontier.depth}"
        raise _create_result_error(field, step, expected, result)
    return result


def _create_result_error(field: str, step: object, expected: str, result: object) -> SettingError:
    return SettingError(
        f"The {field} step {get_step_name(step)} must return {expected}, but returned "
        f"{reprlib.repr(result)}."
    )
