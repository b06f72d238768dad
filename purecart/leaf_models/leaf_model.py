"""A user's model of a node: a number or vector fitted to its rows, and the loss of each row."""

import reprlib
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from attrs import field, frozen

from purecart.arrays import Floats, set_read_only
from purecart.criteria.statistics import MAX_ROW_VALUE
from purecart.criteria.user_function import UserFunction, to_user_function
from purecart.data import Dataset
from purecart.errors import SettingError
from purecart.leaf_models.node_models import NodeModels, create_root_value_error
from purecart.leaf_models.node_rows import iter_node_rows
from purecart.tree.tree import Tree, to_output_names


def _convert_names(names: str | Iterable[str] | None) -> tuple[str, ...]:
    return () if names is None else to_output_names(names)


@frozen
class LeafModel:
    """A strategy's `leaf`: what each node predicts, and the loss that pruning minimises.

    The criterion still chooses the splits. Every node then gets an `Estimate` whose `value` is the
    result of `fit` and whose `impurity` is the weighted mean of `loss`. A node that has no rows, or
    whose value is not finite, takes its parent's value.

    Both functions are plain Python. Their `rows` is a `Dataset` whose order depends only on the
    content of the rows. A row that is divided among branches is in each of them with a fraction of
    its weight, in training and in validation.

    Attributes:
        fit: `fit(rows)` returns a number, or a vector of the same length in every node.
        loss: `loss(value, rows)` returns one finite number per row, not multiplied by its weight.
            `value` is a float or, if it has several elements, an array.
        names: A name for each element of the value; by default "value", or "value_0" and so on.

    >>> import attrs, purecart as pc
    >>> highest = pc.LeafModel(lambda rows: rows.y.max(), lambda value, rows: value - rows.y)
    >>> data = pc.dataset({"x": [0, 0, 1, 1]}, [1.0, 2.0, 10.0, 14.0])
    >>> tree = pc.grow(attrs.evolve(pc.cart(), leaf=highest), data)
    >>> tree.root.children[1].summary
    Estimate(value=14.0, weight=2.0, impurity=2.0, model=None)
    """

    fit: UserFunction = field(converter=to_user_function)
    loss: UserFunction = field(converter=to_user_function)
    names: tuple[str, ...] = field(default=(), converter=_convert_names)
    needs_rows: ClassVar[bool] = True

    def fit_nodes(self, tree: Tree, data: Dataset) -> NodeModels:
        """Return the value and the mean loss of every node of `tree` on `data`."""
        parents = tree._arrays.parents
        values, losses = np.empty((len(parents), len(self.names))), np.zeros(len(parents))
        has_rows = np.zeros(len(parents))
        for node, rows, _ in iter_node_rows(tree, data):
            value = self._fit_value(rows, values.shape[1])
            if not np.isfinite(value).all():
                if node == 0:
                    raise create_root_value_error(f"LeafModel's fit={self.fit.name}", value)
                value = values[parents[node]]
            if node == 0:
                values = np.empty((len(parents), len(value)))
            values[node], has_rows[node] = value, 1
            weighted_losses = rows.weights * self.compute_losses(value, rows)
            losses[node] = weighted_losses.sum() / rows.weights.sum()
        values = values[tree._arrays.find_nonempty_ancestors(has_rows)]
        names = self.names or _create_default_names(values.shape[1])
        return NodeModels(values + 0.0, losses + 0.0, names)  # No -0.0.

    def compute_losses(self, value: Floats, rows: Dataset) -> Floats:
        """Return the validated `loss` of each of `rows`; `value` is a vector, even of length 1."""
        argument = value.item() if len(value) == 1 else set_read_only(value.copy())
        result = self.loss.function(argument, rows)
        losses = _to_float_array(result)
        if losses is None or losses.shape != (len(rows),):
            raise SettingError(
                f"LeafModel's loss={self.loss.name} must return one number for each of the "
                f"{len(rows)} rows, but returned {_format_result(result)}."
            )
        if not (is_valid := abs(losses) < MAX_ROW_VALUE).all():
            raise SettingError(
                f"LeafModel's loss={self.loss.name} returned {losses[~is_valid][0]:g} for the "
                f"value {reprlib.repr(value.tolist())}; a loss must be finite and of magnitude "
                f"below {MAX_ROW_VALUE:g}, so clip it."
            )
        return losses

    def _fit_value(self, rows: Dataset, expected_length: int) -> Floats:
        """Return the result of `fit` as a vector. An `expected_length` of 0 allows any length."""
        result = self.fit.function(rows)
        value = _to_float_array(result)
        if value is None or value.ndim > 1 or not value.size:
            raise SettingError(
                f"LeafModel's fit={self.fit.name} must return a number or a vector of numbers, but "
                f"returned {_format_result(result)}."
            )
        if value.size != (expected_length or value.size) and (value.ndim or np.isfinite(value)):
            source = f"names={self.names}" if self.names else "the root's value"
            raise SettingError(
                f"LeafModel's fit={self.fit.name} returned {value.size} number(s) at depth "
                f"{rows.depth}, but {source} has {expected_length}; return as many in every node."
            )
        return value.reshape(-1)


def _create_default_names(count: int) -> tuple[str, ...]:
    return ("value",) if count == 1 else tuple(f"value_{index}" for index in range(count))


def _to_float_array(result: Any) -> Floats | None:
    """Return `result` as floats, or None unless it holds only real numbers."""
    try:
        array = np.asarray(result)
    except ValueError:
        return None
    return array.astype(float, copy=False) if array.dtype.kind in "biuf" else None


def _format_result(result: object) -> str:
    shape = getattr(result, "shape", ())
    return f"an array of shape {shape}" if shape else reprlib.repr(result)
