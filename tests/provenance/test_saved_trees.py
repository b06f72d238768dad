"""Fingerprints of datasets, and saved trees that record their inputs."""

import hashlib
import json
import struct
import tomllib
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from attrs import evolve

import purecart as pc

TABLE = {
    "x": [1.5, None, 0.0, 4.0],
    "sky": ["sun", "fog", None, "sun"],
    "day": [date(2024, 1, day) for day in (1, 2, 3, 4)],
    "site": ["b", None, "a", "b"],
    "dose": [1, 2, 3, 4],
    "w": [1, 2, 1, 1],
    "y": ["a", "b", "a", "b"],
}
IRIS = pc.dataset(pc.datasets.iris(), "class")


def fingerprint_table(table):
    return pc.fingerprint(pc.dataset(table, "y", "w", extras=["site", "dose"]))


@pytest.mark.parametrize("create_frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_dataset_fingerprint_ignores_row_order_and_library(create_frame):
    reversed_table = {name: values[::-1] for name, values in TABLE.items()}
    assert fingerprint_table(create_frame(reversed_table)) == fingerprint_table(TABLE)


@pytest.mark.parametrize("name", TABLE)
def test_dataset_fingerprint_covers_each_column(name):
    first, second, *rest = TABLE[name]
    assert fingerprint_table(TABLE | {name: [second, first, *rest]}) != fingerprint_table(TABLE)


def test_dataset_fingerprint_ignores_storage(monkeypatch):
    matrix = scipy.sparse.random_array((200, 30), density=0.05, rng=0, format="csr")
    matrix.data[0], y = np.nan, np.arange(200.0)
    sparse, dense = pc.dataset(-matrix, y), pc.dataset(-matrix.toarray(), y)
    assert scipy.sparse.issparse(sparse.stored)
    expected = pc.fingerprint(dense)
    monkeypatch.setattr(pc.provenance.fingerprints, "_BLOCK_SIZE", 100)
    assert pc.fingerprint(sparse) == pc.fingerprint(dense) == expected


def test_dataset_fingerprint_follows_documented_definition():
    header = (
        b'{"columns": [["x", "numeric", [], false]], "extras": {}, '
        b'"targets": [["y", "nominal", ["a", "b"], false]]}'
    )
    rows = struct.pack("<IdId", 0, 2.5, 2, 1), struct.pack("<IdId", 1, 1, 2, 1)
    body = b"".join(sorted(hashlib.sha256(row).digest() for row in rows))
    expected = hashlib.sha256(header + body).hexdigest()[:16]
    assert pc.fingerprint(pc.dataset({"x": [2.5, 0]}, ["a", "b"])) == expected


def test_dataset_fingerprint_counts_duplicates_and_accepts_no_rows():
    subsets = [], [0], [0, 0], [1, 1], [0, 0, 0]
    assert len({pc.fingerprint(IRIS.take(np.array(rows, int))) for rows in subsets}) == 5


def test_version_is_that_of_the_project():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert pc.__version__ == project["version"]


def test_provenance_is_outside_tree_fingerprint():
    tree = pc.fit(pc.c45(), IRIS)
    text = pc.to_json(tree, strategy=pc.c45(), data=IRIS)
    document = json.loads(text)
    record = document.pop("provenance")
    assert document == json.loads(pc.to_json(tree))
    assert pc.to_json(tree) == pc.export.to_json(tree)
    assert document["fingerprint"] == pc.fingerprint(tree) == pc.export.fingerprint(tree)
    assert record["version"] == pc.__version__
    assert record["data_fingerprint"] == pc.fingerprint(IRIS)
    assert record["strategy_fingerprint"] == pc.fingerprint(pc.c45())
    assert (pc.from_json(text), pc.strategy_from_json(text)) == (tree, pc.c45())


@pytest.mark.parametrize("learn", [pc.grow, pc.fit])
def test_shuffled_data_regrows_saved_tree(learn):
    tree = learn(pc.cart(), IRIS)
    text = pc.to_json(tree, strategy=pc.cart(), data=IRIS)
    result = pc.verify_tree(text, IRIS.take(np.random.default_rng(0).permutation(150)))
    assert result
    assert (result.tree, result.is_pruned) == (tree, learn is pc.fit)
    assert repr(result) == f"`{learn.__name__}` gives the saved tree, {pc.fingerprint(tree)}."


def test_verification_reports_other_data_strategy_and_version():
    strategy = pc.cart(max_depth=1)
    text = pc.to_json(pc.grow(strategy, IRIS), strategy=strategy, data=IRIS)
    result = pc.verify_tree(text.replace(f'"{pc.__version__}"', '"0.0.1"'), IRIS.take(range(120)))
    assert not result
    assert result.tree_differences
    assert all(part in repr(result) for part in ("150 rows", "120 rows", "0.0.1", "statistics"))
    result = pc.verify_tree(text, IRIS, strategy=evolve(strategy, min_leaf=2))
    assert not result
    assert not result.tree_differences
    assert "The strategy differs" in repr(result)


def test_tree_without_provenance_needs_strategy():
    text = pc.to_json(pc.grow(pc.id3(), IRIS))
    assert pc.verify_tree(text, IRIS, strategy=pc.id3())
    assert not pc.verify_tree(text, IRIS, strategy=pc.id3(max_depth=1))
    with pytest.raises(pc.SettingError, match="pass strategy="):
        pc.verify_tree(text, IRIS)


def test_wrong_arguments_are_named():
    tree = pc.grow(pc.id3(), IRIS)
    with pytest.raises(pc.WrongTypeError, match="not dict"):
        pc.fingerprint(TABLE)
    with pytest.raises(pc.WrongTypeError, match="strategy"):
        pc.to_json(tree, strategy=pc.id3)
    with pytest.raises(pc.WrongTypeError, match="data"):
        pc.to_json(tree, data=TABLE)
    with pytest.raises(pc.DataError, match="column 'day'"):
        pc.to_json(tree, data=pc.dataset(TABLE, "y"))
