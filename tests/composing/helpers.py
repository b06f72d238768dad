"""Seeded tables, and the strategies that the laws are stated for."""

import numpy as np
import pytest
from attrs import evolve

import purecart as pc


def make_table(seed, rows=90, *, classes=3, missing_fraction=0.1, weighted=False):
    """Return mixed columns with missing values, a dependent target "y", and weights "w"."""
    rng = np.random.default_rng(seed)
    a, b, small_integers = rng.normal(size=rows), rng.normal(size=rows), rng.integers(0, 5, rows)
    colour, flag = rng.integers(0, 4, rows), rng.integers(0, 2, rows)
    signal = a + b + (colour == 2) - flag * small_integers / 3 + rng.normal(size=rows) / 2
    columns = {
        "a": a.round(2).tolist(),
        "b": b.tolist(),
        "few": small_integers.tolist(),
        "colour": ["rgbk"[code] for code in colour],
        "flag": ["ny"[code] for code in flag],
    }
    columns = {
        name: [None if rng.random() < missing_fraction else value for value in values]
        for name, values in columns.items()
    }
    y = [f"c{rank * classes // rows}" for rank in signal.argsort().argsort()] if classes else signal
    return columns | {"y": list(y), "w": rng.uniform(0.5, 3, rows) if weighted else [1] * rows}


def make_dataset(seed, rows=90, **options):
    return pc.dataset(make_table(seed, rows, **options), "y", "w")


def shuffle_rows(data, seed=0):
    return data.take(np.random.default_rng(seed).permutation(len(data)))


CASES = {
    "id3": (pc.id3(), {}),
    "c45": (pc.c45(), {}),
    "c45 binary, weighted": (pc.c45(binary=True), {"weighted": True}),
    "cart": (pc.cart(), {"classes": 2}),
    "cart complete": (pc.cart(max_depth=3), {"missing_fraction": 0}),
    "cart weighted": (pc.cart(min_leaf=3), {"weighted": True}),
    "priors and loss": (
        pc.cart(priors=[0.2, 0.3, 0.5], loss=[[0, 1, 2], [1, 0, 1], [4, 1, 0]]),
        {},
    ),
    "learned side": (pc.cart(missing=pc.LearnedSide(), min_leaf=4), {}),
    "twoing": (evolve(pc.cart(pc.twoing), stop=(pc.is_pure, pc.MinPercent(10))), {}),
    "regression": (pc.cart(min_split=8), {"classes": 0, "weighted": True}),
    "median": (pc.cart(pc.absolute_error, min_split=8), {"classes": 0}),
    "fractional regression": (pc.cart(min_leaf=3, missing=pc.Fractional()), {"classes": 0}),
}


def parametrize_cases(test):
    """Run a test of (strategy, data) on each case, with two seeds."""
    cases = [
        pytest.param(strategy, make_dataset(seed, **options), id=f"{name}-{seed}")
        for name, (strategy, options) in CASES.items()
        for seed in range(2)
    ]
    return pytest.mark.parametrize(("strategy", "data"), cases)(test)


def list_questions(tree):
    return [node.question for node in tree.nodes if node.children]


WEATHER = pc.dataset(pc.datasets.weather(), "play")
IRIS = pc.dataset(pc.datasets.iris(), "class")
