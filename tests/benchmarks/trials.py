"""Trial builders that the core rows and the extended rows share."""

from functools import cache, partial

import numpy as np
import pandas as pd
from attrs import evolve
from sklearn.datasets import load_iris

import purecart as pc
from tests.benchmarks import baselines, subprocesses, tables
from tests.benchmarks.rows import Trial
from tests.benchmarks.tables import scale_row_count


def describe_leaf_count(tree):
    return f"{tree.n_leaves:,} leaves"


def build_nodes(tree):
    """Create the `Leaf` and `Split` objects, which are otherwise created on first access."""
    assert tree.root is tree.nodes[0]
    return tree


def make_growth_call(strategy, x, y, weights=None, train=pc.grow):
    task = "regression" if y.dtype.kind == "f" else "classification"
    return lambda: build_nodes(train(strategy, pc.dataset(x, y, weights, task)))


def make_exact_trial(x, y, criterion=None, depth=None, weights=None, table=None):
    """Time `grow(cart())` against each exact baseline that has the criterion.

    purecart reads `table`, if given, instead of the numeric matrix `x`.
    """
    options = {} if criterion is None else {"criterion": criterion.name}
    calls = {"sklearn": baselines.make_sklearn_call(x, y, weights, max_depth=depth, **options)}
    if criterion is None and (y.dtype.kind == "f" or y.max() == 1):
        calls["xgboost"] = baselines.make_xgboost_call(x, y, depth, weights)
    # The baselines learn a side for missing values, so LearnedSide is the same work.
    missing = {"missing": pc.LearnedSide()} if np.isnan(x).any() else {}
    strategy = pc.cart(criterion, depth, **missing)
    call = make_growth_call(strategy, x if table is None else table, y, weights)
    return Trial(call, calls, describe_leaf_count)


def make_continuous_trial(row_count, class_count, scale, *, column_count=20, **options):
    """Return `make_exact_trial` for a synthetic table of continuous columns."""
    x, y = tables.make_continuous(scale_row_count(row_count, scale), class_count, column_count)
    return make_exact_trial(x, y, **options)


def make_binned_trial(row_count, scale):
    x, y = tables.make_continuous(scale_row_count(row_count, scale))
    strategy = evolve(pc.cart(max_depth=8), storage=pc.Binned())
    calls = {
        "xgboost_hist": baselines.make_xgboost_call(x, y, 8, method="hist"),
        "lightgbm": baselines.make_lightgbm_call(x, y, 8),
    }
    return Trial(make_growth_call(strategy, x, y), calls, describe_leaf_count)


def make_real_trial(strategy, train, frame, y, baseline_calls):
    """Time `train` on a real set; the note has its score when every fourth row is held out."""

    def describe(tree):
        is_test = np.arange(len(y)) % 4 == 3
        holdout_tree = make_growth_call(strategy, frame[~is_test], y[~is_test], train=train)()
        predicted, expected = pc.predict(holdout_tree, frame[is_test]), y[is_test].to_numpy()
        if y.dtype.kind == "f":
            score = f"R² {1 - np.mean((predicted - expected) ** 2) / np.var(expected):.3f}"
        else:
            score = f"accuracy {np.mean(predicted == expected):.3f}"
        return f"{describe_leaf_count(tree)}, held-out {score}"

    return Trial(make_growth_call(strategy, frame, y, train=train), baseline_calls, describe)


#: rpart's default size limits, which `make_rpart_call` also uses.
RPART_STRATEGY = pc.cart(min_split=20, min_leaf=7, sizes="rows")


def make_recipe_trial(recipe, convert, scale):
    """Time `fit(recipe())` on a table with text columns, in the format that `convert` returns."""
    frame, y = tables.make_text_frame(scale_row_count(20_000, scale))
    baseline = baselines.make_sklearn_call(tables.encode_frame(frame), y, criterion="entropy")
    call = make_growth_call(recipe(), convert(frame), y, train=pc.fit)
    return Trial(call, {"sklearn": baseline}, describe_leaf_count)


@cache
def fit_models(class_count, depth, row_count=100_000):
    """Return purecart's tree and scikit-learn's, for a table of continuous columns."""
    x, y = tables.make_continuous(row_count, class_count)
    tree = pc.grow(pc.cart(max_depth=depth), pc.dataset(x, y))
    return tree, baselines.make_sklearn_call(x, y, max_depth=depth)()


def make_prediction_trial(class_count, depth, method, convert, scale):
    tree, model = fit_models(class_count, depth, scale_row_count(100_000, min(scale, 1)))
    table = convert(tables.make_test_rows(scale_row_count(1_000_000, scale)))

    def run_baseline():
        # The model has no feature names, so a frame costs it a conversion but no name check.
        return getattr(model, method)(table if isinstance(table, np.ndarray) else table.to_numpy())

    return Trial(partial(getattr(pc, method), tree, table), {"sklearn": run_baseline})


@cache
def fit_text_models(row_count):
    frame, y = tables.make_text_frame(row_count)
    model = baselines.make_sklearn_call(tables.encode_frame(frame), y)()
    return pc.grow(pc.cart(), pc.dataset(frame, y)), model


def make_text_prediction_trial(convert, scale):
    """Time prediction from text columns; the baseline's time includes encoding them with pandas."""
    tree, model = fit_text_models(scale_row_count(100_000, min(scale, 1)))
    table = convert(tables.make_text_frame(scale_row_count(200_000, scale))[0])

    def run_baseline():
        frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
        return model.predict(tables.encode_frame(frame))

    return Trial(partial(pc.predict, tree, table), {"sklearn": run_baseline})


def make_latency_trial(row_count, convert, scale):
    """Time prediction of a few rows. scikit-learn gets a frame as it is, or else an array."""
    x, y = tables.make_continuous(scale_row_count(20_000, scale))
    test_rows = tables.make_test_rows(row_count)
    table = convert(test_rows)
    is_frame = hasattr(table, "columns")
    tree = pc.grow(pc.cart(), pc.dataset(x, y))
    model = baselines.make_sklearn_call(convert(x) if is_frame else x, y)()
    baseline = partial(model.predict, table if is_frame else test_rows)
    return Trial(partial(pc.predict, tree, table), {"sklearn": baseline})


def make_startup_trial(train_name, recipe_name, x, y, *, empty_cache):
    """Time a whole process that imports, trains and predicts, against scikit-learn's."""
    if not empty_cache:
        # A small fit in the subprocess would be interpreted, and would not fill the cache.
        pc.predict(getattr(pc, train_name)(getattr(pc, recipe_name)(), pc.dataset(x, y)), x)
    source = (
        "import purecart as pc\n"
        f"pc.predict(pc.{train_name}(pc.{recipe_name}(), pc.dataset(x, y)), x)"
    )
    baseline = "from sklearn import tree; tree.DecisionTreeClassifier().fit(x, y).predict(x)"
    return Trial(
        subprocesses.make_process_timer(source, x, y, empty_cache),
        {"sklearn": subprocesses.make_process_timer(baseline, x, y)},
    )


def make_iris_startup_trial(recipe_name, _scale, *, empty_cache):
    x, y = load_iris(return_X_y=True)
    return make_startup_trial("fit", recipe_name, x, y, empty_cache=empty_cache)
