"""Converters from a dict of columns to each supported table type, and dataset comparison."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa


def to_records(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


LIBRARIES = {
    "dict": dict,
    "rows": to_records,
    "pandas": pd.DataFrame,
    "pandas objects": lambda table: pd.DataFrame(table, dtype=object),
    "pandas nullable": lambda table: pd.DataFrame({k: pd.array(v) for k, v in table.items()}),
    "pandas arrow": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "pyarrow": pa.table,
    "pyarrow chunks": lambda table: pa.concat_tables([pa.table(table)[:1], pa.table(table)[1:]]),
    "pyarrow batch": pa.record_batch,
}


def assert_datasets_equal(actual, expected):
    assert actual.schema == expected.schema
    np.testing.assert_array_equal(actual.cells, expected.cells, strict=True)
    np.testing.assert_array_equal(actual.y, expected.y, strict=True)
    np.testing.assert_array_equal(actual.weights, expected.weights, strict=True)
