"""Tables, ways to partition them, and the local tree to compare with."""

from itertools import pairwise

import attrs
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

import purecart as pc


def make_mixed_table(row_count=1500, seed=0, missing_fraction=0.1):
    """Return a table with every kind of column, several targets and several weights."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, row_count))
    colour = rng.choice(["red", "green", "blue", "grey"], row_count)
    days = rng.integers(0, 900, row_count)
    signal = x + (colour == "red") + days / 600 * (z > 0) + rng.normal(size=row_count) / 2
    table = pd.DataFrame(
        {
            "x": x,
            "like_x": x + rng.normal(size=row_count) / 3,
            "z": z.round(1),
            "count": rng.integers(0, 6, row_count),
            "colour": colour,
            "size": pd.Categorical.from_codes(np.digitize(z, [-1, 1]), ["S", "M", "L"], True),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    table.loc[row_count - 20 :, "colour"], signal[row_count - 20 :] = "late", 4
    for name in ("x", "z", "colour", "size", "day"):
        table[name] = table[name].mask(rng.random(row_count) < missing_fraction)
    return table.assign(
        two=signal > 0.5,
        three=np.array(["low", "mid", "high"])[np.digitize(signal, [0, 1])],
        eight=np.digitize(signal, np.arange(-1.5, 2, 0.5)),
        amount=1000 + signal,
        events=rng.poisson(np.exp(signal / 2)).astype(float),
        integer_weight=rng.integers(0, 4, row_count),
        real_weight=rng.exponential(size=row_count) * (rng.random(row_count) > 0.1),
    )


def select_roles(table, target, weights=None):
    """Drop the targets and weights that are not in use."""
    used = [*np.atleast_1d(target), weights]
    roles = ["two", "three", "eight", "amount", "events", "integer_weight", "real_weight"]
    return table.drop(columns=[name for name in roles if name not in used])


def make_frame(*partitions):
    """Return a frame with exactly these partitions, whose types are left as they are."""
    with dask.config.set({"dataframe.convert-string": False}):
        delayed_partitions = list(map(dask.delayed, partitions))
        return dd.from_delayed(delayed_partitions, meta=partitions[0].iloc[:0], verify_meta=False)


def partition_table(table, *bounds):
    """Partition a table at the row indices `bounds`. A repeated bound gives an empty partition."""
    return make_frame(
        *(table.iloc[start:stop] for start, stop in pairwise([0, *bounds, len(table)]))
    )


def grow_locally(strategy, table, *arguments, **options):
    """Return the binned tree of the unpartitioned table."""
    if strategy.storage == pc.Exact():
        strategy = attrs.evolve(strategy, storage=pc.Binned())
    return pc.grow(strategy, pc.dataset(table, *arguments, **options))
