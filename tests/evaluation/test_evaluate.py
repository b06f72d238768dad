"""`evaluate` and `compare_strategies`."""

import math
import pickle

import numpy as np
import pytest
from attrs import evolve
from scipy import stats
from sklearn import metrics
from sklearn.model_selection import KFold, RepeatedKFold, TimeSeriesSplit

import purecart as pc
from purecart.evaluation import compare_strategies, evaluate, measure_stability
from tests.pruning.oracles import compute_row_errors
from tests.pruning.test_sizes import ROW_COUNT, STRATEGIES, make_table

LABELS = np.arange(ROW_COUNT) % 3
IRIS = pc.dataset(pc.datasets.iris(), "class")


def fit_folds(strategy, data):
    return tuple(pc.fit(strategy, data.take(fold != LABELS)) for fold in range(3))


def combine_folds(compute, trees, data):
    return np.array([compute(tree, data) for tree in trees])[LABELS, np.arange(ROW_COUNT)]


@pytest.mark.parametrize("name", ["c45", "costs"])
def test_classification_matches_explicit_loop(name):
    strategy, data = evolve(STRATEGIES[name], priors=None), pc.dataset(*make_table(name))
    result, trees = evaluate(strategy, data, LABELS), fit_folds(strategy, data)
    labels, shares = (combine_folds(f, trees, data) for f in (pc.predict, pc.predict_proba))
    assert result.trees == trees
    assert result.predictions.tolist() == labels.tolist()
    assert result.fold_indices.tolist() == LABELS.tolist()
    np.testing.assert_array_equal(result.probabilities, shares)
    y, options = data.y, {"sample_weight": data.weights}
    expected = {
        "accuracy": metrics.accuracy_score(y, labels, **options),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, labels, **options),
        "roc_auc": metrics.roc_auc_score(y, shares, multi_class="ovr", **options),
        "brier": np.average(((shares - np.eye(3)[y]) ** 2).sum(1), weights=data.weights),
        "log_loss": metrics.log_loss(y, shares.clip(0, 1), **options),
    }
    if name == "costs":
        errors = combine_folds(compute_row_errors, trees, data)
        expected["cost"] = np.average(errors, weights=data.weights)
    assert dict(result.metrics) == pytest.approx(expected)
    np.testing.assert_allclose(
        result.confusion_matrix, metrics.confusion_matrix(y, labels, **options)
    )
    is_first = LABELS == 0
    accuracy = np.average((labels == y)[is_first], weights=data.weights[is_first])
    assert result.to_frame("polars")["accuracy"][0] == pytest.approx(accuracy)
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize(
    ("name", "metric"),
    [("squared_error", "mse"), ("absolute_error", "mae"), ("poisson", "poisson_deviance")],
)
def test_regression_matches_explicit_loop(name, metric):
    strategy, data = STRATEGIES[name], pc.dataset(*make_table(name))
    result, trees = evaluate(strategy, data, LABELS), fit_folds(strategy, data)
    errors = combine_folds(compute_row_errors, trees, data)
    assert result.metrics[metric] == pytest.approx(np.average(errors, weights=data.weights))
    np.testing.assert_array_equal(result.predictions, combine_folds(pc.predict, trees, data))
    assert result.confusion_matrix is result.probabilities is None


def test_leaf_model_is_scored_by_its_loss():
    data = pc.dataset(*make_table("squared_error"))
    leaf = pc.LeafModel(lambda rows: rows.y.max(), lambda value, rows: abs(rows.y - value) ** 3)
    result = evaluate(evolve(pc.cart(max_depth=2), leaf=leaf, prune=None), data, 3)
    expected = np.average(abs(result.predictions - data.y) ** 3, weights=data.weights)
    assert dict(result.metrics) == pytest.approx({"loss": expected})


@pytest.mark.parametrize("name", ["c45", "squared_error"])
def test_results_ignore_row_order(name):
    order = np.random.default_rng(0).permutation(ROW_COUNT)
    table, strategy = make_table(name), STRATEGIES[name]
    data, shuffled = pc.dataset(*table), pc.dataset(*(column[order] for column in table))
    strategies = {"full": strategy, "stump": pc.cart(max_depth=1)}
    first, second = (compare_strategies(strategies, rows, 3, 2) for rows in (data, shuffled))
    assert first == second
    assert repr(first.evaluations["full"]) == repr(second.evaluations["full"])
    assert (
        first.evaluations["full"]
        == evaluate(strategy, data, 3, 2)
        != evaluate(strategy, data, 3, 2, 1)
    )
    assert measure_stability(strategy, data, 5) == measure_stability(strategy, shuffled, 5)


def test_repeats_and_rolling_origin_list_held_out_rows():
    repeated = evaluate(pc.c45(), IRIS, 3, repeats=2)
    assert repeated.positions.tolist() == [*range(150)] * 2
    assert np.sum(repeated.confusion_matrix) == 150
    rolling = evaluate(pc.c45(), IRIS, TimeSeriesSplit(2))
    assert rolling.positions.tolist() == [*range(50, 150)]
    assert rolling.metrics["accuracy"] == 0
    assert all(map(math.isnan, rolling.fold_metrics["roc_auc"]))


