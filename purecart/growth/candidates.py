"""The questions proposed for the open nodes, and the one chosen for each."""

import reprlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from attrs import field, frozen

from purecart.arrays import Array, Floats, Ints, Mask, compute_offsets, set_read_only
from purecart.data import Schema
from purecart.errors import SettingError, TreeError, check_type
from purecart.growth.frontier import Frontier, create_trusted, validate_mask
from purecart.kernels.questions import QuestionArrays
from purecart.kernels.search.types import CANDIDATE_DTYPE
from purecart.kernels.selection import (
    add_split_information,
    find_best_candidates,
    mask_excluded_merits,
    write_weighted_gains,
)
from purecart.tree.validation import check_questions


@frozen(eq=False, repr=False, slots=False)
class Candidates:
    """A table of questions, with a row for each open node; `Search` proposes one per column.

    Attributes:
        frontier: The open nodes.
        records: The search statistics of each question.
        columns: The column that each asks about; one row, if it is the same for all nodes.
        questions: Returns the questions at some indices of the flattened table.
        gain: The criterion's score, times the fraction of weight that is not missing.
        merit: The value that selection maximises. It is -inf where there is no candidate.
        p_values: The p-value of each, if a step has tested them; NaN where it could not.
        penalty: What `LevelPenalty` took from the merit but not from the gain. The built-in steps
            that compute a new merit start from `gain - penalty`.
    """

    frontier: Frontier
    records: Array
    columns: Ints
    questions: Callable[[Ints], QuestionArrays]
    gain: Floats
    merit: Floats
    p_values: Floats | None = None
    penalty: Floats | None = None

    def __attrs_post_init__(self) -> None:
        check_type("frontier", self.frontier, Frontier, "pass candidates.frontier")
        check_type("questions", self.questions, Callable, "pass candidates.questions")  # type: ignore[arg-type]
        node_count, schema = len(self.frontier), self.frontier.setting.schema
        records = self.records
        if not (
            isinstance(records, np.ndarray)
            and (records.dtype, records.shape[:-1]) == (CANDIDATE_DTYPE, (node_count,))
            and np.isin(records["side"], (-1, 0, 1)).all()
        ):
            raise SettingError(f"records must be those of candidates for {node_count} nodes.")
        is_shared = getattr(self.columns, "shape", ())[:1] == (1,)
        shape = (1, records.shape[1]) if is_shared else records.shape
        columns = _copy_indices("columns", self.columns, shape, 0, len(schema.columns))
        merit = _copy_floats("merit", self.merit, records.shape)
        if not mask_excluded_merits(set_read_only(records["gain"].flatten()), merit.ravel()):
            raise SettingError("merit must be finite or -inf, but has NaN or infinity.")
        vars(self).update(
            records=set_read_only(records.copy()),
            columns=set_read_only(columns),
            questions=partial(_get_validated_questions, self.questions, schema),
            gain=set_read_only(_copy_floats("gain", self.gain, records.shape)),
            merit=set_read_only(merit),
        )
        for name in "p_values", "penalty":
            if (values := getattr(self, name)) is not None:
                vars(self)[name] = set_read_only(_copy_floats(name, values, records.shape))

    @property
    def known(self) -> Floats:
        """The fraction of the node's weight that each question assigns to a branch."""
        return set_read_only(self.records["non_missing_fraction"])

    @property
    def cuts_tried(self) -> Ints:
        """The number of thresholds that the search compared; 0 for other questions."""
        return set_read_only(self.records["threshold_count"])

    @property
    def split_information(self) -> Floats:
        """The entropy of the branch fractions, with missing values as one more branch."""
        information = np.zeros(self.records.shape)
        add_split_information(self.records.ravel(), information.ravel())
        return set_read_only(information)

    def rated(self, merit: Floats, gain: Floats | None = None) -> Candidates:
        """Return the candidates with another merit; those that were ruled out remain so."""
        merit = _copy_floats("merit", merit, self.merit.shape)
        if not mask_excluded_merits(self.merit.ravel(), merit.ravel()):
            raise SettingError("A select step gave a candidate a merit of NaN or infinity.")
        return self._replace_scores(
            merit,
            self.gain if gain is None else set_read_only(_copy_floats("gain", gain, merit.shape)),
        )

    def only(self, kept: Mask) -> Candidates:
        """Return the candidates with those not `kept` ruled out."""
        with suppress(ValueError):
            mask = np.asarray(kept)
            merit = np.where(mask, self.merit, -np.inf) if mask.dtype.kind == "b" else None
            if merit is not None and merit.shape == self.merit.shape:
                return self._replace_scores(np.ascontiguousarray(merit), self.gain)
        raise SettingError(
            f"kept must be a mask of bools with the shape {self.merit.shape}, but it is "
            f"{reprlib.repr(kept)}."
        )

    def _replace_penalty(self, penalty: Floats) -> Candidates:
        candidates = self._replace_scores(self.merit, self.gain)
        vars(candidates).update(penalty=set_read_only(penalty))
        return candidates

    def _replace_scores(self, merit: Floats, gain: Floats) -> Candidates:
        candidates = object.__new__(Candidates)
        vars(candidates).update(vars(self), gain=gain, merit=set_read_only(merit))
        return candidates

    def best(self) -> tuple[Ints, Ints, int]:
        """Return each node's winner, its side for missing values, and how many nodes have none.

        A winner is an index into the flattened table, or -1.
        """
        frontier, merit = self.frontier, np.ascontiguousarray(self.merit)
        best, sides = np.empty(len(merit), np.int64), np.empty(len(merit), np.int64)
        ranks = np.ascontiguousarray(frontier.setting.tie_ranks[self.columns])
        no_winner_count = find_best_candidates(
            merit, ranks, frontier.noise, self.records, best, sides
        )
        return best, sides, no_winner_count


