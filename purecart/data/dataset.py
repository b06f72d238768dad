"""A table ready for growth: encoded features, targets and weights."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from attrs import field, frozen

from purecart.arrays import Array, Floats, Ints, set_read_only
from purecart.data.frames import FrameLibrary, convert_dataset
from purecart.data.path import ROOT_LINK, LazyPath, PathLink, PathStep
from purecart.data.scalars import decode_values
from purecart.data.schema import Level, Schema, Task, make_missing_column_error
from purecart.data.sparse import (
    SparseMatrix,
    get_dense_column,
    is_canonical,
    is_sparse,
    set_csr_read_only,
    to_canonical_csr,
    to_dense,
)
from purecart.data.validation import (
    validate_cells,
    validate_extras,
    validate_positions,
    validate_targets,
    validate_weights,
)
from purecart.errors import DataError, check_number, check_type
lazy from purecart.data.leakage import check_leakage
lazy from purecart.data.replacement import read_new_target, read_new_weights


class RowSource(NamedTuple):
    """The origin of a subset's rows.

    Attributes:
        dataset: The dataset that the rows were taken from.
        rows: Their indices in it.
        subset_features: The subset's `stored`; the record is valid for this object only.
            None until the features of a `take_deferred` subset are read.
        is_reweighting: Whether `with_weights` took the subset, so that more are likely to follow.
    """

    dataset: Dataset
    rows: Ints
    subset_features: Floats | SparseMatrix | None
    is_reweighting: bool = False


#: The dtype of each numeric column that was given as float32 or float16, by column index.
type NarrowDtypes = Mapping[int, type[np.floating]]


class Precision(NamedTuple):
    """The `dtypes` of a dataset's `stored`. The record is valid for those `features` only."""

    features: Floats | SparseMatrix
    dtypes: NarrowDtypes


