"""The core rows, which docs/performance.md shows.

They use only public names of purecart, so that `--against` can run them on another checkout.
"""

from functools import partial

import numpy as np
import pandas as pd

import purecart as pc
from tests.benchmarks import baselines, subprocesses, tables, trials
from tests.benchmarks.rows import Trial, add_row
from tests.benchmarks.tables import scale_row_count

# scikit-learn dominates the run time: it needs about 100 s to grow 1,000,000 x 20 fully.
GROUP = "Large continuous tables"
for row_count, title, class_count, criterion, depth in [
    (1_000_000, "Gini, depth 8", 2, None, 8),
    (300_000, "Gini, fully grown", 2, None, None),
    (100_000, "entropy, fully grown", 2, pc.entropy, None),
    (300_000, "squared error, depth 8", 0, None, 8),
    (100_000, "squared error, fully grown", 0, None, None),
]:
    make_trial = partial(
        trials.make_continuous_trial, row_count, class_count, criterion=criterion, depth=depth
    )
    targets = {"sklearn": 25} if criterion else {"sklearn": 25, "xgboost": 4}
    add_row(GROUP, f"{row_count:,} x 20, {title}", make_trial, targets)
make_trial = partial(trials.make_binned_trial, 1_000_000)
add_row(GROUP, "1,000,000 x 20, binned, depth 8", make_trial, {"xgboost_hist": 2, "lightgbm": 2})


def make_c45_trial(scale):
    frame, y = tables.load_real("adult", scale)
    calls = {"j48": baselines.make_j48_call(frame, y)}
    return trials.make_real_trial(pc.c45(), pc.fit, frame, y, calls)


def make_cart_trial(scale):
    frame, y = tables.load_real("adult", scale)
    calls = {"rpart": baselines.make_rpart_call(frame, y)}
    return trials.make_real_trial(trials.RPART_STRATEGY, pc.fit, frame, y, calls)


GROUP = "Recipes, with their pruning"
make_trial = partial(trials.make_recipe_trial, pc.id3, pd.DataFrame.convert_dtypes)
add_row(GROUP, "fit(id3()), 20,000 x 12, half text", make_trial, {"sklearn": 1})
add_row(GROUP, "fit(c45()), adult", make_c45_trial, {"j48": 20})
add_row(GROUP, "fit(cart()), 10 folds, adult", make_cart_trial, {"rpart": 4})


def make_full_growth_trial(load_table, scale):
    frame, y = load_table(scale)
    encoded_y = y.to_numpy() if y.dtype.kind == "f" else pd.factorize(y)[0]
    calls = trials.make_exact_trial(tables.encode_frame(frame), encoded_y).baselines
    return trials.make_real_trial(pc.cart(), pc.grow, frame, y, calls)


REAL_GROUP = "Real sets, fully grown"
#: The target for the geometric mean of this group's ratios to scikit-learn.
REAL_MEAN_TARGET = 3
for name, load_table in [
    *((name, partial(tables.load_real, name)) for name in tables.REAL_NAMES),
    ("california-housing, 100 regions", tables.load_housing_with_regions),
]:
    add_row(REAL_GROUP, name, partial(make_full_growth_trial, load_table), {"sklearn": 1.5})


def make_resamples_trial(row_count, class_count, column_count, scale):
    x, y = tables.make_continuous(scale_row_count(row_count, scale), class_count, column_count)
    resamples = np.random.default_rng(0).integers(0, len(x), (100, len(x)))

    def grow_trees():
        data = pc.dataset(x, y, task="classification" if class_count else "regression")
        trees = pc.grow_many(pc.cart(), [data.take(indices) for indices in resamples])
        return [trials.build_nodes(tree) for tree in trees]

    return Trial(grow_trees, make_repeated_baselines(x, y, resamples))


def make_folds_trial(row_count, class_count, column_count, scale):
    x, y = tables.make_continuous(scale_row_count(row_count, scale), class_count, column_count)
    indices = np.arange(len(x))
    subsets = [indices, *(indices[indices % 10 != fold] for fold in range(10))]
    call = trials.make_growth_call(pc.cart(), x, y, train=pc.fit)
    return Trial(call, make_repeated_baselines(x, y, subsets), trials.describe_leaf_count)


