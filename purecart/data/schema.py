"""The names, kinds and levels of a table's columns."""

import re
import reprlib
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from attrs import field, frozen
from toolz import groupby

from purecart.data.spellings import fold_text, get_spelling
from purecart.errors import DataError, WrongTypeError, check_choice, check_type

type Kind = Literal["numeric", "datetime", "time", "duration", "ordinal", "nominal"]
type Task = Literal["classification", "regression"]

#: A level or a class label: a built-in str, bool, int or float.
type Level = Hashable


KINDS: tuple[Kind, ...] = get_args(Kind.__value__)
#: The kinds of column that have levels.
CATEGORICAL_KINDS = ("nominal", "ordinal")

MICROSECONDS_PER_DAY = 86_400e6
#: `repr` and `print` abbreviate a longer list of levels to `SHOWN_LEVEL_COUNT`.
MAX_SHOWN_LEVELS, SHOWN_LEVEL_COUNT = 50, 10

_LEVEL_TYPES = frozenset({str, bool, int, float})


def make_missing_column_error(
    name: object,
    names: Iterable[str],
    subject: str = "The table",
    *,
    known_names: Container[str] = (),
) -> DataError:
    """Return the error for a column that is not among `names`.

    The message suggests a similar name, unless that is in `known_names` and so is no misspelling.
    """
    available = list(names)
    by_lowercase = {other.lower(): other for other in available[:1000] if other not in known_names}
    matches = get_close_matches(str(name).lower(), by_lowercase, n=1)
    hint = (
        f"did you mean {by_lowercase[matches[0]]!r}?"
        if matches
        else f"it has {reprlib.repr(available)}."
    )
    if not matches and len(available) == 1 and str(name) in re.split(r"[,;|\t]", available[0]):
        hint = f"its only column is {available[0]!r}. Read the file again with the right separator."
    return DataError(f"{subject} has no column {name!r}; {hint}")


def find_most_common(values: Iterable[Hashable]) -> Hashable:
    """Return the value that occurs most often."""
    return Counter(values).most_common(1)[0][0]


def format_abbreviated[Item](
    items: tuple[Item, ...], format_item: Callable[[Item], str] = repr
) -> str:
    """Return the `repr` of a tuple, with only the first items and a count if it is long."""
    if len(items) <= MAX_SHOWN_LEVELS:
        return f"({', '.join(map(format_item, items))}{',' * (len(items) == 1)})"
    shown = ", ".join(map(format_item, items[:SHOWN_LEVEL_COUNT]))
    return f"({shown}, … {len(items) - SHOWN_LEVEL_COUNT:,} more)"


def _to_tuple(name: str, items: Iterable[Any]) -> tuple[Any, ...]:
    if type(items) is not tuple and (
        isinstance(items, str | bytes | set | frozenset) or not np.iterable(items)
    ):
        raise WrongTypeError(f"{name} must be a list or a tuple, not {reprlib.repr(items)}.")
    return tuple(items)


def _convert_levels(levels: Iterable[Level]) -> tuple[Level, ...]:
    values = _to_tuple("A Column's levels", levels)
    if _LEVEL_TYPES.issuperset(map(type, values)):
        return values
    return tuple(level.item() if isinstance(level, np.generic) else level for level in values)


def _convert_columns(columns: Iterable[Column]) -> tuple[Column, ...]:
    return _to_tuple("A Schema's columns and targets", columns)


def _pair_with_types(levels: tuple[Level, ...]) -> tuple[tuple[type, Level], ...]:
    """Distinguish True from 1 and 1.0, which compare equal but print differently."""
    return tuple((type(level), level) for level in levels)


