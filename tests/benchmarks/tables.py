"""The benchmark's inputs: seeded synthetic tables, and the real sets of the reference pack."""

import json
import os
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse
from sklearn.preprocessing import normalize

from tests.benchmarks.rows import UnavailableError

REAL_NAMES = ("adult", "california-housing", "diamonds", "letter", "shuttle")
COLUMN_NAMES = [f"x{j}" for j in range(20)]


def scale_row_count(row_count, scale):
    """Return `row_count * scale`, but at least enough rows for 10 folds."""
    return max(round(row_count * scale), 50)


def make_target(x, class_count, seed=0):
    """Return a noisy, non-linear target of the first columns; numeric if `class_count` is 0."""
    rng = np.random.default_rng(seed)
    inputs = np.nan_to_num(x[:, :10])
    inputs = (inputs - inputs.mean(0)) / inputs.std(0)
    signal = inputs @ np.linspace(1, 0.2, inputs.shape[1]) + inputs[:, 0] * inputs[:, 1]
    signal += np.sin(3 * inputs[:, 2]) + rng.normal(size=len(x))
    return signal.argsort().argsort() * class_count // len(x) if class_count else signal


@lru_cache(maxsize=1)
def make_continuous(row_count, class_count=2, column_count=20, seed=0):
    """Return normal columns and their target."""
    x = np.random.default_rng(seed).normal(size=(row_count, column_count))
    return x, make_target(x, class_count, seed + 1)


def make_test_rows(row_count):
    """Return rows like those of `make_continuous`, to predict."""
    return np.random.default_rng(3).normal(size=(row_count, len(COLUMN_NAMES)))


def to_pandas(x):
    return pd.DataFrame(x, columns=COLUMN_NAMES)


def add_missing_values(x, fraction):
    return np.where(np.random.default_rng(2).random(x.shape) < fraction, np.nan, x)


def make_text_frame(row_count):
    """Return a frame of 6 text and 6 number columns, and two classes."""
    x, y = make_continuous(row_count, 2, 12)
    names = np.array([f"level {k}" for k in range(12)], object)
    text = {f"t{j}": names[(x[:, j] * 2 + 6).clip(0, 11).astype(int)] for j in range(0, 12, 2)}
    numbers = {f"n{j}": x[:, j] for j in range(1, 12, 2)}
    return pd.DataFrame({**text, **numbers}).astype(dict.fromkeys(text, object)), y


def to_categorical(frame):
    return frame.astype({name: "category" for name in frame if name.startswith("t")})


#: Converters from the frame of `make_text_frame` to each input format.
TEXT_FORMATS = {
    "pandas, object columns": lambda frame: frame,
    "pandas, string columns": pd.DataFrame.convert_dtypes,
    "pandas, categorical columns": to_categorical,
    "polars, string columns": pl.from_pandas,
    "pyarrow, string columns": pa.table,
    "dict of lists, with text": lambda frame: frame.to_dict("list"),
}


def make_sparse(row_count):
    """Return a sparse matrix of 2,000 columns with ten values per row, and two classes."""
    rng = np.random.default_rng(0)
    x = sparse.random_array((row_count, 2000), density=0.005, format="csr", rng=rng)
    return x, (x @ rng.normal(size=2000) > 0).astype(int)


@lru_cache(maxsize=1)
def make_word_counts(row_count, vocabulary_size=30_000, class_count=20):
    """Return texts of about 100 words by Zipf's law as rows of length 1, and their topics."""
    rng = np.random.default_rng(0)
    y, text_indices = (
        rng.integers(0, class_count, row_count),
        np.arange(row_count).repeat(rng.poisson(100, row_count)),
    )
    word_indices = (vocabulary_size ** rng.random(len(text_indices))).astype(int) - 1
    topic_words = (word_indices + 50 + 37 * y[text_indices]) % vocabulary_size
    word_indices = np.where(rng.random(len(text_indices)) < 0.1, topic_words, word_indices)
    indices = text_indices.astype(np.int32), word_indices.astype(np.int32)
    return normalize(
        sparse.csr_array((np.ones(len(text_indices)), indices), (row_count, vocabulary_size))
    ), y


def load_real(name, scale=1):
    """Return the features and the target of a real set; `scale` below 1 takes a random sample."""
    directory = Path(os.environ.get("PURECART_REFERENCE", "")) / "large"
    if not (directory / f"{name}.parquet").exists():
        raise UnavailableError(f"{name}: set PURECART_REFERENCE to the reference pack")
    metadata = json.loads((directory / f"{name}.json").read_text())
    frame = pd.read_parquet(directory / f"{name}.parquet")
    if scale < 1:
        frame = frame.sample(scale_row_count(len(frame), scale), random_state=0, ignore_index=True)
    y = frame.pop(metadata["target"])
    return frame, y.astype(float) if metadata["task"] == "regression" else y


def load_housing_with_regions(scale=1):
    """Return california-housing with its coordinates replaced by a 100-level nominal column.

    A region is a decile of longitude within a decile of latitude.
    """

    def compute_deciles(values):
        return pd.qcut(values.rank(method="first"), 10, labels=False)

    frame, y = load_real("california-housing", scale)
    latitude_deciles = compute_deciles(frame.pop("latitude"))
    longitude_deciles = frame.pop("longitude").groupby(latitude_deciles).transform(compute_deciles)
    region = (10 * latitude_deciles + longitude_deciles).map("region {}".format)
    return frame.assign(region=region), y


def encode_frame(frame):
    """Return a frame as a float matrix, for baselines that accept no text. This is not timed."""
    columns = [
        column
        if column.dtype.kind in "iuf"
        else column.astype("category").cat.codes.where(column.notna())
        for _, column in frame.items()
    ]
    return np.column_stack(columns).astype(float)
