"""Lazy prediction, a partition at a time."""

from collections.abc import Callable
from functools import partial

import pandas

from purecart import tree as trees
from purecart.dask.graphs import DaskFrame, check_frame, select_columns
from purecart.tree.tree import Tree, check_tree


def predict(tree: Tree, frame: DaskFrame) -> DaskFrame:
    """Return a lazy Series of the results of `purecart.predict`, with the index of `frame`.

    Several targets give a DataFrame. Only the columns that the tree uses are read.

    >>> import dask.dataframe as dd, pandas, purecart as pc, purecart.dask
    >>> table = pandas.DataFrame(pc.datasets.weather())
    >>> tree = pc.grow(pc.id3(), pc.dataset(table, "play"))
    >>> purecart.dask.predict(tree, dd.from_pandas(table, npartitions=2)).head(3).tolist()
    ['no', 'no', 'yes']
    """
    return _predict_lazily(_predict_partition, tree, frame)


def predict_proba(tree: Tree, frame: DaskFrame) -> DaskFrame:
    """Return a lazy DataFrame of class probabilities, with a column for each of `tree.classes`.

    >>> import dask.dataframe as dd, pandas, purecart as pc, purecart.dask
    >>> table = pandas.DataFrame(pc.datasets.weather())
    >>> tree = pc.grow(pc.id3(), pc.dataset(table, "play"))
    >>> purecart.dask.predict_proba(tree, dd.from_pandas(table, npartitions=2)).head(1)
        no  yes
    0  1.0  0.0
    """
    return _predict_lazily(_predict_partition_proba, tree, frame)


def _predict_lazily(
    function: Callable[[Tree, pandas.DataFrame], object], tree: Tree, frame: DaskFrame
) -> DaskFrame:
    check_tree(tree)
    check_frame(frame)
    # Predicting no rows gives the types of the result, and raises if a column is absent.
    meta = function(tree, frame._meta)
    required_names = {
        tree.schema.columns[index].name for index in tree._predictions.required_columns
    }
    has_names = required_names and required_names <= set(map(str, frame.columns))
    # Without the names, as in a frame made from an array, columns are matched by position.
    projection = select_columns(frame, required_names) if has_names else frame
    return projection.map_partitions(partial(function, tree), meta=meta)


def _predict_partition(tree: Tree, partition: pandas.DataFrame) -> pandas.Series | pandas.DataFrame:
    values = trees.predict(tree, partition, threads=1)
    names = [target.name for target in tree._output_schema.targets]
    if len(names) > 1:
        return pandas.DataFrame(values, partition.index, names)
    return pandas.Series(values, partition.index, values.dtype, names[0])


def _predict_partition_proba(tree: Tree, partition: pandas.DataFrame) -> pandas.DataFrame:
    values = trees.predict_proba(tree, partition, threads=1)
    return pandas.DataFrame(values, partition.index, list(tree.classes))
