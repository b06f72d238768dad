"""Comparison of strategies by the corrected resampled t-test (Nadeau and Bengio, 2003)."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

from attrs import astuple, fields_dict, frozen
from scipy import stats

from purecart.arrays import TOLERANCE
from purecart.data import Dataset
from purecart.data.frames import FrameLibrary, create_frame
from purecart.errors import SettingError, check_choice, check_type
from purecart.evaluation.outer_folds import (
    Evaluation,
    compute_corrected_standard_error,
    evaluate_on_folds,
    make_outer_folds,
)
from purecart.evaluation.tables import Table, format_table
from purecart.growth import Strategy
from purecart.growth.strategy import check_strategy
from purecart.leaf_models.lookup import resolve_leaf_model
from purecart.pruning.fold_settings import FoldSetting


@frozen
class PairedTest:
    """The test of whether two strategies differ in a metric.

    Attributes:
        first: The name of one strategy.
        second: The name of the other.
        difference: The mean over the folds of the first's score minus the second's.
        standard_error: Its corrected standard error.
        t_statistic: Their ratio, which has one degree of freedom less than there are folds.
        p_value: Two-sided, and not adjusted for the number of pairs.
    """

    first: str
    second: str
    difference: float
    standard_error: float
    t_statistic: float
    p_value: float


@frozen(repr=False)
class Comparison:
    """The result of `compare_strategies`.

    Attributes:
        metric: The name of the metric that was tested.
        evaluations: Each strategy's `Evaluation`, by name.
        tests: A test for each pair of strategies, in the order given.
    """

    metric: str
    evaluations: Mapping[str, Evaluation]
    tests: tuple[PairedTest, ...]

    @property
    def table(self) -> Table:
        """`tests` as a dict of columns."""
        return {
            name: [getattr(test, name) for test in self.tests] for name in fields_dict(PairedTest)
        }

    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """Return `table` as a frame of "pandas", "polars" or "pyarrow"."""
        return create_frame(self.table, library)

    def __repr__(self) -> str:
        scores = [
            (name, result.metrics[self.metric], fmean(tree.n_leaves for tree in result.trees))
            for name, result in self.evaluations.items()
        ]
        tests = [(f"{test.first} - {test.second}", *astuple(test)[2:]) for test in self.tests]
        score_table = format_table(("strategy", self.metric, "leaves"), scores)
        test_table = format_table(("pair", "difference", "standard error", "t", "p"), tests)
        return f"{score_table}\n\n{test_table}"


def compare_strategies(
    strategies: Mapping[str, Strategy],
    data: Dataset,
    folds: FoldSetting = 10,
    repeats: int = 1,
    seed: int = 0,
    *,
    metric: str | None = None,
    frequency_weights: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Evaluate named strategies on the same folds, and test each pair's difference in `metric`.

    The test is the corrected resampled t-test (Nadeau and Bengio, 2003). Over J folds, it takes the
    variance of the mean difference to be that of the differences times 1 / J + held-out size /
    training size. Scores that agree within 1e-10 are equal, and if all do, p is 1.

    `metric` is by default "accuracy", "mse" or a `LeafModel`'s "loss". For "cost" or "loss", all
    the strategies need the same loss matrix or `loss` function. See also `evaluate`.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> [test] = compare_strategies({"C4.5": pc.c45(), "stump": pc.cart(max_depth=1)}, data).tests
    >>> test.difference > 0.25, test.p_value < 0.001
    (True, True)
    """
    check_type("strategies", strategies, Mapping, "pass {name: strategy}")
    for strategy in strategies.values():
        check_strategy(strategy)
    outer_folds = make_outer_folds(data, folds, repeats, seed, frequency_weights)
    if min(len(strategies), outer_folds.count) < 2:
        raise SettingError(
            f"A comparison needs at least 2 strategies and 2 folds, but has {len(strategies)} and "
            f"{outer_folds.count}; use `evaluate` for one."
        )
    evaluations, scores = {}, {}
    for name, strategy in strategies.items():
        result = evaluate_on_folds(strategy, data, outer_folds, threads, progress)
        metric = next(iter(result.metrics)) if metric is None else metric
        check_choice(f"metric for {name!r}", metric, tuple(result.metrics))
        evaluations[name], scores[name] = result, result._score_folds(metric)
        _check_same_loss(metric, strategies, evaluations)
        if not all(map(math.isfinite, scores[name])):
            raise SettingError(
                f"metric={metric!r} is undefined in a fold of {name!r} with too few rows or "
                "classes; use fewer folds or another metric."
            )
    tests = (
        PairedTest(
            first, second, *_run_t_test(scores[first], scores[second], result.held_out_ratio)
        )
        for first, second in combinations(strategies, 2)
    )
    return Comparison(str(metric), frozendict(evaluations), tuple(tests))


def _check_same_loss(
    metric: str, strategies: Mapping[str, Strategy], evaluations: Mapping[str, Evaluation]
) -> None:
    """Raise SettingError if the strategies evaluated so far define `metric` differently."""

    def get_loss(name: str) -> object:
        tree = evaluations[name].trees[0]
        leaf_model = resolve_leaf_model(tree, strategies[name])
        return tree.loss if leaf_model is None else leaf_model.loss

    first, *others = evaluations
    for name in others if metric in ("cost", "loss") else ():
        if get_loss(name) != get_loss(first):
            raise SettingError(
                f"metric={metric!r} is not comparable between {first!r}, with "
                f"loss={get_loss(first)}, and {name!r}, with loss={get_loss(name)}; give both the "
                "same loss, or `evaluate` each."
            )


def _run_t_test(
    first_scores: Sequence[float], second_scores: Sequence[float], held_out_ratio: float
) -> tuple[float, float, float, float]:
    """Return the mean difference, its standard error, the t statistic and the p-value."""
    differences = [
        0.0 if math.isclose(first, second, rel_tol=TOLERANCE) else first - second
        for first, second in zip(first_scores, second_scores, strict=True)
    ]
    mean, error = fmean(differences), compute_corrected_standard_error(differences, held_out_ratio)
    statistic = mean / error if error else math.copysign(math.inf, mean) if mean else 0.0
    return mean, error, statistic, 2 * float(stats.t.sf(abs(statistic), len(differences) - 1))
