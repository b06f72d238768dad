"""Prediction is lazy, and equals local prediction."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import purecart as pc
import purecart.dask
from tests.dask.helpers import grow_locally, make_mixed_table, partition_table, select_roles

TABLE = make_mixed_table(300).set_axis(np.arange(300)[::-1] * 3)


@pytest.mark.parametrize("target", ["two", "three", "amount", ["amount", "events"]])
def test_predict_matches_local_predictions_and_keeps_index(client, target):
    tree = grow_locally(
        pc.cart(max_depth=3, missing=pc.Fractional()), select_roles(TABLE, target), target
    )
    lazy = purecart.dask.predict(tree, partition_table(TABLE, 0, 100, 100))
    result = client.compute(lazy).result()
    assert lazy.npartitions == 4
    assert result.index.equals(TABLE.index)
    assert np.array_equal(result.to_numpy(), pc.predict(tree, TABLE))
    assert pd.DataFrame(result).dtypes.equals(pd.DataFrame(lazy._meta).dtypes)
    assert list(pd.DataFrame(result)) == list(np.atleast_1d(target))


@pytest.mark.parametrize("depth", [0, 3])
def test_predict_proba_has_column_per_class(client, depth):
    tree = grow_locally(pc.c45(max_depth=depth), select_roles(TABLE, "three"), "three")
    result = client.compute(purecart.dask.predict_proba(tree, dd.from_pandas(TABLE, 3))).result()
    assert tuple(result) == tree.classes
    assert np.array_equal(result.loc[TABLE.index], pc.predict_proba(tree, TABLE))


def test_predict_tasks_of_two_trees_do_not_collide(client):
    frame, table = dd.from_pandas(TABLE, 2, sort=False), select_roles(TABLE, "amount")
    trees = [grow_locally(pc.cart(max_depth=depth), table, "amount") for depth in (1, 2)]
    results = client.gather(client.compute([purecart.dask.predict(tree, frame) for tree in trees]))
    for tree, result in zip(trees, results, strict=True):
        assert np.array_equal(result, pc.predict(tree, TABLE))


def test_predict_is_lazy_and_validates_eagerly():
    def fail_on_read(_):
        raise AssertionError("The frame was read.")

    frame = dd.from_map(fail_on_read, [0], meta=TABLE.iloc[:0])
    tree = grow_locally(pc.cart(max_depth=1), select_roles(TABLE, "amount"), "amount")
    assert purecart.dask.predict(tree, frame).dtype == float
    with pytest.raises(pc.DataError, match="no column"):
        purecart.dask.predict(tree, frame[["count"]])
    with pytest.raises(pc.SettingError, match="no class probabilities"):
        purecart.dask.predict_proba(tree, frame)
