"""Adapters that turn a function of one node into a step of a strategy.

The node is a `Dataset` of its rows, with its `depth`, `path`, `used_columns` and the `whole`
training set.
"""

import reprlib
from typing import Any, ClassVar

import numpy as np
from attrs import field, frozen

from purecart.arrays import Mask
from purecart.composing.listing import iter_candidate_tables
from purecart.criteria import Criterion
from purecart.criteria.user_function import UserFunction, to_user_function
from purecart.errors import SettingError, TreeError
from purecart.growth import Candidates, Frontier
from purecart.growth.formatting import format_step
from purecart.growth.score_questions import rate_questions
from purecart.tree import Question
from purecart.tree.to_arrays import encode_questions


def _create_result_error(function: UserFunction, expected: str, result: object) -> SettingError:
    return SettingError(
        f"{function} must return {expected}, but it returned {reprlib.repr(result)}."
    )


def _check_field(adapter: object, argument: object, expected: type, field_name: str) -> None:
    if not isinstance(argument, expected):
        raise SettingError(
            f"{adapter} is in the wrong field of the strategy; pass it as {field_name}=."
        )


@frozen
class StopIf:
    """Stop at the nodes for which `function(node)` is true.

    >>> import attrs, purecart as pc
    >>> @pc.StopIf
    ... def nearly_pure(node):
    ...     return pc.measures.entropy(node) < 0.5
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> pc.grow(attrs.evolve(pc.cart(), stop=nearly_pure), data).n_leaves
    3
    """

    function: UserFunction = field(converter=to_user_function)
    needs_rows: ClassVar[bool] = True

    def __call__(self, frontier: Frontier) -> Mask:
        _check_field(self, frontier, Frontier, "stop")
        is_stopped = np.empty(len(frontier), bool)
        for node in range(len(frontier)):
            result = self.function.function(frontier.data(node))
            if not isinstance(result, bool | np.bool_):
                raise _create_result_error(self.function, "True or False", result)
            is_stopped[node] = result
        return is_stopped


@frozen
class Propose:
    """Propose the questions that `function(node)` returns or yields.

    The strategy's criterion scores them. A question is dropped unless two of its branches have
    rows and reach `min_leaf`. Ties go by the strategy's `ties`, and then to the earlier question.

    >>> import attrs, numpy as np, purecart as pc
    >>> @pc.Propose
    ... def medians(node):
    ...     return [pc.Threshold(c.name, np.median(node[c.name])) for c in node.schema.columns]
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> pc.grow(attrs.evolve(pc.cart(), propose=medians), data).root.question
    Threshold(column='petalwidth', cut=1.3)
    """

    function: UserFunction = field(converter=to_user_function)
    needs_rows: ClassVar[bool] = True

    def __call__(self, criterion: Criterion, frontier: Frontier) -> Candidates:
        by_node = [self._list_questions(frontier, node) for node in range(len(frontier))]
        try:
            questions = encode_questions(
                [q for questions in by_node for q in questions], frontier.setting.schema
            )
        except TreeError as error:
            raise SettingError(f"{self.function} proposed an invalid question. {error}") from error
        return rate_questions(criterion, frontier, questions, np.array(list(map(len, by_node))))

    def _list_questions(self, frontier: Frontier, node: int) -> list[Any]:
        result = self.function.function(frontier.data(node))
        if isinstance(result, Question):
            return [result]
        if isinstance(result, str) or not np.iterable(result):
            raise _create_result_error(
                self.function, "a list of questions, which may be empty", result
            )
        return list(result)


@frozen
class Select:
    """Keep the candidate that `function(node, candidates)` returns; None makes the node a leaf.

    `candidates` is a `CandidateTable` of those that earlier select steps have left. The function is
    not called for a node that has none.

    >>> import attrs, purecart as pc
    >>> @pc.Select
    ... def fewest_branches(node, candidates):
    ...     return min(candidates.ranked, key=lambda candidate: candidate.question.branches)
    >>> data = pc.dataset(pc.datasets.weather(), target="play")
    >>> pc.grow(attrs.evolve(pc.id3(), select=fewest_branches), data).root.question.column
    'humidity'
    """

    function: UserFunction = field(converter=to_user_function, repr=format_step)
    needs_rows: ClassVar[bool] = True

    def __call__(self, candidates: Candidates) -> Candidates:
        _check_field(self, candidates, Candidates, "select")
        is_active = candidates.merit > -np.inf
        keep_mask = np.zeros_like(is_active)
        for node, table in enumerate(iter_candidate_tables(candidates, is_active, {})):
            result = (
                self.function.function(candidates.frontier.data(node), table) if table else None
            )
            if result is not None:
                if not any(result is row for row in table):
                    raise _create_result_error(
                        self.function, "one of its candidates, or None", result
                    )
                keep_mask[node, is_active[node].nonzero()[0][table.rows.index(result)]] = True
        return candidates.only(keep_mask)
