"""The `extras` argument of `fit`: columns for criteria, leaf models and folds, but not splits."""

import reprlib
from collections.abc import Iterable, Mapping, Sized
from typing import Any

import narwhals as nw
from narwhals.dependencies import is_into_dataframe, is_into_series

from purecart.data.schema import make_missing_column_error
from purecart.data.table_adapters import as_table
from purecart.errors import DataError, WrongTypeError

#: One value per row of X, for each name.
type Extras = Mapping[str, Any]


def read_extras(X: Any, extras: Any) -> Extras:
    """Return `extras` by name. It is a frame, a series, a mapping, or names of columns of X."""
    if extras is None:
        return {}
    if isinstance(extras, Mapping):
        return {str(name): values for name, values in extras.items()}
    if is_into_dataframe(extras):
        return _get_columns(extras)
    if is_into_series(extras) and (name := getattr(extras, "name", None)):
        return {str(name): extras}
    names = [extras] if isinstance(extras, str) else extras
    is_name_list = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    if not (is_name_list and is_into_dataframe(X)):
        raise WrongTypeError(
            "extras must be a data frame, a named series, a mapping from names to values or, if X "
            f"is a data frame, names of its columns, but it is {reprlib.repr(extras)}."
        )
    columns = _get_columns(X)
    for name in names:
        if name not in columns:
            raise make_missing_column_error(name, columns, "extras names a column, but X")
    return {name: columns[name] for name in names}


def check_extra_lengths(extras: Extras, row_count: int) -> None:
    """Raise DataError unless each extra has `row_count` values."""
    for name, values in extras.items():
        if isinstance(values, Sized) and len(values) != row_count:
            raise DataError(
                f"{name!r} has {len(values):,} values, but X has {row_count:,} rows. Pass one per "
                "row; under cross-validation, which does not split a dict, pass a data frame."
            )


def drop_columns(X: Any, names: Iterable[str]) -> Any:
    """Return X without those of `names` that it has, if it is a data frame."""
    if not names or not is_into_dataframe(X):
        return X
    return nw.from_native(X).drop(*names, strict=False).to_native()


def _get_columns(frame: Any) -> dict[str, Any]:
    table = as_table(frame)
    return {name: table.get_native_column(index) for index, name in enumerate(table.names)}