@frozen
class Column:
    """A column's name, its kind and, if it is ordinal or nominal, its levels in order.

    Values are encoded as float64, NaN if missing: a number as itself, a level as its position,
    and a datetime, time or duration as microseconds since 1970, since midnight or in total.
    `utc` says that datetimes came with a time zone, and are stored in UTC.

    >>> import purecart as pc
    >>> pc.Column("size", "ordinal", ["small", "medium", "large"]).codes["large"]
    2
    """

    name: str
    kind: Kind = "numeric"
    levels: tuple[Level, ...] = field(
        default=(), converter=_convert_levels, eq=_pair_with_types, repr=format_abbreviated
    )
    utc: bool = False
    #: Whether `dataset` found a time of day. It affects only how thresholds are displayed.
    _has_times: bool = field(default=False, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        check_type("A Column's name", self.name, str, "pass str(name)")
        subject = f"Column {self.name!r}"
        check_choice(f"The kind of column {self.name!r}", self.kind, KINDS)
        if self.utc is not False and (self.utc is not True or self.kind != "datetime"):
            raise DataError(
                f"{subject} has utc={self.utc!r}, which may be True for datetimes only."
            )
        if self.levels and self.kind not in CATEGORICAL_KINDS:
            raise DataError(f"{subject} is {self.kind} but has levels; make it nominal or ordinal.")
        for level in self.levels:
            if type(level) not in _LEVEL_TYPES or level != level:
                raise DataError(
                    f"{subject} has the level {reprlib.repr(level)}; "
                    "a level is a str, a bool, an int or a float other than NaN."
                )
        if len(set(self.levels)) < len(self.levels):
            raise DataError(
                f"{subject} lists the level {find_most_common(self.levels)!r} twice; drop one."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Column, (self.name, self.kind, self.levels, self.utc, self._has_times)

    @cached_property
    def codes(self) -> Mapping[Level, int]:
        """The position of each level."""
        return frozendict({level: code for code, level in enumerate(self.levels)})

    @cached_property
    def has_only_words(self) -> bool:
        """Whether there are levels, and no number or boolean could be a spelling of one."""
        texts = [text.strip("+-.") for _, text in self.spellings]
        return bool(texts) and not any(
            text[:1].isdigit() or text in ("true", "false", "inf") for text in texts
        )

    @cached_property
    def spellings(self) -> Mapping[tuple[bool, str], list[Level]]:
        """The levels, grouped by whether they are text and by their `get_spelling`."""
        return frozendict(
            groupby(lambda level: (isinstance(level, str), get_spelling(level)), self.levels)
        )

    @cached_property
    def stripped_codes(self) -> Mapping[str, int]:
        """The code of the first text level with each stripped form."""
        pairs = reversed(list(enumerate(self.levels)))
        return frozendict({level.strip(): code for code, level in pairs if isinstance(level, str)})

    @cached_property
    def folded_levels(self) -> Mapping[str, str]:
        """The text levels by `fold_text`; empty if case or Unicode form distinguishes any two."""
        folded = {fold_text(level): level for level in self.stripped_codes}
        return frozendict(folded if len(folded) == len(self.stripped_codes) else {})


@frozen
class Schema:
    """The columns that a tree may split on, and the target that it predicts.

    A nominal target means classification, and its levels are the classes. Regression has one
    numeric target or several.
    """

    columns: tuple[Column, ...] = field(converter=_convert_columns)
    targets: tuple[Column, ...] = field(converter=_convert_columns)

    def __attrs_post_init__(self) -> None:
        if set(map(type, self.columns + self.targets)) != {Column}:
            for column in self.columns + self.targets:
                check_type("Each column of a Schema", column, Column, "write Column(name, kind)")
        if len({column.name for column in self.columns}) < len(self.columns):
            name = find_most_common(column.name for column in self.columns)
            raise DataError(f"Two columns are named {name!r}; rename one.")
        kinds = [target.kind for target in self.targets]
        if kinds != ["nominal"] and set(kinds) != {"numeric"}:
            raise DataError(
                f"A Schema needs one nominal target, or numeric targets, but they are {kinds}."
            )
        if kinds == ["nominal"] and not self.classes:
            raise DataError(f"The target {self.targets[0].name!r} needs its classes as levels.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, (self.columns, self.targets)

    @property
    def task(self) -> Task:
        """Either "classification" or "regression"."""
        return "classification" if self.targets[0].kind == "nominal" else "regression"

    @cached_property
    def classes(self) -> tuple[Level, ...]:
        """The class labels in order; empty in regression."""
        return self.targets[0].levels

    @cached_property
    def positions(self) -> Mapping[str, int]:
        """The position of each column, by name."""
        return frozendict({column.name: index for index, column in enumerate(self.columns)})

    @cached_property
    def coded(self) -> frozenset[int]:
        """The positions of the columns whose kind is not numeric."""
        return frozenset(
            index for index, column in enumerate(self.columns) if column.kind != "numeric"
        )

    def position(self, name: str) -> int:
        """Return the position of the column of this name."""
        if str(name) not in self.positions:
            raise make_missing_column_error(name, self.positions, "The schema")
        return self.positions[str(name)]

    def column(self, name: str) -> Column:
        """Return the column of this name."""
        return self.columns[self.position(name)]
