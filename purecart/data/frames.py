"""Output as data frames of pandas, polars or pyarrow."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, Literal, get_args

import numpy as np
lazy import narwhals

from purecart.arrays import Array, Floats
from purecart.data.scalars import decode_values
from purecart.data.schema import CATEGORICAL_KINDS, Column
from purecart.errors import MissingExtraError, check_choice
lazy from purecart.data.dataset import Dataset

type FrameLibrary = Literal["pandas", "polars", "pyarrow"]


def import_frame_library(library: FrameLibrary) -> Any:
    """Validate `library`, and return its module."""
    check_choice("library", library, get_args(FrameLibrary.__value__))
    try:
        return import_module(library)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"library={library!r} is not installed; install it, or name another library."
        ) from error


def create_frame(columns: Mapping[str, Any], library: FrameLibrary) -> Any:
    """Return a frame of `library` whose columns are lists, arrays or series of that library."""
    module = import_frame_library(library)
    return (module.table if library == "pyarrow" else module.DataFrame)(dict(columns))


def unify_types(values: list[Any]) -> list[Any]:
    """Return `values`, as strings if their types are mixed, which only pandas allows."""
    if len(set(map(type, values)) - {type(None)}) <= 1:
        return values
    return [None if value is None else str(value) for value in values]


def convert_dataset(data: Dataset, library: FrameLibrary) -> Any:
    """Return `Dataset.to_frame`."""
    import_frame_library(library)
    schema, targets = data.schema, data.y.reshape(len(data), len(data.schema.targets))
    columns = {
        column.name: _decode_column(column, data.column(index), library)
        for index, column in enumerate(schema.columns)
    }
    others = [
        (target.name, _decode_column(target, targets[:, index].astype(float), library))
        for index, target in enumerate(schema.targets)
    ]
    others += [
        (name, values.copy() if values.ndim == 1 and values.dtype != object else values.tolist())
        for name, values in data.extras.items()
    ]
    if (data.weights != 1).any():
        others.append(("weight", data.weights.copy()))
    for name, values in others:
        while name in columns:
            name += "_"
        columns[name] = values
    return create_frame(columns, library)


def _decode_column(column: Column, encoded: Floats, library: FrameLibrary) -> Any:
    if column.kind in CATEGORICAL_KINDS:
        return _create_categorical(column, encoded, library)
    if column.kind == "numeric":
        return encoded.copy()
    if column.kind == "time":
        return decode_values(column, encoded).tolist()
    values = _to_timedeltas(encoded)
    if column.kind == "duration":
        return values
    datetimes = values + np.datetime64(0, "us")
    if not column.utc:
        return datetimes
    series = narwhals.from_native(create_frame({"values": datetimes}, library))["values"]
    return series.dt.replace_time_zone("UTC").to_native()


def _to_timedeltas(encoded: Floats) -> Array:
    """Convert microseconds to timedelta64, in nanoseconds if any has a fraction."""
    fractions, microseconds = np.modf(encoded)
    nanoseconds = np.nan_to_num(fractions * 1000).round()
    values: Array = microseconds.astype("m8[us]")
    return values + nanoseconds.astype("m8[ns]") if nanoseconds.any() else values


def _create_categorical(column: Column, encoded: Floats, library: FrameLibrary) -> Any:
    module, is_ordered = import_frame_library(library), column.kind == "ordinal"
    codes = np.nan_to_num(encoded, nan=-1).astype(np.int32)
    if library == "pandas":
        return module.Categorical.from_codes(codes, list(column.levels), ordered=is_ordered)
    levels = unify_types(list(column.levels))
    if library == "pyarrow":
        indices = module.array(codes, mask=codes < 0)
        dictionary = module.array(levels, None if levels else module.string())
        return module.DictionaryArray.from_arrays(indices, dictionary, ordered=is_ordered)
    series = module.Series([*levels, None]).gather(codes)
    if not all(isinstance(level, str) for level in levels):
        return series
    return series.cast(module.Enum(levels) if is_ordered else module.Categorical)
