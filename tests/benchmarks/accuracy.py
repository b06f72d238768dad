"""The figures and the chart of docs/accuracy.md: `python -m tests.benchmarks.accuracy`.

It needs the reference pack in PURECART_REFERENCE, and takes about 7 minutes of CPU time.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.model_selection import RepeatedKFold

import purecart as pc
from purecart.kernels.tiering import start_compiling
from tests.benchmarks.tables import load_real

SMALL_TABLES = (
    *("car", "colic", "credit-g", "diabetes", "iris", "kyphosis"),
    *("labor", "soybean", "stagec", "tic-tac-toe", "vote"),
)
LARGE_TABLES = ("adult", "letter", "shuttle")
CHART_TABLES = ("soybean", "tic-tac-toe", "credit-g", "diabetes")
CHART_SIZES = (2, 4, 8, 16, 32)
CHART_PATH = Path(__file__).parents[2] / "docs" / "images" / "accuracy.png"
FOLD_COUNT = 5
#: The defaults of the library were chosen on folds from other seeds.
SEED = 0
CONTREE_TIMEOUT_SECONDS = 300
CONTREE_PROGRAM = """
import sys, time, numpy, pycontree
table = numpy.load(sys.argv[1])
x, y = numpy.ascontiguousarray(table["x"]), table["y"]
start = time.process_time()
pycontree.ConTree(max_depth=3).fit(x, y)
print(time.process_time() - start)
"""

grow = partial(pc.grow, threads=1, progress=False)
fit = partial(pc.fit, threads=1, progress=False)

#: By name, a function from a limit and a training set to a tree.
METHODS = {
    "greedy": lambda depth, data: grow(pc.cart(max_depth=depth), data),
    "lookahead": lambda depth, data: grow(pc.with_lookahead(pc.cart(max_depth=depth)), data),
    "CART": lambda size, data: pc.prune_cost_complexity(grow(pc.cart(), data), leaves=size),
    "C4.5": lambda size, data: pc.prune_to_size(fit(pc.c45(), data), size),
    "optimized_cart": lambda size, data: fit(pc.optimized_cart(max_leaves=size), data),
}


def read_reference_json(name):
    return json.loads((Path(os.environ["PURECART_REFERENCE"]) / name).read_text())


@cache
def load_dataset(name):
    if name in LARGE_TABLES:
        return pc.dataset(*load_real(name), task="classification")
    metadata = read_reference_json(f"data/{name}.json")
    dtypes = {
        column["name"]: pd.CategoricalDtype(map(str, column["levels"]), column["type"] == "ordinal")
        for column in metadata["columns"]
        if "levels" in column
    }
    path = Path(os.environ["PURECART_REFERENCE"]) / "data" / f"{name}.csv"
    frame = pd.read_csv(path, dtype=dtypes, keep_default_na=False, na_values=[""])
    return pc.dataset(frame, target=metadata["target"], task="classification")


def count_errors(tree, data):
    return int((pc.predict(tree, data) != np.array(data.classes, object)[data.y]).sum())


def measure_cpu_seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def time_contree(python, data):
    with tempfile.TemporaryDirectory() as directory:
        np.savez(path := Path(directory) / "table.npz", x=data.cells, y=data.y)
        command = [python, "-c", CONTREE_PROGRAM, path]
        return float(subprocess.check_output(command, timeout=CONTREE_TIMEOUT_SECONDS))


def compare_with_optimum(contree_python):
    """Return the training errors and CPU times at depth 3, on the tables of known optimum."""
    rows = {}
    for name, recorded in read_reference_json("optimal_errors.json")["sets"].items():
        data = load_dataset(name)
        runs = [partial(METHODS[method], 3, data) for method in ("greedy", "lookahead")]
        greedy_errors, errors = (count_errors(run(), data) for run in runs)
        greedy_seconds, seconds = np.median(
            [list(map(measure_cpu_seconds, runs)) for _ in range(7)], 0
        )
        contree_seconds = recorded["contree_cpu_seconds"]["3"]
        if contree_python:
            contree_seconds = time_contree(contree_python, data)
        rows[name] = {
            "greedy": greedy_errors,
            "lookahead": errors,
            "optimum": recorded["errors"]["3"],
            "gap closed, %": 100
            * (greedy_errors - errors)
            / (greedy_errors - recorded["errors"]["3"]),
            "ms": 1000 * seconds,
            "greedy fits": seconds / greedy_seconds,
            "ConTree ms": 1000 * contree_seconds,
            "speed-up": contree_seconds / seconds,
        }
    return pd.DataFrame(rows).T


@cache
def score_fold(method, limit, name, fold):
    """Return the accuracy in percent, the Brier score, the leaf count and the CPU seconds."""
    data = load_dataset(name)
    splitter = RepeatedKFold(
        n_splits=FOLD_COUNT, n_repeats=1 + fold // FOLD_COUNT, random_state=SEED
    )
    training, held_out = map(data.take, list(splitter.split(data.y))[fold])
    start = time.process_time()
    tree = METHODS[method](limit, training)
    seconds = time.process_time() - start
    residuals = pc.predict_proba(tree, held_out) - np.eye(len(data.classes))[held_out.y]
    accuracy = 100 * (1 - count_errors(tree, held_out) / len(held_out))
    return accuracy, np.square(residuals).sum(1).mean(), tree.n_leaves, seconds


def score_folds(method, limit, name, repeats):
    """Return a frame with a row for each fold. A large table's folds are not repeated."""
    folds = range(FOLD_COUNT * (1 if name in LARGE_TABLES else repeats))
    scores = [score_fold(method, limit, name, fold) for fold in folds]
    return pd.DataFrame(scores, columns=["accuracy", "brier", "leaves", "seconds"])


