"""Input that cannot run on Dask raises an error, where possible before any data is read."""

import attrs
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import purecart as pc
import purecart.dask
from tests.dask.helpers import partition_table

TABLE = pd.DataFrame({"x": np.arange(40.0), "y": np.arange(40) > 12, "w": 0})


def make_unreadable_frame():
    def fail_on_read(_):
        raise AssertionError("The frame was read.")

    return dd.from_map(fail_on_read, [0], meta=TABLE.iloc[:0])


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ({"criterion": pc.absolute_error}, "absolute_error, in the strategy's criterion"),
        ({"stop": pc.StopIf(len)}, "StopIf.*stop"),
        ({"select": pc.Select(max)}, "Select.*select"),
        ({"propose": pc.Together(pc.Search(), pc.Propose(list))}, "Propose.*propose"),
        ({"propose": pc.LinearCuts()}, "LinearCuts"),
        ({"refine": pc.Significant()}, "Significant.*refine"),
        ({"refine": pc.shortens_description}, "shortens_description"),
        ({"finish": pc.LinearLeaves()}, "LinearLeaves.*finish"),
        ({"leaf": pc.LeafModel(len, max)}, "LeafModel.*leaf"),
    ],
)
def test_step_needing_rows_raises_before_reading(client, steps, message):
    with pytest.raises(pc.SettingError, match=message):
        purecart.dask.grow(
            attrs.evolve(pc.cart(), **steps), make_unreadable_frame(), "y", client=client
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"frame": TABLE}, "must be a Dask DataFrame, not the DataFrame of pandas"),
        ({"strategy": pc.cart}, "call a recipe"),
        ({"target": "Y"}, "did you mean 'y'"),
        ({"target": TABLE["y"]}, "target must name columns"),
        ({"target": None}, "target must be a column's name"),
        ({"weights": [1.0, 2.0]}, "weights must name columns"),
        ({"weights": ["w"]}, "weights must name one column"),
        ({"kinds": {"z": "nominal"}}, "no column 'z'"),
        ({"task": "ranking"}, "task must be one of"),
        ({"max_bytes": 0}, "max_bytes"),
        ({"client": "scheduler"}, "client must be a Client"),
        ({"client": None}, "no Dask client"),
    ],
)
def test_invalid_argument_raises_before_reading(client, arguments, message):
    defaults = {
        "strategy": pc.cart(),
        "frame": make_unreadable_frame(),
        "target": "y",
        "client": client,
    }
    with pytest.raises(pc.PurecartError, match=message):
        purecart.dask.grow(**defaults | arguments)


@pytest.mark.parametrize(
    ("table", "weights", "message"),
    [
        (TABLE.iloc[:0], None, "no rows"),
        (TABLE, "w", "no rows with a weight above 0 in 'w'"),
        (TABLE.assign(w=22 - TABLE.x), "w", "partition 1: The weights in 'w'.* row 3 has -1"),
        (TABLE.assign(y=TABLE.x.mask(TABLE.x == 25)), None, "partition 1: .* row 5 is missing"),
    ],
)
def test_invalid_row_error_names_partition(client, table, weights, message):
    with pytest.raises(pc.DataError, match=message):
        purecart.dask.grow(pc.cart(), partition_table(table, 20), "y", weights, client=client)


def test_criterion_for_wrong_task_raises(client):
    with pytest.raises(pc.SettingError, match="is for regression"):
        purecart.dask.grow(
            pc.cart(pc.squared_error), partition_table(TABLE, 20), "y", client=client
        )


def test_column_with_too_many_levels_raises(client):
    table = pd.DataFrame({"id": np.arange(70_000), "y": True})
    with pytest.raises(pc.DataError, match="'id' has 70,000 levels"):
        purecart.dask.grow(
            pc.cart(), partition_table(table, 9000), "y", kinds={"id": "nominal"}, client=client
        )


def test_undeclared_row_access_raises(client):
    strategy = attrs.evolve(pc.cart(), stop=lambda frontier: len(frontier.data(0)) < 5)
    with pytest.raises(pc.SettingError, match=r"frontier\.data needs the rows"):
        purecart.dask.grow(strategy, partition_table(TABLE, 20), "y", client=client)


def test_threshold_inside_bin_raises(client):
    def shift_thresholds(choices):
        records = choices.questions.records.copy()
        records["cut"] += 2
        return attrs.evolve(choices, questions=choices.questions._replace(records=records))

    strategy = attrs.evolve(pc.cart(), refine=shift_thresholds, storage=pc.Binned(4))
    with pytest.raises(pc.SettingError, match="cut 'x' at 12, inside a bin"):
        purecart.dask.grow(strategy, partition_table(TABLE, 20), "y", client=client)


def test_row_count_change_between_reads_raises(client, tmp_path):
    def read_fewer_rows(_):
        read_count = len(list(tmp_path.iterdir()))
        (tmp_path / str(read_count)).touch()
        return TABLE.iloc[read_count:]

    frame = dd.from_map(read_fewer_rows, [0], meta=TABLE.iloc[:0])
    with pytest.raises(pc.DataError, match="gave 40 rows when it was first read, and then 38"):
        purecart.dask.grow(pc.cart(), frame, "y", client=client)