@frozen(eq=False, repr=False)
class Dataset:
    """Training rows, encoded and read-only. `dataset` makes one from a table.

    The constructor, and so `attrs.evolve` and unpickling, validates the arrays against the schema
    and each other, and copies those that are writable.

    Attributes:
        schema: The columns and the target.
        stored: The `cells`, or a CSR array of them if the input was sparse and is mostly 0.
        y: Each row's class index (int32) or target (float64; one column per target if several).
        weights: Each row's weight, above 0.
        positions: Each row's index in the input table, which may have had rows of weight 0.
        extras: Columns that criteria may use but that trees never split on.
        depth: The depth of the node that holds these rows; 0 for a training set.
        whole: The training set, if these are the rows of a node below the root.
        _source: The dataset that these rows were taken from, so that growth can reuse its sorted
            columns. It is reset if `cells` is replaced.
        _shared_features: The dataset from which `with_target` or `with_weights` derived this one
            without dropping a row.
        _table_row_count: The row count of the table that `positions` indexes; 0 if unknown.
        _path: The source of `path` and `used_columns`.
        _precision: The source of `_narrow_dtypes`. It is reset if `cells` is replaced.
    """

    schema: Schema
    stored: Floats | SparseMatrix = field(alias="cells")
    y: Array
    weights: Floats
    positions: Ints
    extras: Mapping[str, Array] = field(factory=dict)
    depth: int = 0
    whole: Dataset | None = None
    _source: RowSource | None = None
    _table_row_count: int = 0
    _path: LazyPath = ROOT_LINK
    _precision: Precision | None = None
    _shared_features: Dataset | None = field(default=None, init=False)

    def __attrs_post_init__(self) -> None:
        check_type("Dataset's schema", self.schema, Schema, "write Schema(columns, targets)")
        check_number("Dataset's depth", self.depth, 0, 2**31, integer=True)
        source = self._source
        if not (isinstance(source, RowSource) and source.subset_features is self.stored):
            source = None
        is_validated = source is not None and source.dataset.schema is self.schema
        cells = self.stored if is_validated else validate_cells(self.stored, self.schema)
        row_count, precision = cells.shape[0], self._precision
        is_current = isinstance(precision, Precision) and precision.features is self.stored
        _set_fields(
            self,
            _precision=Precision(cells, self._narrow_dtypes) if is_current else None,
            stored=cells,
            y=validate_targets(self.y, self.schema, row_count),
            weights=validate_weights(self.weights, row_count),
            positions=validate_positions(self.positions, row_count),
            extras=validate_extras(self.extras, row_count),
            _source=source if cells is self.stored else None,
        )
        min_row_count = int(self.positions.max(initial=-1)) + 1
        _set_fields(self, _table_row_count=max(self._table_row_count, min_row_count))
        if self.whole is not None:
            self._check_whole(self.whole)

    def _check_whole(self, whole: Dataset) -> None:
        check_type("Dataset's whole", whole, Dataset, "pass the training set or None")
        is_compatible = (whole.schema.columns, whole.classes) == (self.schema.columns, self.classes)
        if not is_compatible or (len(self) and not len(whole)):
            raise DataError(
                f"Dataset's whole must have rows, and the columns and classes of {self!r}, but it "
                f"is {whole!r}; pass whole=None."
            )

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        targets = ", ".join(repr(target.name) for target in self.schema.targets)
        task = f"{len(self.classes)} classes" if self.classes else "regression"
        return f"<Dataset: {len(self):,} rows, {self.stored.shape[1]:,} columns; {targets}, {task}>"

    def __reduce__(self) -> tuple[Any, ...]:
        arrays = self.stored, self.y, self.weights, self.positions
        public_fields = self.schema, *arrays, dict(self.extras), self.depth, self.whole
        private_fields = None, self._table_row_count, self._path_link, self._precision
        return Dataset, (*public_fields, *private_fields)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name == "stored" and (source := self._deferred_source) is not None:
                # Keeping the source would keep the features of every ancestor of a node alive.
                _set_fields(self, stored=source.dataset.take(source.rows).stored, _source=None)
            return object.__getattribute__(self, name)

    @property
    def _deferred_source(self) -> RowSource | None:
        """The origin of the rows, if `take_deferred` took them and `stored` has not been read."""
        source = self._source
        return source if source is not None and source.subset_features is None else None

    # Without this, Python would iterate by calling __getitem__ with 0, 1, 2...
    __iter__ = None

    def __getitem__(self, name: str) -> Array:
        """Return the values of a column, a target or an extra, as they were before encoding."""
        schema, name = self.schema, str(name)
        if name in schema.positions:
            position = schema.positions[name]
            return decode_values(schema.columns[position], self.column(position))
        targets = [target.name for target in schema.targets]
        if name in targets:
            position = targets.index(name)
            y = self.y if self.y.ndim == 1 else self.y[:, position]
            return decode_values(schema.targets[position], y)
        if name in self.extras:
            return self.extras[name]
        raise make_missing_column_error(
            name, [*schema.positions, *targets, *self.extras], "The dataset"
        )

    @property
    def cells(self) -> Floats:
        """Rows by columns, in Fortran order, encoded as `Column` describes. They are dense."""
        if isinstance(self.stored, np.ndarray):
            return self.stored
        return self._feature_owner._dense_features

    def column(self, position: int) -> Floats:
        """Return one column of `cells`, without making the others dense."""
        if (source := self._deferred_source) and not is_sparse(source.dataset.stored):
            return set_read_only(source.dataset.column(position).take(source.rows))
        if isinstance(self.stored, np.ndarray):
            return self.stored[:, position]
        index = range(self.stored.shape[1])[position]
        return get_dense_column(self._feature_owner._csc_features, index)

    @property
    def _narrow_dtypes(self) -> NarrowDtypes:
        """The columns that prediction compares with thresholds at their original precision."""
        return {} if self._precision is None else self._precision.dtypes

    @property
    def _feature_owner(self) -> Dataset:
        """The dataset that holds the caches of everything derived from `stored` alone."""
        return self if self._shared_features is None else self._shared_features

    @cached_property
    def _dense_features(self) -> Floats:
        return set_read_only(to_dense(self.stored))

    @cached_property
    def _csc_features(self) -> SparseMatrix:
        matrix: SparseMatrix = self.stored
        return matrix.tocsc()

    @property
    def classes(self) -> tuple[Level, ...]:
        """The class labels in order; empty in regression."""
        return self.schema.classes

    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """Return the rows as a dense frame of "pandas", "polars" or "pyarrow".

        It has the features, the targets, the extras and, unless every weight is 1, "weight". A name
        that is taken gets an underscore appended. Levels become categoricals, so that `dataset`
        reads the same schema back. Only pandas holds all of them: with the others, pass `kinds`
        for levels that are not strings, and for nominal levels that are unsorted or unused.

        >>> import purecart as pc
        >>> data = pc.dataset(pc.datasets.weather(), target="play")
        >>> pc.dataset(data.to_frame(), target="play").schema == data.schema
        True
        """
        return convert_dataset(self, library)

    @property
    def path(self) -> tuple[PathStep, ...]:
        """The `(question, branch)` of each split above the node that holds these rows, root first.

        >>> import purecart as pc
        >>> data = pc.dataset(pc.datasets.iris(), target="class")
        >>> pc.partition(data, pc.Threshold("petalwidth", 0.8))[1].path
        (PathStep(question=Threshold(column='petalwidth', cut=0.8), branch=1),)
        """
        return self._path_link.list_steps()

    @property
    def used_columns(self) -> frozenset[str]:
        """The names of the columns that the questions of `path` read. Surrogates do not count."""
        return self._path_link.used_columns

    @property
    def _path_link(self) -> PathLink:
        path = self._path
        if not isinstance(path, PathLink):
            path = path()
            _set_fields(self, _path=path)
        return path

    def take(self, rows: Array) -> Dataset:
        """Return some of the rows, selected by index or by a mask, under the same schema."""
        try:
            index = np.arange(len(self))[rows].reshape(-1)
        except (IndexError, TypeError, ValueError, OverflowError) as error:
            raise DataError(f"rows must be positions or a mask of {len(self)}: {error}.") from error
        if source := self._deferred_source:
            return take_deferred(source.dataset, source.rows[index], self.weights[index])
        subset = create_trusted_dataset(
            self.schema,
            self.stored[index] if is_sparse(self.stored) else self.stored.T.take(index, axis=1).T,
            self.y[index],
            self.weights[index],
            self.positions[index],
            {name: values[index] for name, values in self.extras.items()},
            table_row_count=self._table_row_count,
            narrow_dtypes=self._narrow_dtypes,
        )
        _set_fields(subset, _source=RowSource(self, set_read_only(index), subset.stored))
        return subset

    def with_target(self, y: Any, task: Task | None = None) -> Dataset:
        """Return these rows with another target. Growth reuses the sorted columns.

        Args:
            y: One value per row of this dataset, or a 2-D array for several regression targets.
            task: As in `dataset`. It may differ from the current task.

        >>> import purecart as pc
        >>> pc.dataset({"x": [1, 2, 3]}, ["a", "b", "a"]).with_target([0.5, -0.5, 0.5])
        <Dataset: 3 rows, 1 columns; 'y', regression>
        """
        schema, encoded = read_new_target(self, y, task)
        data = self._share_features(schema, encoded, self.weights)
        if len(schema.columns) > 1:
            for index in range(len(schema.targets)):
                check_leakage(data, index)
        return data

    def with_weights(self, weights: Any) -> Dataset:
        """Return these rows with other weights. Growth reuses the sorted columns.

        Args:
            weights: One number per row of this dataset. Rows of weight 0 are dropped, and the
                schema stays the same, as in `take`.

        >>> import purecart as pc
        >>> pc.dataset({"x": [1, 2, 3]}, ["a", "b", "a"]).with_weights([2, 1, 0]).weights
        array([2., 1.])
        """
        values = read_new_weights(self, weights)
        if values.all():
            return self._share_features(self.schema, self.y, values)
        rows = np.flatnonzero(values)
        subset = self.take(rows)
        source = RowSource(
            self._feature_owner, set_read_only(rows), subset.stored, is_reweighting=True
        )
        _set_fields(subset, weights=set_read_only(values[rows]), _source=source)
        return subset

    def _share_features(self, schema: Schema, y: Array, weights: Floats) -> Dataset:
        data = create_trusted_dataset(
            schema,
            self.stored,
            y,
            weights,
            self.positions,
            self.extras,
            table_row_count=self._table_row_count,
            narrow_dtypes=self._narrow_dtypes,
        )
        _set_fields(data, _shared_features=self._feature_owner)
        return data