def estimate_mean(values):
    """Return the mean and its standard error, corrected for overlap (Nadeau and Bengio, 2003)."""
    return values.mean(), np.sqrt(values.var() * (1 / len(values) + 1 / (FOLD_COUNT - 1)))


def compare_held_out(name):
    """Return the mean and standard error of each paired difference from CART on one table."""
    gains = [
        (score_folds("lookahead", depth, name, 5) - score_folds("greedy", depth, name, 5)).accuracy
        for depth in (3, 4, 5)
    ]
    cart, optimized = (score_folds(method, 16, name, 3) for method in ("CART", "optimized_cart"))
    columns = {
        **{f"depth {depth}": gain for depth, gain in enumerate(gains, 3)},
        "depths 3-5": sum(gains) / len(gains),
        "accuracy": optimized.accuracy - cart.accuracy,
        "Brier, %": 100 * (optimized.brier - cart.brier) / cart.brier.mean(),
        "leaves": optimized.leaves,
        "seconds": optimized.seconds,
    }
    return pd.DataFrame(
        {key: estimate_mean(values) for key, values in columns.items()}, ["mean", "error"]
    )


def format_held_out_table():
    results = pd.concat({name: compare_held_out(name) for name in SMALL_TABLES + LARGE_TABLES})
    means, errors = (results.xs(statistic, level=1).copy() for statistic in ("mean", "error"))
    for label, names in (("all", SMALL_TABLES + LARGE_TABLES), ("large", LARGE_TABLES)):
        means.loc[label] = means.loc[list(names)].mean()
        errors.loc[label] = np.sqrt(np.square(errors.loc[list(names)]).sum()) / len(names)
    return (means.map("{:+.2f} ± ".format) + errors.map("{:.2f}".format)).to_string()


def draw_chart():
    figure, axes = plt.subplots(
        2, len(CHART_TABLES), figsize=(11, 5.4), sharex=True, layout="constrained"
    )
    for name, column_axes in zip(CHART_TABLES, axes.T, strict=True):
        for method, marker in (("CART", "s"), ("C4.5", "^"), ("optimized_cart", "o")):
            scores = [score_folds(method, size, name, 2) for size in CHART_SIZES]
            for score, axis in zip(("accuracy", "brier"), column_axes, strict=True):
                means, errors = np.transpose([estimate_mean(each[score]) for each in scores])
                axis.errorbar(CHART_SIZES, means, errors, marker=marker, markersize=4, label=method)
        column_axes[0].set_title(name)
        column_axes[1].set_xscale("log")
        column_axes[1].set_xticks(CHART_SIZES, map(str, CHART_SIZES))
        column_axes[1].minorticks_off()
        column_axes[1].set_xlabel("maximum leaves")
    axes[0, 0].set_ylabel("held-out accuracy, %")
    axes[1, 0].set_ylabel("Brier score (lower is better)")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(CHART_PATH, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--contree-python", help="a Python with pycontree; else recorded times are used"
    )
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=("optimum", "held-out", "chart"),
        default=("optimum", "held-out", "chart"),
    )
    arguments = parser.parse_args()
    start_compiling()
    if "optimum" in arguments.parts:
        table = compare_with_optimum(arguments.contree_python)
        print(table.round(1).to_string())
        print(f"mean gap closed: {table['gap closed, %'].mean():.1f}%")
        print(f"geometric mean speed-up: {gmean(table['speed-up']):.1f}", flush=True)
    if "held-out" in arguments.parts:
        print(format_held_out_table(), flush=True)
    if "chart" in arguments.parts:
        draw_chart()


if __name__ == "__main__":
    main()
