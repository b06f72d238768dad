"""The measures of information that ID3 and C4.5 rest on, in bits (Quinlan, 1986 and 1993).

Each takes a dataset with classes, and a question or the name of a column. A name stands for a
branch for each level, or for an ordered column without levels, its threshold of most gain.

>>> import purecart as pc
>>> data = pc.dataset(pc.datasets.weather(), target="play")
>>> round(pc.measures.entropy(data), 3), round(pc.measures.gain(data, "outlook"), 3)
(0.94, 0.247)
"""

import math

import numpy as np

from purecart import criteria
from purecart.arrays import Floats
from purecart.composing.steps import candidates
from purecart.data import Dataset
from purecart.errors import check_number
from purecart.growth import Search, Strategy
from purecart.growth.contingency_tables import compute_class_tables
from purecart.growth.start import start_serial_growth
from purecart.tree import Groups, IsMissing, Question
from purecart.tree.to_arrays import encode_questions

__all__ = [
    "conditional_entropy",
    "entropy",
    "gain",
    "gain_ratio",
    "self_information",
    "split_information",
]

_ENTROPY_STRATEGY = Strategy(criterion=criteria.entropy, propose=Search(nominal=None))


def self_information(probability: float) -> float:
    """Return the information content of an event, -log2(probability).

    >>> self_information(1 / 8)
    3.0
    """
    check_number("probability", probability, 0, 1)
    return 0.0 - math.log2(probability) if probability else math.inf


def entropy(data: Dataset) -> float:
    """Return the entropy of the classes, -sum(p log2 p); 0 if there are no rows."""
    return float(start_serial_growth(_ENTROPY_STRATEGY, data).tally.summaries.impurity[0])


def conditional_entropy(data: Dataset, about: str | Question) -> float:
    """Return the mean entropy of the branches, over the rows with a non-missing value."""
    table = _compute_class_table(data, about)[0]
    weights = table.sum(1)
    return float(weights @ criteria.entropy.impurities(table) / (weights.sum() or 1))


def gain(data: Dataset, about: str | Question) -> float:
    """Return the mutual information of branch and class, times the non-missing fraction."""
    table, missing_weight = _compute_class_table(data, about)
    if np.count_nonzero(table.sum(1)) < 2:
        return 0.0
    return max(
        0.0, criteria.entropy.score(table) * float(table.sum() / (table.sum() + missing_weight))
    )


def split_information(data: Dataset, about: str | Question) -> float:
    """Return the entropy of the branch weights, with missing values as one more branch."""
    table, missing_weight = _compute_class_table(data, about)
    return criteria.entropy.impurity([*table.sum(1), missing_weight])


def gain_ratio(data: Dataset, about: str | Question) -> float:
    """Return `gain` over `split_information`, or 0 if all rows take one branch."""
    return gain(data, about) / (split_information(data, about) or math.inf)


def _compute_class_table(data: Dataset, about: str | Question) -> tuple[Floats, float]:
    """Return the class counts of each branch, and the weight of rows with a missing value."""
    frontier, class_count = start_serial_growth(_ENTROPY_STRATEGY, data), len(data.classes)
    question = about if isinstance(about, Question) else _resolve_question(data, str(about))
    questions = encode_questions([question], data.schema)
    if not len(frontier):
        return np.zeros((1, class_count)), 0.0
    tables = compute_class_tables(frontier, questions, np.ones(class_count))
    table = tables.sums.reshape(-1, class_count)
    if question is not about and isinstance(question, IsMissing):
        return table[:1], table[1].sum()
    return table, tables.missing_weights[0]


def _resolve_question(data: Dataset, name: str) -> Question:
    """Return the question for column `name`; IsMissing if its non-missing values are constant."""
    levels = data.schema.column(name).levels
    if len(levels) > 1:
        return Groups(name, [[level] for level in levels])
    thresholds = (
        candidate.question
        for candidate in candidates(_ENTROPY_STRATEGY, data)
        if candidate.column == name
    )
    return next(thresholds, IsMissing(name))