def make_repeated_baselines(x, y, subsets):
    """Return a call for each exact baseline, which grows one tree per array of row indices."""
    calls = [trials.make_exact_trial(x[indices], y[indices]).baselines for indices in subsets]
    return {name: lambda name=name: [call[name]() for call in calls] for name in calls[0]}


GROUP = "Small tables"
#: The row count, class count (0 for regression) and column count of each table.
SMALL_SHAPES = {
    "150 x 4": (150, 3, 4),
    "500 x 10, regression": (500, 0, 10),
    "1,200 x 20": (1200, 2, 20),
}
for name, (row_count, class_count, column_count) in SMALL_SHAPES.items():
    make_trial = partial(
        trials.make_continuous_trial, row_count, class_count, column_count=column_count
    )
    add_row(GROUP, f"one tree, {name}", make_trial)
for name, shape in SMALL_SHAPES.items():
    add_row(GROUP, f"100 resamples, {name}", partial(make_resamples_trial, *shape), {"sklearn": 4})
for name, shape in SMALL_SHAPES.items():
    make_trial = partial(make_folds_trial, *shape)
    add_row(GROUP, f"fit(cart()), 10 folds, {name}", make_trial, {"sklearn": 2})

GROUP = "Prediction with a fully grown tree"
for name, convert in ("array", np.asarray), ("pandas", tables.to_pandas):
    make_trial = partial(trials.make_prediction_trial, 2, None, "predict", convert)
    add_row(GROUP, f"1,000,000 x 20, {name}", make_trial, {"sklearn": 3})
for name in "pandas", "polars":
    convert = tables.TEXT_FORMATS[f"{name}, string columns"]
    make_trial = partial(trials.make_text_prediction_trial, convert)
    add_row(GROUP, f"200,000 x 12, half text, {name}", make_trial, {"sklearn": 2})
add_row(GROUP, "one row, array", partial(trials.make_latency_trial, 1, np.asarray), {"sklearn": 1})


def make_first_large_fit_trial(scale):
    x, y = tables.make_continuous(scale_row_count(100_000, scale))
    return trials.make_startup_trial("grow", "cart", x, y, empty_cache=True)


GROUP = "Start-up: import, train and predict in a new process"
for cache_state, target in ("warm", 1), ("empty", 0.5):
    make_trial = partial(trials.make_iris_startup_trial, "cart", empty_cache=cache_state == "empty")
    add_row(GROUP, f"fit(cart()), iris, {cache_state} numba cache", make_trial, {"sklearn": target})
name = "grow(cart()), 100,000 x 20, empty numba cache"
add_row(GROUP, name, make_first_large_fit_trial, max_slowdown=1.2)


def make_large_memory_trial(scale):
    x, y = tables.make_continuous(scale_row_count(1_000_000, scale))
    make_meter = partial(subprocesses.make_memory_meter, x=x, y=y)
    expression = "pc.grow(pc.cart(max_depth=8), pc.dataset(x, y))"
    baseline = f"xgboost.train({baselines.make_xgboost_params(8)}, xgboost.DMatrix(x, y), 1)"
    return Trial(
        make_meter("import purecart as pc", expression),
        {"xgboost": make_meter("import xgboost", baseline)},
    )


def make_many_classes_memory_trial(scale):
    x, y = tables.make_continuous(scale_row_count(50_000, scale), 200)
    make_meter = partial(subprocesses.make_memory_meter, x=x, y=y)
    expression = "pc.fit(pc.cart(), pc.dataset(x, y, task='classification'))"
    baseline = "tree.DecisionTreeClassifier().fit(x, y)"
    return Trial(
        make_meter("import purecart as pc", expression),
        {"sklearn": make_meter("from sklearn import tree", baseline)},
    )


GROUP = "Peak extra memory"
# The first limit is three times the input.
add_row(GROUP, "1,000,000 x 20, depth 8", make_large_memory_trial, unit="MB", limit=480)
name = "fit(cart()), 50,000 x 20, 200 classes"
add_row(GROUP, name, make_many_classes_memory_trial, unit="MB", limit=400)
