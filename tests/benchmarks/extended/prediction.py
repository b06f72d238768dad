"""Extended rows for prediction, from each input format."""

from functools import partial

import numpy as np
import polars as pl

import purecart as pc
from tests.benchmarks import baselines, tables, trials
from tests.benchmarks.rows import Trial, add_row
from tests.benchmarks.tables import COLUMN_NAMES, scale_row_count

for name, *options in [
    ("depth 8", 2, 8, "predict", lambda x: x),
    ("full", 2, None, "predict", lambda x: x),
    ("full regression", 0, None, "predict", lambda x: x),
    ("full, probabilities", 2, None, "predict_proba", lambda x: x),
    ("full, the leaf reached", 2, None, "apply", lambda x: x),
    ("full, float32", 2, None, "predict", lambda x: x.astype("float32")),
    ("full, Fortran order", 2, None, "predict", lambda x: x.copy("F")),
    ("full, pandas", 2, None, "predict", tables.to_pandas),
    ("full, polars", 2, None, "predict", lambda x: pl.DataFrame(x, COLUMN_NAMES)),
]:
    add_row(
        "Prediction: 1,000,000 x 20",
        name,
        partial(trials.make_prediction_trial, *options),
        check_scaling=True,
        targets={"sklearn": 3},
    )


def make_missing_values_trial(strategy, scale):
    x, y = tables.make_continuous(20_000)
    x, test_rows = (
        tables.add_missing_values(x, 0.1),
        tables.add_missing_values(tables.make_test_rows(scale_row_count(200_000, scale)), 0.1),
    )
    tree, model = pc.grow(strategy, pc.dataset(x, y)), baselines.make_sklearn_call(x, y)()
    return Trial(
        partial(pc.predict, tree, test_rows), {"sklearn": partial(model.predict, test_rows)}
    )


def make_lists_trial(scale):
    (tree, model), table = (
        trials.fit_models(2, None),
        tables.make_test_rows(scale_row_count(200_000, scale)).tolist(),
    )
    return Trial(partial(pc.predict, tree, table), {"sklearn": partial(model.predict, table)})


GROUP = "Prediction: 200,000 rows"
for name, strategy in [
    ("a learned side", pc.cart(missing=pc.LearnedSide())),
    ("surrogates", pc.cart()),
    ("fractional routing", pc.c45()),
]:
    add_row(
        GROUP,
        f"10% missing, {name}",
        partial(make_missing_values_trial, strategy),
        check_scaling=True,
        targets={"sklearn": 1},
    )
RECORDS = {"list of dicts, with text": lambda frame: frame.to_dict("records")}
for name, convert in (tables.TEXT_FORMATS | RECORDS).items():
    add_row(
        GROUP,
        name,
        partial(trials.make_text_prediction_trial, convert),
        check_scaling=True,
        targets={"sklearn": 1},
    )
add_row(GROUP, "list of lists", make_lists_trial, check_scaling=True, targets={"sklearn": 1})


FORMATS = {
    "an array": np.asarray,
    "pandas": tables.to_pandas,
    "polars": lambda x: pl.DataFrame(x, COLUMN_NAMES),
}
GROUP = "Prediction: few rows"
for name, convert in FORMATS.items():
    add_row(
        GROUP,
        f"1,000 rows, {name}",
        partial(trials.make_latency_trial, 1000, convert),
        targets={"sklearn": 1},
    )
for name, convert in (
    FORMATS | {"a dict": lambda x: dict(zip(COLUMN_NAMES, x[0].tolist(), strict=True))}
).items():
    add_row(
        GROUP,
        f"one row, {name}",
        partial(trials.make_latency_trial, 1, convert),
        targets={"sklearn": 1},
    )
