"""The `refine` steps, which adjust or withdraw the question chosen for each node."""

from typing import ClassVar

import numpy as np
from attrs import field, frozen

from purecart.arrays import TOLERANCE
from purecart.criteria.chi_square import compute_p_values
from purecart.criteria.mdl import count_leaf_bits, count_split_bits
from purecart.errors import SettingError, make_range_validator
from purecart.growth.candidates import Choices, create_choices
from purecart.growth.capabilities import declare, trusted
from purecart.growth.contingency_tables import compute_class_tables
from purecart.kernels.questions import THRESHOLD
from purecart.kernels.selection import lower_thresholds


@trusted("refine", many_roots=True)
def on_training_values(choices: Choices) -> Choices:
    """Lower each threshold to the largest training value that is not above it, as C4.5 does."""
    records, trainings = choices.questions.records.copy(), choices.frontier.setting.trainings
    columns = np.where(records["kind"] == THRESHOLD, records["column"], -1).tolist()
    for tree, nodes in choices.frontier.group_nodes(np.arange(len(trainings))):
        for column in set(columns[nodes]) - {-1}:
            lower_thresholds(records[nodes], column, trainings[tree].get_sorted_values(column))
    questions = choices.questions._replace(records=records)
    return create_choices(choices.frontier, questions, choices.gain, choices.sides)


@trusted("refine", many_roots=True)
@frozen
class Significant:
    """Split only if the chi-square test finds that class depends on branch (Quinlan, 1986).

    The p-value must be below `level`. The test counts the rows that the question assigns to a
    branch, as they were observed, whatever the priors and loss.

    >>> import attrs, purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> pc.grow(attrs.evolve(pc.cart(), refine=pc.Significant(0.001)), data).n_leaves
    6
    """

    level: float = field(default=0.05, validator=make_range_validator(0, 1))
    needs_rows: ClassVar[bool] = True

    def __call__(self, choices: Choices) -> Choices:
        _check_class_choices(choices, "Significant")
        frontier, branch_counts = choices.frontier, choices.questions.records["branches"]
        if not len(frontier):
            return choices
        unit_factors = np.ones((1, len(frontier.setting.schema.classes)))
        tables = compute_class_tables(frontier, choices.questions, unit_factors)
        is_significant = np.empty(len(frontier), bool)
        for branch_count in np.unique(branch_counts):
            indices = (branch_counts == branch_count).nonzero()[0]
            is_significant[indices] = compute_p_values(tables.stack_tables(indices)) < self.level
        return choices.only(is_significant)


@trusted("refine", many_roots=True)
@declare(needs_rows=True)
def shortens_description(choices: Choices) -> Choices:
    """Split only if the question and its leaves take fewer bits than one leaf does.

    This is the minimum description length rule (Quinlan and Rivest, 1989), with the code lengths
    of `prune_mdl`, on the rows that the question assigns to a branch. Ties within 1e-10 stop.

    >>> import attrs, purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> pc.grow(attrs.evolve(pc.cart(), refine=pc.shortens_description), data).n_leaves
    3
    """
    _check_class_choices(choices, "shortens_description")
    frontier, context = choices.frontier, choices.frontier.setting
    if not len(frontier):
        return choices
    tables = compute_class_tables(frontier, choices.questions, frontier.class_factors)
    counts = tables.sums.reshape(-1, len(context.schema.classes))
    leaf_bits = count_leaf_bits(np.add.reduceat(counts, tables.branch_offsets[:-1]))
    question_bits = count_split_bits(choices.questions.records, frontier.weight, context.schema)
    split_bits = question_bits + tables.sum_by_question(count_leaf_bits(counts))
    return choices.only(split_bits * (1 + TOLERANCE) < leaf_bits)


def _check_class_choices(choices: object, step_name: str) -> None:
    if not isinstance(choices, Choices):
        raise SettingError(f"{step_name} tests a node's chosen question; pass it as refine=.")
    if not choices.frontier.setting.schema.classes:
        raise SettingError(f"{step_name} needs classes, but the target is numeric; use MinGain.")