def test_frequency_table_is_divided_by_copy():
    xor = pc.dataset({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [0, 1, 1, 0], [30, 20, 25, 40])
    result = evaluate(evolve(pc.cart(), prune=None), xor, frequency_weights=True)
    assert result.confusion_matrix == ((70, 0), (0, 45))


def test_single_class_and_multiple_targets_are_evaluated():
    assert dict(evaluate(pc.cart(), pc.dataset({"x": range(4)}, ["a"] * 4), 2).metrics) == {
        "accuracy": 1
    }
    targets = np.arange(20.0)[:, None] * [1, 2]
    result = evaluate(pc.cart(), pc.dataset({"x": np.arange(20) + 0.5}, targets), 2)
    assert result.metrics["mse"] == pytest.approx(((result.predictions - targets) ** 2).mean())


def test_comparison_applies_corrected_t_test():
    strategies = {"C4.5": pc.c45(), "CART": pc.cart(max_depth=2), "copy": pc.c45()}
    comparison = compare_strategies(strategies, IRIS, 5, 3, metric="brier")
    first, second, _ = (result.fold_metrics["brier"] for result in comparison.evaluations.values())
    statistic = stats.ttest_rel(first, second).statistic * math.sqrt(1 / 15 / (1 / 15 + 1 / 4))
    assert comparison.tests[0].t_statistic == pytest.approx(statistic)
    assert comparison.tests[0].p_value == pytest.approx(2 * stats.t.sf(abs(statistic), 14))
    assert (comparison.tests[1].difference, comparison.tests[1].p_value) == (0, 1)
    assert comparison.to_frame()["second"].tolist() == ["CART", "copy", "copy"]


def test_comparison_draws_unseeded_folds_once():
    comparison = compare_strategies({"a": pc.c45(), "b": pc.c45()}, IRIS, KFold(3, shuffle=True))
    assert comparison.evaluations["a"] == comparison.evaluations["b"]


PAIR = {"a": pc.c45(), "b": pc.id3()}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate(pc.c45, IRIS), "strategy must be"),
        (lambda: evaluate(pc.c45(), pc.datasets.iris()), "data must be"),
        (lambda: evaluate(pc.c45(), IRIS, folds=1), "folds must be"),
        (lambda: evaluate(pc.c45(), IRIS, repeats=0), "repeats must be"),
        (lambda: evaluate(pc.c45(), IRIS, seed=-1), "seed must be"),
        (lambda: evaluate(pc.c45(), IRIS, 2).to_frame("excel"), "library must be"),
        (lambda: compare_strategies([pc.c45(), pc.id3()], IRIS), "strategies must be"),
        (lambda: compare_strategies({"a": pc.c45()}, IRIS), "at least 2 strategies"),
        (lambda: compare_strategies(PAIR, IRIS, metric="mse"), "must be one of 'accuracy'"),
        (lambda: compare_strategies(PAIR, IRIS, KFold(3), metric="roc_auc"), "undefined"),
        (lambda: measure_stability(pc.c45(), IRIS, resamples=1), "resamples must be"),
    ],
)
def test_invalid_settings_raise(call, message):
    with pytest.raises(pc.PurecartError, match=message):
        call()


def test_repeats_of_a_splitter_are_averaged_and_ordered():
    result = evaluate(pc.id3(), IRIS, RepeatedKFold(n_splits=3, n_repeats=2, random_state=0))
    assert np.sum(result.confusion_matrix, 1).tolist() == [50, 50, 50]
    assert result.positions.tolist() == [*range(150)] * 2


def test_comparison_of_costs_needs_one_loss_matrix():
    loss = 1 - np.eye(3)
    strategies = {"a": pc.cart(max_depth=1, loss=loss), "b": pc.cart(max_depth=2, loss=loss)}
    assert compare_strategies(strategies, IRIS, 3, metric="cost").tests[0].difference > 0
    strategies["c"] = pc.cart(max_depth=1, loss=2 * loss)
    assert compare_strategies(strategies, IRIS, 3).metric == "accuracy"
    with pytest.raises(pc.SettingError, match=r"'cost' is not comparable between 'a'.* and 'c'"):
        compare_strategies(strategies, IRIS, 3, metric="cost")


def test_comparison_of_leaf_models_needs_one_loss_function():
    highest = pc.LeafModel(lambda rows: rows.y.max(), lambda value, rows: abs(value - rows.y))
    median = evolve(highest, fit=lambda rows: np.median(rows.y))
    squared = evolve(highest, loss=lambda value, rows: (value - rows.y) ** 2)
    a, b, c = (evolve(pc.cart(max_depth=1), leaf=leaf) for leaf in (highest, median, squared))
    data = pc.dataset(pc.datasets.iris(), "petalwidth")
    assert compare_strategies({"a": a, "b": b}, data, 3).tests[0].difference > 0
    with pytest.raises(pc.SettingError, match="'loss' is not comparable"):
        compare_strategies({"a": a, "c": c}, data, 3)


def test_values_that_do_not_estimate_the_target_are_not_scored_against_it():
    statistics = pc.RowStatistics(lambda rows: [rows.y**2], value=lambda sums: sums[1] / sums[0])
    criterion = pc.from_table_score(lambda table: table[0, 1], statistics)
    strategy = evolve(pc.cart(criterion, max_depth=1), prune=None)
    with pytest.raises(pc.SettingError, match="estimates_target=True"):
        evaluate(strategy, pc.dataset(pc.datasets.iris(), "petalwidth"))
