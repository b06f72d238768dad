"""Seeded tables that are large enough to reach every storage mode and search mode."""

import numpy as np

import purecart as pc


def make_mixed_dataset(row_count, target, *, missing=0.0, weights=None, seed=0):
    """Return a dataset with continuous, repeated, binary, ordinal and nominal columns.

    `target` is a number of classes, "real" or "count"; `weights` is None, "integer" or "real".
    """
    rng = np.random.default_rng(seed)
    columns = {
        "smooth": rng.normal(size=row_count),
        "offset": 1e9 + rng.normal(size=row_count),
        "repeats": rng.integers(0, row_count // 3, row_count) / 8,
        "few": rng.integers(0, 6, row_count).astype(float),
        "flag": (rng.random(row_count) < 0.2).astype(float),
        "grade": rng.integers(0, 4, row_count).astype(float),
        "colour": rng.integers(0, 5, row_count).astype(float),
    }
    signal = (
        columns["smooth"] + columns["few"] / 3 + columns["colour"] % 2 + rng.normal(size=row_count)
    )
    for name in ("smooth", "few", "colour"):
        columns[name][rng.random(row_count) < missing] = np.nan
    if target == "real":
        y = signal
    elif target == "count":
        y = rng.poisson(np.exp(signal / 2)).astype(float)
    else:
        y = signal.argsort().argsort() * target // row_count
    weight_options = {
        None: None,
        "integer": rng.integers(1, 5, row_count),
        "real": rng.lognormal(size=row_count),
    }
    kinds = {"grade": "ordinal", "colour": "nominal"}
    return pc.dataset(columns, y, weights=weight_options[weights], kinds=kinds)
