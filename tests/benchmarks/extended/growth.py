"""Extended rows for growth: large tables, unusual shapes and every kind of input."""

from functools import partial

import attrs
import numpy as np
import pandas as pd

import purecart as pc
from tests.benchmarks import baselines, tables, trials
from tests.benchmarks.rows import Trial, add_row
from tests.benchmarks.tables import scale_row_count
from tests.benchmarks.trials import (
    describe_leaf_count,
    make_exact_trial,
    make_growth_call,
)


def make_large_trial(row_count, class_count, criterion, depth, scale):
    x, y = tables.make_continuous(scale_row_count(row_count, scale), class_count)
    trial = make_exact_trial(x, y, criterion, depth)
    if row_count < 1_000_000:
        trial.baselines["ydf"] = baselines.make_ydf_call(x, y, depth)
    return trial


for row_count in (100_000, 1_000_000):
    for title, class_count, criterion, depth in [
        ("Gini", 2, None, 8),
        ("Gini", 2, None, None),
        ("entropy", 2, pc.entropy, 8),
        ("entropy", 2, pc.entropy, None),
        ("entropy, 26 classes", 26, pc.entropy, 8),
        ("entropy, 26 classes", 26, pc.entropy, None),
        ("squared error", 0, None, 8),
        ("squared error", 0, None, None),
    ]:
        name = f"{row_count:,} x 20, {title}, {'depth 8' if depth else 'fully grown'}"
        make_trial = partial(make_large_trial, row_count, class_count, criterion, depth)
        add_row("Continuous columns", name, make_trial, {"sklearn": 25, "xgboost": 4})
make_trial = partial(trials.make_binned_trial, 5_000_000)
add_row(
    "Continuous columns",
    "5,000,000 x 20, binned, depth 8",
    make_trial,
    {"xgboost_hist": 2, "lightgbm": 2},
)


def make_fit_trial(strategy, baseline_name, make_baseline, scale):
    x, y = tables.make_continuous(scale_row_count(100_000, scale))
    call = make_growth_call(strategy, x, y, train=pc.fit)
    return Trial(call, {baseline_name: make_baseline(x, y)}, describe_leaf_count)


def make_diamonds_trial(scale):
    frame, y = tables.load_real("diamonds", scale)
    calls = {"rpart": baselines.make_rpart_call(frame, y)}
    return trials.make_real_trial(trials.RPART_STRATEGY, pc.fit, frame, y, calls)


def make_hours_trial(scale):
    frame = tables.load_real("adult", scale)[0]
    y = frame.pop("hours-per-week").to_numpy(float)
    return make_exact_trial(tables.encode_frame(frame), y, pc.absolute_error, table=frame)


GROUP = "Growth and pruning"
make_trial = partial(make_fit_trial, pc.c45(), "j48", baselines.make_j48_call)
add_row(GROUP, "fit(c45()), 100,000 x 20", make_trial, {"j48": 20})
make_trial = partial(make_fit_trial, trials.RPART_STRATEGY, "rpart", baselines.make_rpart_call)
add_row(GROUP, "fit(cart()), 10 folds, 100,000 x 20", make_trial, {"rpart": 4})
add_row(GROUP, "fit(cart()), 10 folds, diamonds", make_diamonds_trial, {"rpart": 1})
make_trial = partial(trials.make_continuous_trial, 100_000, 0, criterion=pc.absolute_error)
add_row(GROUP, "absolute error, 100,000 x 20", make_trial, {"sklearn": 4})
add_row(GROUP, "absolute error, adult's hours", make_hours_trial, {"sklearn": 4})


def make_narrow_trial(scale):
    x, y = tables.make_continuous(scale_row_count(1000, scale))
    return make_exact_trial(x[:, :2].copy(), y)


def make_small_frame_trial(scale):
    frame, y = tables.make_text_frame(scale_row_count(1000, scale))
    return make_exact_trial(tables.encode_frame(frame), y, table=frame)


def make_binary_columns_trial(scale):
    x = (np.random.default_rng(0).random((scale_row_count(10_000, scale), 300)) < 0.3).astype(float)
    return make_exact_trial(x, tables.make_target(x, 2))


def make_rare_class_trial(scale):
    x, y = tables.make_continuous(scale_row_count(20_000, scale), 100)
    return make_exact_trial(x, (y == 99).astype(int))


def make_missing_values_trial(scale):
    x, y = tables.make_continuous(scale_row_count(20_000, scale))
    return make_exact_trial(tables.add_missing_values(x, 0.3), y)