@frozen(eq=False, repr=False, slots=False)
class Choices:
    """One question for each node that is to be split.

    Attributes:
        frontier: Those nodes.
        questions: Their questions.
        gain: Each question's gain.
        sides: The branch that the search gave missing values, or -1.
        first: The offset of each node's first branch among all branches, then the branch count.
    """

    frontier: Frontier
    questions: QuestionArrays
    gain: Floats
    sides: Ints
    first: Ints = field(init=False)

    def __attrs_post_init__(self) -> None:
        check_type("frontier", self.frontier, Frontier, "use choices.only(mask)")
        shape = self.frontier.nodes.shape
        questions = _copy_questions(self.questions, self.frontier.setting.schema, *shape)
        branches = questions.records["branches"]
        vars(self).update(
            questions=questions,
            gain=_copy_floats("gain", self.gain, shape),
            sides=_copy_indices("sides", self.sides, shape, -1, branches),
            first=compute_offsets(branches),
        )

    @property
    def branch_sizes(self) -> tuple[Ints, Floats]:
        """The row count and the weight that the questions themselves send down each branch."""
        frontier = self.frontier
        frontier.check_current()
        arguments = frontier.nodes, self.questions, self.first, frontier.tally.sum_bounds
        return frontier.store.compute_branch_sizes(*arguments)

    def only(self, kept: Mask) -> Choices:
        """Return the choices of some nodes; the others become leaves."""
        mask = validate_mask("kept", kept, len(self.gain))
        questions = self.questions.take(mask.nonzero()[0])
        return create_choices(
            self.frontier.only(mask), questions, self.gain[mask], self.sides[mask]
        )


def create_candidates(
    frontier: Frontier,
    records: Array,
    columns: Ints,
    questions: Callable[[Ints], QuestionArrays],
    gain: Floats,
    merit: Floats,
) -> Candidates:
    """Return the candidates of a built-in step, without validating them."""
    return create_trusted(
        Candidates,
        frontier=frontier,
        records=set_read_only(records.view()),
        columns=set_read_only(columns),
        questions=questions,
        gain=gain,
        merit=merit,
        p_values=None,
        penalty=None,
    )


def create_choices(
    frontier: Frontier, questions: QuestionArrays, gain: Floats, sides: Ints
) -> Choices:
    """Return the choices of a built-in step, without validating them."""
    first = compute_offsets(questions.records["branches"])
    return create_trusted(
        Choices, frontier=frontier, questions=questions, gain=gain, sides=sides, first=first
    )


def _copy_floats(name: str, value: Any, shape: tuple[int, ...]) -> Floats:
    try:
        array = np.array(value, float, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise SettingError(f"{name} must hold numbers, but is {reprlib.repr(value)}.") from error
    if array.shape != shape:
        raise SettingError(f"{name} must have the shape {shape}, not {array.shape}.")
    return array


def _copy_indices(
    name: str, value: Any, shape: tuple[int, ...], start: int, stop: int | Ints
) -> Ints:
    array = _copy_floats(name, value, shape)
    if not ((array >= start) & (array < stop) & (array == np.floor(array))).all():
        raise SettingError(f"{name} must be integers in [{start}, {stop}), but are {array}.")
    return array.astype(np.int64)


def _copy_questions(questions: QuestionArrays, schema: Schema, count: int) -> QuestionArrays:
    try:
        check_questions(questions, schema, count)
    except TreeError as error:
        raise SettingError(f"questions must hold {count} valid questions. {error}") from error
    return QuestionArrays._make(array.copy() for array in questions)


def _get_validated_questions(
    get_questions: Callable[[Ints], QuestionArrays], schema: Schema, indices: Ints
) -> QuestionArrays:
    return _copy_questions(get_questions(indices), schema, len(indices))


def select_best_per_node(candidates: Candidates) -> Choices:
    """Choose each node's candidate of highest merit. Within 1e-10, the strategy's `ties` decide."""
    (indices, sides, no_winner_count), frontier = candidates.best(), candidates.frontier
    if no_winner_count:
        has_winner = indices >= 0
        indices, sides, frontier = indices[has_winner], sides[has_winner], frontier.only(has_winner)
    questions, gain = candidates.questions(indices), candidates.gain.take(indices)
    if not write_weighted_gains(questions.records, gain, frontier.mass):
        raise SettingError(f"The gain of a chosen candidate must be finite, but gains are {gain}.")
    return create_choices(frontier, questions, gain, sides)
