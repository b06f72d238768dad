"""The schema inferred from partitions is that of the unpartitioned table."""

import datetime as dt

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import purecart as pc
import purecart.dask
from tests.dask.helpers import grow_locally, make_frame, partition_table

STUMP = pc.cart(max_depth=1, missing=pc.Majority())


def make_heterogeneous_table():
    """Return 12 rows, of which no 4 consecutive ones have all the values of a column."""

    def make_object_series(*values):
        return pd.Series(values, dtype=object)

    days = [dt.date(2020, 1, day) for day in range(1, 9)]
    return pd.DataFrame(
        {
            "text": make_object_series(*"zzzz", *[None] * 4, *"abab"),
            "flag": make_object_series(*[None] * 4, *[True] * 4, *[False] * 4),
            "date": make_object_series(*[None] * 4, *days),
            "zoned": pd.to_datetime([*days, *[None] * 4], utc=True),
            "never": pd.to_datetime([None] * 12),
            "span": pd.to_timedelta(range(12), "h"),
            "nullable": pd.array([*[None] * 4, *range(8)], "Int64"),
            "zip": [*[90210] * 4, *[10001] * 4, *[60601] * 4],
            "digits": list("1112223333" + "45"),
            "declared": pd.Categorical(list("ccccaaaaaaaa"), ["c", "unused", "a"]),
            "y": [*[7] * 4, *[3] * 4, *[5] * 3, 9],
            "w": [0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 0],
        }
    )


@pytest.mark.parametrize(
    "options",
    [
        {"kinds": {"zip": "nominal", "digits": "numeric"}},
        {"weights": "w", "kinds": {"digits": "ordinal", "y": pc.Column("y", "nominal", [9, 5, 3])}},
        {"task": "regression", "kinds": {"digits": pc.Column("digits", "ordinal", list("54321"))}},
    ],
)
def test_inferred_kinds_and_levels_match_local(client, options):
    table = make_heterogeneous_table()
    tree = purecart.dask.grow(STUMP, partition_table(table, 4, 4, 8), "y", client=client, **options)
    assert tree == grow_locally(STUMP, table, "y", **options)


def test_unknown_categories_match_pandas_order(client):
    table = pd.DataFrame({"x": list("zzyxba"), "y": list("qqppon")})
    frame = dd.from_pandas(table, 3).astype("category")
    tree = purecart.dask.grow(STUMP, frame, "y", client=client)
    assert tree == grow_locally(STUMP, table.astype("category"), "y")


def test_partitions_with_different_dtypes_match_local(client):
    partitions = (
        pd.DataFrame({"x": [1, 2], "flag": [True, False], "y": [1, 2]}),
        pd.DataFrame({"x": [np.nan, 4], "flag": [None, True], "y": [0.5, 2]}),
    )
    options = {"kinds": {"x": "nominal"}}
    tree = purecart.dask.grow(STUMP, make_frame(*partitions), "y", client=client, **options)
    assert tree == grow_locally(STUMP, pd.concat(partitions), "y", **options)


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"x": range(60), "y": range(60)}),
        pd.DataFrame({"x": [f"{i}.5" for i in range(60)], "y": True}),
        pd.DataFrame({"x": ["a"] * 30 + [1.5] * 30, "y": True}),
    ],
    ids=["many integer targets", "numbers as text", "mixed types"],
)
def test_inference_errors_match_local(client, table):
    with pytest.raises(pc.DataError) as local_error:
        pc.dataset(table, "y")
    with pytest.raises(pc.DataError) as dask_error:
        purecart.dask.grow(STUMP, partition_table(table, 30), "y", client=client)
    assert str(dask_error.value) == str(local_error.value)


def test_mixed_numeric_and_text_levels_use_total_row_count(client):
    table = pd.DataFrame({"doors": ["2", "4", "more"] * 12, "y": [True, False, False] * 12})
    tree = purecart.dask.grow(STUMP, partition_table(table, 10, 20), "y", client=client)
    assert tree == grow_locally(STUMP, table, "y")


def test_conflicting_level_orders_raise_unless_declared(client):
    partitions = [
        pd.DataFrame({"x": pd.Categorical(levels, levels, True), "y": [True, False]})
        for levels in (["low", "high"], ["low", "mid"])
    ]
    with pytest.raises(pc.DataError, match="disagree on the ordered levels of column 'x'"):
        purecart.dask.grow(STUMP, make_frame(*partitions), "y", client=client)
    column = pc.Column("x", "ordinal", ["low", "mid", "high"])
    tree = purecart.dask.grow(
        STUMP, make_frame(*partitions), "y", kinds={"x": column}, client=client
    )
    assert tree.schema.columns == (column,)


@pytest.mark.parametrize("values", [[True, False, None], [1, 2, None], [dt.timedelta(1)] * 3])
def test_objects_converted_to_strings_raise(client, values):
    table = pd.DataFrame({"x": pd.Series(values, dtype=object), "y": list("aba")})
    with pytest.raises(pc.DataError, match=r"'x'.*dataframe\.convert-string"):
        purecart.dask.grow(STUMP, dd.from_pandas(table, 2), "y", client=client)


def test_dates_converted_to_strings_match_local(client):
    days = [dt.date(2020, 1, 1) + dt.timedelta(day) for day in range(600)]
    table = pd.DataFrame({"day": days, "y": np.arange(600) > 200})
    frame = dd.from_pandas(table, 2)
    tree = purecart.dask.grow(STUMP, frame, "y", client=client)
    assert tree == grow_locally(STUMP, table, "y")
    assert purecart.dask.predict(tree, frame).compute().tolist() == pc.predict(tree, table).tolist()


def test_empty_rows_and_padding_are_ignored(client):
    clean = pd.DataFrame({"city": ["Oslo", "Rome"] * 3, "x": range(6), "y": [3, 7] * 3})
    table = clean.assign(city=[" Oslo", "Rome", "Oslo", "Rome ", "Oslo", "Rome"]).reindex(range(8))
    tree = purecart.dask.grow(STUMP, partition_table(table, 2, 7), "y", client=client)
    assert tree == grow_locally(STUMP, clean, "y")


def test_missing_client_error_recommends_loopback():
    with pytest.raises(pc.SettingError, match=r'Client\(host="127.0.0.1", dashboard_address="127'):
        purecart.dask.grow(STUMP, partition_table(make_heterogeneous_table()), "y")
