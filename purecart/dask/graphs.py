"""Building blocks of task graphs."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from typing import Any

import pandas
import pyarrow
from dask import dataframe
from dask.delayed import delayed
from toolz import partition_all

from purecart.errors import WrongTypeError

#: A `dask.dataframe.DataFrame`, whose methods have no type annotations.
type DaskFrame = Any
#: A result that is, or will be, on a worker: a `Delayed` or a `Future`.
type Remote = Any

#: The most results that one task merges.
FAN_IN = 4


def check_frame(frame: object) -> None:
    """Raise WrongTypeError if `frame` is not a Dask DataFrame."""
    if not isinstance(frame, dataframe.DataFrame):
        raise WrongTypeError(
            f"frame must be a Dask DataFrame, not the {type(frame).__name__} of "
            f"{type(frame).__module__.partition('.')[0]}; create one with "
            "dask.dataframe.read_parquet or from_pandas."
        )


def select_columns(frame: DaskFrame, names: Container[str | None]) -> DaskFrame:
    """Return the columns of `frame` that are in `names`, so that Dask reads no others."""
    return frame[[label for label in frame.columns if str(label) in names]]


def make_delayed(function: Callable[..., object], *arguments: object) -> Callable[..., Remote]:
    """Return a function that creates the task `function(*arguments, *remote_arguments)`.

    Dask does not traverse `arguments`, in which it would mistake a tuple or a string for a key.
    """
    task: Callable[..., Remote] = delayed(partial(function, *arguments), pure=False, traverse=False)
    return task


def map_partitions(
    frame: DaskFrame, function: Callable[..., object], *arguments: object
) -> list[Remote]:
    """Return `function(*arguments, partition_index, partition)` for each partition of `frame`.

    Dask fuses this with the task that reads the partition, so that a thread holds one at a time.
    """
    task = partial(_call_with_index, partial(function, *arguments))
    results = frame.map_partitions(task, meta=(None, object), enforce_metadata=False)
    return list(results.to_delayed())


def _call_with_index[Result](
    task: Callable[[int, pandas.DataFrame], Result],
    partition: pandas.DataFrame,
    partition_info: Mapping[str, int] | None = None,
) -> Result:
    assert partition_info is not None  # Dask passes it to any function with this parameter.
    release_memory()
    return task(partition_info["number"], partition)


def merge_results(merge: Callable[[Sequence[Any]], object], results: Sequence[Remote]) -> Remote:
    """Merge one or more `results` on the workers, in a reduction tree that keeps their order."""
    while len(results) > 1:
        results = [
            make_delayed(merge)(list(group)) if len(group) > 1 else group[0]
            for group in partition_all(FAN_IN, results)
        ]
    return results[0]


def release_memory() -> None:
    """Free what Arrow retains after reading Parquet, which counts towards a worker's limit."""
    pyarrow.default_memory_pool().release_unused()
