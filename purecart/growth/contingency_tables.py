"""The contingency tables, branches by statistics, of given questions at the open nodes."""

import numpy as np

from purecart.arrays import Floats, Mask, compute_offsets
from purecart.criteria import Criterion
from purecart.criteria.statistics import ClassCountStatistics
from purecart.engine.local_store import LocalStore
from purecart.errors import SettingError
from purecart.growth.frontier import Frontier
from purecart.kernels.contingency import ContingencyTables, accumulate_tables, score_ragged_tables
from purecart.kernels.questions import NO_BRANCH, QuestionArrays
from purecart.kernels.types import RowContributions


def score_contingency_tables(
    tables: ContingencyTables, criterion: Criterion, is_valid: Mask
) -> Floats:
    """Return the score of each table for which `is_valid` is true, and -inf for the others."""
    branch_counts, scores = np.diff(tables.branch_offsets), np.full(len(is_valid), -np.inf)
    criterion._check_branch_count(branch_counts.max())
    scratch = np.empty((np.diff(tables.table_offsets) // branch_counts).max())
    if (
        not score_ragged_tables((criterion._scorer_callback,), tables, is_valid, scores, scratch)
        or not (scores < np.inf).all()
    ):
        indices = is_valid.nonzero()[0]
        raise criterion._create_error(tables.stack_tables(index)[0] for index in indices[:, None])
    return scores


def get_local_store(frontier: Frontier) -> LocalStore:
    """Return `frontier.store`, or raise SettingError if other processes hold its rows."""
    if not isinstance(frontier.store, LocalStore):
        raise SettingError(
            "A step of the strategy reads the rows of each node, which must be in this process; "
            "remove the step, or call purecart.grow."
        )
    frontier.check_current()
    return frontier.store


def compute_contributions(criterion: Criterion, frontier: Frontier) -> RowContributions:
    """Return what each sample adds to the tables of `criterion`."""
    frontier.check_criterion(criterion)
    return criterion.statistics.compute_contributions(
        get_local_store(frontier), frontier.tally, frontier.class_factors, frontier.nodes
    )


def compute_branch_tables(
    frontier: Frontier,
    questions: QuestionArrays,
    contributions: RowContributions,
    side: int = NO_BRANCH,
) -> ContingencyTables:
    """Return the table of one question for each open node; missing values go to branch `side`."""
    store, nodes = get_local_store(frontier), frontier.nodes
    branch_counts = questions.records["branches"]
    branch_offsets = compute_offsets(branch_counts)
    table_offsets = compute_offsets(branch_counts * contributions.widths[nodes])
    assignment = store.assign_branches(nodes, questions, branch_offsets, frontier.tally.sum_bounds)
    sizes = store.get_sample_sizes(frontier.setting.strategy.sizes == "weight")
    tables = ContingencyTables(
        sums=np.zeros(table_offsets[-1]),
        table_offsets=table_offsets,
        branch_offsets=branch_offsets,
        sizes=np.zeros(branch_offsets[-1]),
        weights=np.zeros(branch_offsets[-1]),
        missing_weights=np.zeros(len(nodes)),
    )
    accumulate_tables(store.samples, nodes, assignment.branches, side, contributions, sizes, tables)
    return tables


def compute_class_tables(
    frontier: Frontier, questions: QuestionArrays, class_factors: Floats
) -> ContingencyTables:
    """Return tables of class counts times `class_factors`, whatever the criterion is."""
    contributions = ClassCountStatistics().compute_contributions(
        get_local_store(frontier), frontier.tally, class_factors, frontier.nodes
    )
    return compute_branch_tables(frontier, questions, contributions)
