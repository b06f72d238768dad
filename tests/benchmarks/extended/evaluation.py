"""Repeated cross-validation of a whole `fit`, against the same study in Weka and R."""

import os
from functools import partial
from pathlib import Path

import pandas as pd

import purecart as pc
from purecart.evaluation import evaluate
from tests.benchmarks import baselines
from tests.benchmarks.rows import Trial, UnavailableError, add_row


def make_evaluation_trial(strategy, baseline_name, make_baseline_call, _scale):
    path = Path(os.environ.get("PURECART_REFERENCE", "")) / "data" / "credit-g.csv"
    if not path.exists():
        raise UnavailableError("credit-g: set PURECART_REFERENCE to the reference pack")
    frame = pd.read_csv(path, keep_default_na=False)
    y = frame.pop("class")
    return Trial(
        lambda: evaluate(strategy, pc.dataset(frame, y), folds=10, repeats=10),
        {baseline_name: make_baseline_call(frame, y)},
        lambda evaluation: f"accuracy {evaluation.metrics['accuracy']:.3f}",
    )


for recipe, name, make_call in (
    (pc.c45, "j48", baselines.make_j48_evaluation_call),
    (pc.cart, "rpart", baselines.make_rpart_evaluation_call),
):
    make_trial = partial(make_evaluation_trial, recipe(), name, make_call)
    add_row(
        "Evaluation", f"10 x 10 folds, fit({recipe.__name__}()), credit-g", make_trial, {name: 3}
    )