def create_trusted_dataset(
    schema: Schema,
    cells: Any,
    y: Array,
    weights: Floats,
    positions: Ints,
    extras: Mapping[str, Array] = frozendict(),
    depth: int = 0,
    whole: Dataset | None = None,
    table_row_count: int = 0,
    path: LazyPath = ROOT_LINK,
    narrow_dtypes: NarrowDtypes = frozendict(),
) -> Dataset:
    """Return a dataset of valid arrays that no user holds, without validating or copying them."""
    if is_sparse(cells):
        cells = (
            set_csr_read_only(cells)
            if is_canonical(cells) and cells.data.all()
            else to_canonical_csr(cells)
        )
    else:
        cells = _to_read_only(np.asfortranarray(cells))
    data = object.__new__(Dataset)
    _set_fields(
        data,
        schema=schema,
        stored=cells,
        y=set_read_only(y),
        weights=set_read_only(weights),
        positions=set_read_only(positions),
        extras=frozendict({name: set_read_only(values) for name, values in extras.items()}),
        depth=depth,
        whole=whole,
        _source=None,
        _path=path,
        _precision=Precision(cells, narrow_dtypes) if narrow_dtypes else None,
        _shared_features=None,
        _table_row_count=table_row_count if whole is None else whole._table_row_count,
    )
    return data


def take_deferred(
    data: Dataset,
    rows: Ints,
    weights: Floats,
    depth: int = 0,
    whole: Dataset | None = None,
    path: LazyPath = ROOT_LINK,
) -> Dataset:
    """Return `rows` of `data` with `weights`. Their features are copied only if they are read."""
    subset = create_trusted_dataset(
        data.schema,
        np.empty((0, 0)),
        data.y.take(rows, 0),
        weights,
        data.positions.take(rows),
        {name: values[rows] for name, values in data.extras.items()},
        depth,
        whole,
        data._table_row_count,
        path,
    )
    object.__delattr__(subset, "stored")
    _set_fields(subset, _source=RowSource(data, set_read_only(rows), None))
    return subset


def _to_read_only(array: Array) -> Array:
    """Make an array and the array that it is a view of read-only, so that `evolve` can share it."""
    if isinstance(array.base, np.ndarray):
        set_read_only(array.base)
    return set_read_only(array)


def _set_fields(data: Dataset, **fields: object) -> None:
    for name, value in fields.items():
        object.__setattr__(data, name, value)
