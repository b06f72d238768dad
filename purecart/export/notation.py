"""How thresholds, coefficients and predictions are written: number formats, and dates."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from attrs import frozen

from purecart.data.schema import MICROSECONDS_PER_DAY, make_missing_column_error
from purecart.errors import SettingError, WrongTypeError
from purecart.kernels.questions import THRESHOLD
from purecart.tree.tree import Tree

type NumberFormatter = Callable[[float], str]
#: A format specification such as ".2f", a template such as "${:,.0f}", or a function.
type NumberFormat = str | NumberFormatter
#: One format for all numbers, or a format for each of some columns and targets.
type NumberFormats = NumberFormat | Mapping[str, NumberFormat]


@frozen
class Notation:
    """The departures from exact numbers and timestamps. The default instance has none.

    Attributes:
        default_formatter: Formats the numbers that `column_formatters` does not cover.
        column_formatters: The formatter of a column or target, by name.
        date_columns: The datetime columns whose thresholds are written without a time of day.
    """

    default_formatter: NumberFormatter | None = None
    column_formatters: Mapping[str, NumberFormatter] = frozendict()
    date_columns: frozenset[str] = frozenset()

    def get_formatter(self, name: str) -> NumberFormatter | None:
        """Return the formatter of a column or target, or None if the user gave none."""
        return self.column_formatters.get(name, self.default_formatter)

    def floor_to_date(self, name: str, threshold: float) -> float:
        """Return midnight before `threshold` on a date column, which splits dates identically."""
        if name in self.date_columns and math.isfinite(threshold):
            return threshold - threshold % MICROSECONDS_PER_DAY
        return threshold


EXACT_NOTATION = Notation()


def create_notation(
    tree: Tree, number_format: NumberFormats | None, date_columns: frozenset[str]
) -> Notation:
    """Validate `number_format`, and return the notation that applies it."""
    if not isinstance(number_format, Mapping):
        default = None if number_format is None else _to_formatter(number_format)
        return Notation(default, date_columns=date_columns)
    kinds = {column.name: column.kind for column in tree.schema.columns}
    kinds |= {target.name: "numeric" for target in tree._output_schema.targets}
    formatters = {str(name): _to_formatter(each) for name, each in number_format.items()}
    for name in formatters:
        if name not in kinds:
            raise make_missing_column_error(
                name, kinds, "number_format names a column, but the tree"
            )
        if kinds[name] != "numeric":
            raise SettingError(
                f"number_format names {name!r}, which is {kinds[name]}; it applies only to "
                "numeric columns and targets."
            )
    return Notation(None, formatters, date_columns)


def _to_formatter(number_format: NumberFormat) -> NumberFormatter:
    if not (isinstance(number_format, str) or callable(number_format)):
        raise WrongTypeError(
            "number_format must be a format specification such as '.2f', a template such as "
            f"'${{:,.0f}}', a function, or a dict of those by column, but it is {number_format!r}."
        )
    formatter = partial(_format_number, number_format)
    formatter(1.0)
    return formatter


def _format_number(number_format: NumberFormat, value: float) -> str:
    try:
        if not isinstance(number_format, str):
            text = str(number_format(value))
        else:
            is_template = "{" in number_format
            text = number_format.format(value) if is_template else format(value, number_format)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise SettingError(
            f"number_format={number_format!r} cannot format the float {value!r} ({error}); pass a "
            "format specification such as '.2f', or a template such as '${:,.0f}'."
        ) from error
    return text if text.isprintable() else repr(text)


def find_date_columns(tree: Tree) -> frozenset[str]:
    """Return the datetime columns that hold only dates, as far as the tree shows.

    Every threshold between two dates is at midnight or at noon.
    """
    records, columns = tree._arrays.routes.questions.records, tree.schema.columns
    indices = [
        index
        for index in tree.schema.coded
        if columns[index].kind == "datetime"
        and not (columns[index].utc or columns[index]._has_times)
    ]
    thresholds = records[(records["kind"] == THRESHOLD) & np.isfinite(records["cut"])]
    has_time = thresholds["cut"] % (MICROSECONDS_PER_DAY / 2) != 0
    date_indices = set(indices).difference(thresholds["column"][has_time].tolist())
    return frozenset(columns[index].name for index in date_indices)