def make_many_levels_trial(scale):
    x, _ = tables.make_continuous(scale_row_count(50_000, scale), 2, 5)
    codes = np.random.default_rng(1).integers(0, 10_000, len(x))
    y = tables.make_target(np.column_stack([np.sin(codes), x]), 2)
    frame = pd.DataFrame(x).assign(level=pd.Categorical(codes))
    return make_exact_trial(np.column_stack([x, codes]), y, table=frame)


def make_weighted_trial(scale):
    x, y = tables.make_continuous(scale_row_count(20_000, scale))
    return make_exact_trial(x, y, weights=np.random.default_rng(1).lognormal(size=len(x)))


def make_presorted_trial(scale):
    x, y = tables.make_continuous(scale_row_count(20_000, scale))
    order = x[:, 0].argsort()
    return make_exact_trial(x[order], y[order])


def make_chain_trial(scale):
    x = np.arange(scale_row_count(5000, scale), dtype=float)
    trial = make_exact_trial(x[:, None], (x % 2).astype(int))
    # XGBoost stops this chain at once, so it does not do the same work.
    return attrs.evolve(trial, baselines={"sklearn": trial.baselines["sklearn"]})


for name, make_trial in [
    (
        "1,000 x 20",
        lambda scale: make_exact_trial(*tables.make_continuous(scale_row_count(1000, scale))),
    ),
    (
        "1,000 x 20, regression",
        lambda scale: make_exact_trial(*tables.make_continuous(scale_row_count(1000, scale), 0)),
    ),
    (
        "1,000 x 5",
        lambda scale: make_exact_trial(*tables.make_continuous(scale_row_count(1000, scale), 2, 5)),
    ),
    (
        "1,000 x 5, regression",
        lambda scale: make_exact_trial(*tables.make_continuous(scale_row_count(1000, scale), 0, 5)),
    ),
    ("1,000 x 2", make_narrow_trial),
    ("1,000 x 12, half of them text", make_small_frame_trial),
    (
        "2,000 x 5,000",
        lambda scale: make_exact_trial(
            *tables.make_continuous(scale_row_count(2000, scale), 2, 5000)
        ),
    ),
    ("10,000 x 300 binary", make_binary_columns_trial),
    (
        "20,000 x 20, 100 classes",
        lambda scale: make_exact_trial(
            *tables.make_continuous(scale_row_count(20_000, scale), 100)
        ),
    ),
    ("20,000 x 20, 1% positives", make_rare_class_trial),
    ("20,000 x 20, 30% missing", make_missing_values_trial),
    ("50,000 x 6, one with 10,000 levels", make_many_levels_trial),
    ("20,000 x 20, fractional weights", make_weighted_trial),
    ("20,000 x 20, presorted", make_presorted_trial),
    ("a chain 5,000 deep", make_chain_trial),
]:
    targets = {} if name.startswith("1,000 x") else {"sklearn": 1, "xgboost": 1}
    add_row("Shapes, fully grown", name, make_trial, targets, check_scaling=True)


def make_numeric_input_trial(convert, scale):
    x, y = tables.make_continuous(scale_row_count(50_000, scale))
    return make_exact_trial(x, y, depth=8, table=convert(x))


def make_text_input_trial(convert, scale):
    frame, y = tables.make_text_frame(scale_row_count(50_000, scale))
    return make_exact_trial(tables.encode_frame(frame), y, depth=8, table=convert(frame))


for name, make_trial in [
    ("array, C order", partial(make_numeric_input_trial, np.ascontiguousarray)),
    ("array, Fortran order", partial(make_numeric_input_trial, np.asfortranarray)),
    ("array, float32", partial(make_numeric_input_trial, np.float32)),
    ("dict of arrays", partial(make_numeric_input_trial, lambda x: dict(enumerate(x.T.copy())))),
    ("list of lists", partial(make_numeric_input_trial, np.ndarray.tolist)),
    *(
        (name, partial(make_text_input_trial, convert))
        for name, convert in tables.TEXT_FORMATS.items()
    ),
]:
    add_row(
        "Inputs: 50,000 rows, depth 8",
        name,
        make_trial,
        check_scaling=True,
        targets={"sklearn": 1, "xgboost": 1},
    )


for recipe in (pc.id3, pc.c45):
    for name, convert in tables.TEXT_FORMATS.items():
        make_trial, name = (
            partial(trials.make_recipe_trial, recipe, convert),
            f"fit({recipe.__name__}()), {name}",
        )
        add_row(
            "Inputs to the other recipes: 20,000 rows",
            name,
            make_trial,
            check_scaling=True,
            targets={"sklearn": 1},
        )
