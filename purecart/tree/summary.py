"""The statistics that a node stores about its training rows."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from attrs import converters, field, frozen

from purecart.arrays import Array, Floats
from purecart.tree.questions import Terms, create_field_error, to_float, to_terms


def to_floats(values: Iterable[float]) -> tuple[float, ...]:
    """Return a tuple of plain floats."""
    try:
        return tuple(map(to_float, values))
    except TypeError as error:
        raise create_field_error("a list of numbers", values) from error


def _to_value(value: float | Iterable[float]) -> float | tuple[float, ...]:
    return to_floats(value) if isinstance(value, Iterable) else to_float(value)


@frozen(weakref_slot=False)
class Counts:
    """The summary of a node in classification.

    Attributes:
        counts: The weight of each class. A node with none predicts as its parent does.
        impurity: The criterion's impurity of those counts.
        shares: Class probabilities that override those that the counts imply.
    """

    counts: tuple[float, ...] = field(converter=to_floats)
    impurity: float = field(default=0.0, converter=to_float)
    shares: tuple[float, ...] | None = field(default=None, converter=converters.optional(to_floats))

    @property
    def weight(self) -> float:
        """The weight of all classes."""
        return math.fsum(self.counts)


@frozen
class LinearModel:
    """`intercept`, plus `coefficient * column` summed in order from zero."""

    intercept: float = field(converter=to_float)
    terms: Terms = field(converter=to_terms)


@frozen(weakref_slot=False)
class Estimate:
    """The summary of a node in regression.

    Attributes:
        value: The prediction; a tuple if there are several targets or leaf outputs.
        weight: The weight of the rows. A node with none predicts as its parent does.
        impurity: The mean training error, such as the variance or a `LeafModel`'s mean loss.
        model: Predicts in place of `value` for the rows where its result is finite.
    """

    value: float | tuple[float, ...] = field(converter=_to_value)
    weight: float = field(default=1.0, converter=to_float)
    impurity: float = field(default=0.0, converter=to_float)
    model: LinearModel | None = None


Summary = Counts | Estimate


class SummaryArrays(NamedTuple):
    """The summaries of many nodes; `values` has a row of counts or targets per node."""

    values: Floats
    weight: Floats
    impurity: Floats

    def take(self, nodes: Array) -> SummaryArrays:
        """Return the summaries of the nodes at the indices `nodes`."""
        return SummaryArrays(self.values.take(nodes, 0), self.weight[nodes], self.impurity[nodes])
