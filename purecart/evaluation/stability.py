"""How much a strategy's tree changes over bootstrap resamples of its data."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from purecart.arrays import Floats
from purecart.data import Dataset
from purecart.data.frames import FrameLibrary, create_frame
from purecart.errors import check_flag, check_number
from purecart.evaluation.tables import Table, format_table
from purecart.export.formatting import format_encoded_value
from purecart.fit import fit_many
from purecart.growth import Strategy
from purecart.growth.start import check_training_data
from purecart.growth.strategy import check_strategy
from purecart.kernels.questions import LINEAR, THRESHOLD, QuestionArrays
from purecart.pruning.folds import get_frequency_counts
from purecart.pruning.validation_error import get_canonical_order
from purecart.tree.predict import predict_class_indices, predict_outputs, run_prediction
from purecart.tree.tree import Tree


@frozen(repr=False)
class Stability:
    """The result of `measure_stability`. Surrogates do not count as splits.

    Attributes:
        column_frequencies: For each column, the fraction of the trees that split on it.
        root_frequencies: The fraction whose root does.
        thresholds: The cuts of all its `Threshold` splits in all trees, ascending.
        agreement: For classes, the probability that two of the trees predict the same class for a
            row of the data. For numbers, the fraction of the variance of all predictions that is
            between rows, not between trees. It is 1 if all trees predict alike.
        trees: The fitted tree of each resample.
    """

    column_frequencies: Mapping[str, float]
    root_frequencies: Mapping[str, float]
    thresholds: Mapping[str, tuple[float, ...]]
    agreement: float
    trees: tuple[Tree, ...]

    @property
    def table(self) -> Table:
        """A dict of columns with a row for each column that was split on, most frequent first."""
        frequencies = self.column_frequencies
        names = sorted(filter(frequencies.get, frequencies), key=lambda name: -frequencies[name])
        quartiles = {"lower_quartile": 0.25, "median_threshold": 0.5, "upper_quartile": 0.75}
        return {
            "column": names,
            "frequency": [frequencies[name] for name in names],
            "root_frequency": [self.root_frequencies[name] for name in names],
            **{
                label: [_get_quantile(self.thresholds[name], level) for name in names]
                for label, level in quartiles.items()
            },
        }

    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """Return `table` as a frame of "pandas", "polars" or "pyarrow"."""
        return create_frame(self.table, library)

    def __repr__(self) -> str:
        schema, rows = self.trees[0].schema, []
        for name, frequency, root_frequency, *cuts in zip(*self.table.values(), strict=True):
            column = schema.column(name)
            if cuts[0] is None:
                cuts = [""] * 3
            elif column.kind == "ordinal":
                cuts = [column.levels[int(cut)] for cut in cuts]
            elif column.kind != "numeric":
                cuts = [format_encoded_value(column, cut) for cut in cuts]
            rows.append((name, f"{frequency:.0%}", f"{root_frequency:.0%}", *cuts))
        header = "column", "trees", "roots", "threshold: 25%", "50%", "75%"
        summary = f"agreement {self.agreement:.3f} over {len(self.trees):,} resamples"
        return f"{format_table(header, rows)}\n{summary}"


def measure_stability(
    strategy: Strategy,
    data: Dataset,
    resamples: int = 100,
    seed: int = 0,
    *,
    frequency_weights: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Stability:
    """Fit a tree to each of `resamples` bootstrap samples, and summarise how the trees differ.

    A row that is drawn k times gets k times its weight, so inner folds never test on a copy of a
    training row. With `frequency_weights`, units of weight are drawn instead of rows. The draws
    depend only on `seed` and the content of the rows. `purecart.plot.stability` draws the result.

    >>> import purecart as pc
    >>> stability = measure_stability(pc.c45(), pc.dataset(pc.datasets.iris(), "class"), 20)
    >>> stability.column_frequencies["petalwidth"] > stability.column_frequencies["sepalwidth"]
    True
    """
    check_strategy(strategy)
    check_training_data(data)
    check_number("resamples", resamples, 2, integer=True)
    check_number("seed", seed, integer=True)
    check_flag("frequency_weights", frequency_weights)
    copies = get_frequency_counts(data) if frequency_weights else np.ones(len(data))
    trees = fit_many(strategy, _iter_resamples(data, copies, resamples, seed), threads, progress)
    names = list(data.schema.positions)
    splits = list(map(_get_split_questions, trees))
    roots = [questions.take(np.arange(len(questions.records))[:1]) for questions in splits]
    compute_agreement = _compute_label_agreement if trees[0].classes else _compute_value_agreement
    return Stability(
        column_frequencies=_compute_column_frequencies(splits, names),
        root_frequencies=_compute_column_frequencies(roots, names),
        thresholds=_collect_thresholds(splits, names),
        agreement=compute_agreement(trees, data, threads),
        trees=trees,
    )


def _iter_resamples(data: Dataset, copies: Floats, count: int, seed: int) -> Iterator[Dataset]:
    order, generator = get_canonical_order(data), np.random.default_rng(seed)
    ranks, total = np.argsort(order), copies.sum()
    for _ in range(count):
        draw_counts = generator.multinomial(int(total), copies[order] / total)[ranks]
        yield data.with_weights(draw_counts * (data.weights / copies))


def _get_split_questions(tree: Tree) -> QuestionArrays:
    routes = tree._arrays.routes
    return routes.questions.take(routes.question_offsets[tree._arrays.branch_counts.nonzero()[0]])


def _compute_column_frequencies(
    questions_by_tree: Sequence[QuestionArrays], names: list[str]
) -> Mapping[str, float]:
    tree_counts = np.zeros(len(names))
    for questions in questions_by_tree:
        term_columns = questions.take((questions.records["kind"] == LINEAR).nonzero()[0]).keys
        tree_counts[np.union1d(questions.records["column"], term_columns)] += 1
    return frozendict(zip(names, (tree_counts / len(questions_by_tree)).tolist(), strict=True))


def _collect_thresholds(
    questions_by_tree: Sequence[QuestionArrays], names: list[str]
) -> Mapping[str, tuple[float, ...]]:
    records = np.concatenate([questions.records for questions in questions_by_tree])
    records = records[records["kind"] == THRESHOLD]
    records = records[np.lexsort((records["cut"], records["column"]))]
    by_column = np.split(records["cut"], records["column"].searchsorted(np.arange(1, len(names))))
    return frozendict(zip(names, (tuple(cuts.tolist()) for cuts in by_column), strict=False))


def _get_quantile(ascending: Sequence[float], level: float) -> float | None:
    return ascending[math.ceil(level * len(ascending)) - 1] if ascending else None


def _compute_label_agreement(trees: Sequence[Tree], data: Dataset, threads: int | None) -> float:
    votes, rows = np.zeros((len(data), len(data.classes))), np.arange(len(data))
    for tree in trees:
        votes[rows, run_prediction(tree, data, predict_class_indices, threads)] += 1
    return _average_rows((votes * (votes - 1)).sum(1) / (len(trees) * (len(trees) - 1)), data)


def _compute_value_agreement(trees: Sequence[Tree], data: Dataset, threads: int | None) -> float:
    """Return the mean over the outputs of the fraction of variance that is between rows."""
    origin = run_prediction(trees[0], data, predict_outputs, threads)
    sums, squares = np.zeros((2, *origin.shape))
    for tree in trees[1:]:
        deviations = run_prediction(tree, data, predict_outputs, threads) - origin
        sums += deviations
        squares += deviations**2
    row_means = origin + sums / len(trees)
    row_variances = np.maximum(squares / len(trees) - (sums / len(trees)) ** 2, 0)
    fractions = []
    for means, variances in zip(row_means.T, row_variances.T, strict=True):
        between = _average_rows((means - _average_rows(means, data)) ** 2, data)
        within = _average_rows(variances, data)
        fractions.append(between / (between + within) if within else 1.0)
    return float(np.mean(fractions))


def _average_rows(values: Floats, data: Dataset) -> float:
    """Return the weighted mean, exactly rounded so that it is independent of row order."""
    return math.fsum((values * data.weights).tolist()) / math.fsum(data.weights.tolist())
