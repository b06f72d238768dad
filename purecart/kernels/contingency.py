"""Filling and scoring the contingency tables of given questions."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Floats, Ints, Mask, concatenate_ranges
from purecart.kernels.callbacks import callback_kernel
from purecart.kernels.intrinsics import call_address, get_pointer, to_int64, to_pointers
from purecart.kernels.jit import kernel
from purecart.kernels.questions import NO_BRANCH
from purecart.kernels.types import NodeSamples, RowContributions


@callback_kernel
def score_stacked_tables(
    callbacks: tuple[int], tables: Floats, results: Floats, scratch: Floats, requires_finite: bool
) -> int:
    """Write the scores; return 0 if the formula raised or, if `requires_finite`, gave NaN or inf.

    A split may score -inf, which excludes it.
    """
    count, branch_count, width = tables.shape
    if count == 0:
        return 1  # A scorer always reads its first table.
    status: int = call_address(
        callbacks[0],
        (
            get_pointer(tables, 0),
            count,
            branch_count,
            width,
            get_pointer(results, 0),
            get_pointer(scratch, 0),
        ),
    )
    for i in range(count):
        results[i] += 0.0  # No -0.0.
        status &= (
            not requires_finite or (results[i] if branch_count > 1 else abs(results[i])) < np.inf
        )
    return status


class ContingencyTables(NamedTuple):
    """The contingency table of each of several questions.

    Attributes:
        sums: The flattened tables, concatenated.
        table_offsets: Where each table starts in `sums`, and where the last one ends.
        branch_offsets: Where each question's branches start in `sizes` and `weights`.
        sizes: Each branch's size, as the strategy's limits count it.
        weights: Each branch's weight, as the criterion counts it.
        missing_weights: For each question, the weight of the samples without a branch.
    """

    sums: Floats
    table_offsets: Ints
    branch_offsets: Ints
    sizes: Floats
    weights: Floats
    missing_weights: Floats

    def sum_by_question(self, values: Floats | Mask) -> Floats:
        """Sum per-branch `values` over the branches of each question."""
        return np.add.reduceat(values.astype(float), self.branch_offsets[:-1])

    def stack_tables(self, questions: Ints) -> Floats:
        """Return the tables of `questions`, which must have one shape, as one array."""
        offsets = self.table_offsets[questions]
        branch_count = self.branch_offsets[questions[0] + 1] - self.branch_offsets[questions[0]]
        sums = self.sums[concatenate_ranges(offsets, self.table_offsets[questions + 1] - offsets)]
        return sums.reshape(len(questions), branch_count, -1)


@kernel
def accumulate_tables(
    samples: NodeSamples,
    nodes: Ints,
    branches: Ints,
    missing_branch: int,
    contributions: RowContributions,
    sizes: Floats,
    tables: ContingencyTables,
) -> None:
    """Add each node's samples to its table, with `missing_branch` for those without a branch."""
    slots, all_values, widths, slot_width, weight_count = to_pointers(contributions)
    sample_branches, sample_sizes = get_pointer(branches, 0), get_pointer(sizes, 0)
    for i in range(len(nodes)):
        table, width = get_pointer(tables.sums, tables.table_offsets[i]), widths[nodes[i]]
        branch_sizes = get_pointer(tables.sizes, tables.branch_offsets[i])
        branch_weights = get_pointer(tables.weights, tables.branch_offsets[i])
        for sample in range(samples.offsets[nodes[i]], samples.offsets[nodes[i] + 1]):
            values = get_pointer(all_values, sample * slot_width)
            weight = values[0] + (values[1] if weight_count == 2 else 0.0)
            branch = to_int64(sample_branches[sample])
            branch = missing_branch if branch == NO_BRANCH else branch
            if branch == NO_BRANCH:
                tables.missing_weights[i] += weight
                continue
            branch_sizes[branch] += sample_sizes[sample]
            branch_weights[branch] += weight
            slot = get_pointer(table, branch * width + slots[sample] * slot_width)
            # A loop of unknown length takes several times as long as its first step.
            slot[0] += values[0]
            for k in range(1, slot_width):
                slot[k] += values[k]


@callback_kernel
def score_ragged_tables(
    callbacks: tuple[int],
    tables: ContingencyTables,
    required_mask: Mask,
    scores: Floats,
    scratch: Floats,
) -> bool:
    """Score the tables in `required_mask`, of any shapes; return False if the formula raised."""
    for i in range(len(required_mask)):
        branch_count = tables.branch_offsets[i + 1] - tables.branch_offsets[i]
        width = (tables.table_offsets[i + 1] - tables.table_offsets[i]) // branch_count
        table = get_pointer(tables.sums, tables.table_offsets[i])
        if required_mask[i] and not call_address(
            callbacks[0],
            (
                table,
                np.int64(1),
                branch_count,
                width,
                get_pointer(scores, i),
                get_pointer(scratch, 0),
            ),
        ):
            return False
    return True
