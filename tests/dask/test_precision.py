"""Distinct values that collide as float64 raise an error in any partition, and no others do."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import purecart as pc
import purecart.dask
from tests.dask.helpers import grow_locally, make_frame, partition_table

STUMP = pc.cart(max_depth=1)
EPOCH = 1_700_000_000 * 10**9

#: In each, the first value and the last round to the same float64.
COLLIDING_VALUES = {
    "int64": np.array([2**53, 5, 7, 2**53 + 1]),
    "negative": -np.array([EPOCH + 1, 5, 7, EPOCH + 2]),
    "uint64": np.array([2**63 + 1000, 5, 7, 2**63], np.uint64),
    "nullable": pd.array([EPOCH, None, 7, EPOCH + 1], "Int64"),
    "arrow": pd.array([EPOCH, 5, None, EPOCH + 1], "int64[pyarrow]"),
    "unbounded": np.array([10**30, 5, 7, 10**30 + 1], object),
    "float and integer": np.array([2.0**53, 0.5, 7, 2**53 + 1], object),
    "timestamps": pd.to_datetime([EPOCH, 0, 0, EPOCH + 1], utc=True),
    "durations": pd.to_timedelta([EPOCH, 0, 0, EPOCH + 1]),
    "decimals": list(map(Decimal, ["0.1", "5", "7", "0.10000000000000000001"])),
}


def assert_same_error(client, table, frame, *arguments, **options):
    with pytest.raises(pc.DataError, match="float64") as local_error:
        pc.dataset(table, *arguments, **options)
    with pytest.raises(pc.DataError) as dask_error:
        purecart.dask.grow(STUMP, frame, *arguments, client=client, **options)
    assert str(dask_error.value) == str(local_error.value)


@pytest.mark.parametrize("case", COLLIDING_VALUES)
def test_feature_collision_across_partitions_raises(client, case):
    table = pd.DataFrame({"x": COLLIDING_VALUES[case], "y": [True, True, False, False]})
    assert_same_error(client, table, partition_table(table, 0, 2), "y")


@pytest.mark.parametrize(
    ("case", "task"), [("int64", "regression"), ("decimals", None), ("decimals", "classification")]
)
def test_target_collision_across_partitions_raises(client, case, task):
    table = pd.DataFrame({"x": range(4), "y": COLLIDING_VALUES[case]})
    assert_same_error(client, table, partition_table(table, 2), "y", task=task)


@pytest.mark.parametrize("colliding_index", range(4))
def test_collision_is_detected_in_batches(client, colliding_index):
    x = EPOCH + 1001 * np.arange(40)
    table = pd.DataFrame({"x": [*x, x[colliding_index] + 1], "y": True})
    assert_same_error(client, table, partition_table(table, 20), "y")
    with pytest.raises(pc.DataError, match=r"'x'.*float64"):
        purecart.dask.grow(STUMP, partition_table(table, 20), "y", client=client, max_bytes=100)


@pytest.mark.parametrize(
    "x",
    [
        EPOCH + 1000 * np.arange(6),
        EPOCH + np.array([1, 300, 1, 900, 300, 2001]),
        pd.array([EPOCH + 1, None, EPOCH + 1, EPOCH + 900, 5, 6], "Int64"),
        pd.to_datetime(EPOCH + np.array([1, 700, 1, 2000, 700, 5001])),
        [Decimal(n) / 3 for n in (1, 2, 1, 3, 2, 4)],
    ],
    ids=["microseconds", "repeated", "nullable", "timestamps", "decimals"],
)
def test_values_without_collisions_match_local_tree_and_predictions(client, x):
    table = pd.DataFrame({"x": x, "y": [0, 0, 0, 1, 0, 1]})
    frame = partition_table(table, 2, 2, 4)
    tree = purecart.dask.grow(STUMP, frame, "y", client=client)
    assert tree.depth == 1
    assert tree == grow_locally(STUMP, table, "y")
    predicted = client.compute(purecart.dask.predict(tree, frame)).result()
    assert predicted.tolist() == pc.predict(tree, table).tolist()


def test_zero_weight_row_causes_no_collision(client):
    table = pd.DataFrame({"x": EPOCH + np.array([1, 900, 2001, 2]), "y": 0.5, "w": [1, 1, 1, 0]})
    tree = purecart.dask.grow(STUMP, partition_table(table, 2), "y", "w", client=client)
    assert tree == grow_locally(STUMP, table, "y", "w")


def test_large_integer_levels_and_classes_stay_exact(client):
    large_integers = [2**53, 2**53 + 1]
    table = pd.DataFrame(
        {"x": pd.array([1, None, *large_integers], "Int64"), "y": large_integers * 2}
    )
    frame, options = partition_table(table, 2), {"kinds": {"x": "nominal"}}
    tree = purecart.dask.grow(pc.id3(), frame, "y", client=client, **options)
    assert tree == grow_locally(pc.id3(), table, "y", **options)
    assert (
        client.compute(purecart.dask.predict(tree, frame)).result().tolist()[2:] == large_integers
    )


def test_predict_rounding_matches_local(client):
    tree = grow_locally(STUMP, {"x": [2**53, 2**53 + 4], "y": [0, 1]}, "y")
    table = pd.DataFrame({"x": 2**53 + np.arange(6)})
    frame = make_frame(table.iloc[:1], table.iloc[1:])
    predicted = client.compute(purecart.dask.predict(tree, frame)).result()
    assert predicted.tolist() == pc.predict(tree, table).tolist() == [0, 0, 0, 1, 1, 1]
