"""Strategies for schemas, tables and datasets. Values come from small grids, to force ties."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from attrs import evolve
from hypothesis import strategies as st

from purecart.data import Column, Dataset, Schema, dataset
from purecart.data.scalars import decode_value
from purecart.data.schema import CATEGORICAL_KINDS, KINDS, Kind, Level, Task
from purecart.errors import check_choice, check_number
from purecart.tree import Linear, Split, Threshold, Tree

#: Text that breaks SQL, DOT, SVG or Python if it is not escaped. No two differ only in case.
HOSTILE_STRINGS = (
    *("R&D <5", 'a"b', "</svg>", "O'Hara", "two\nlines", "天氣", "back\\slash", "end\\", "a`b"),
    *("[x]", "select", "'); DROP TABLE t; --", "*/ x /*", '"""', "{0}", "%s", "$x$", "a.b", "?"),
    *(" padded ", "tab\t", "cr\r", "\u2028", "row", "None", ":x", "\N{DECIDUOUS TREE}"),
)
_LEVEL_FAMILIES: tuple[tuple[Level, ...], ...] = (
    ("a", "b", "c", "d", "e"),
    (False, True),
    (0, 1, 2, -7, 100),
    (0.1, 2.0, -1.5, 1e-9, 3e20),
)
#: The origin and the step of the grid for each kind of column, encoded.
_GRIDS = {
    "numeric": (0.0, 1.0),
    "datetime": (1_699_920_000e6, 43_200e6),
    "time": (43_200e6, 1_800e6),
    "duration": (0.0, 30e6),
}


def draw_if_strategy[Value](draw: st.DrawFn, value: Value | st.SearchStrategy[Value]) -> Value:
    """Return a value, or draw one if it is a strategy."""
    return draw(value) if isinstance(value, st.SearchStrategy) else value


def _level_lists(min_size: int, max_size: int, hostile: bool) -> st.SearchStrategy[Sequence[Level]]:
    families = st.sampled_from(_LEVEL_FAMILIES)
    default = st.builds(
        lambda family, count: family[:count], families, st.integers(min_size, max_size)
    )
    texts = st.lists(
        st.sampled_from((*HOSTILE_STRINGS, "")), min_size=min_size, max_size=max_size, unique=True
    )
    return default | texts if hostile else default


@st.composite
def schemas(
    draw: st.DrawFn,
    *,
    task: Task | None = None,
    kinds: Sequence[Kind] = KINDS,
    max_targets: int = 1,
    hostile: bool = False,
) -> Schema:
    """Draw a schema of up to four columns and four classes.

    It shrinks to one column of the first kind, and two classes.

    Args:
        draw: Supplied by Hypothesis.
        task: "classification" or "regression"; either by default.
        kinds: The kinds of column to draw. Levels are strings, booleans, integers or floats.
        max_targets: The maximum number of targets in regression.
        hostile: Whether names, levels and classes may hold quotes, markup and line breaks.
    """
    tasks: list[Task] = ["classification", "regression"]
    check_choice("task", task or tasks[0], tuple(tasks))
    check_number("max_targets", max_targets, 1, integer=True)
    used_names: set[str] = set()

    def draw_name(default: str) -> str:
        unused_names = [name for name in HOSTILE_STRINGS if name not in used_names]
        name = draw(st.sampled_from([default, *unused_names])) if hostile else default
        used_names.add(name)
        return name

    columns = []
    for i, kind in enumerate(draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=4))):
        levels = draw(_level_lists(2, 5, hostile)) if kind in CATEGORICAL_KINDS else ()
        columns.append(
            Column(draw_name(f"x{i}"), kind, levels, kind == "datetime" and draw(st.booleans()))
        )
    if (task or draw(st.sampled_from(tasks))) == "classification":
        return Schema(
            columns, [Column(draw_name("y"), "nominal", draw(_level_lists(2, 4, hostile)))]
        )
    count = draw(st.integers(1, max_targets))
    return Schema(columns, [Column(draw_name(f"y{i or ''}")) for i in range(count)])


def grid_values(column: Column) -> st.SearchStrategy[float]:
    """Draw one of a few encoded values of a column."""
    if column.kind in CATEGORICAL_KINDS:
        return st.integers(0, len(column.levels) - 1).map(float)
    origin, step = _GRIDS[column.kind]
    return st.integers(-3, 4).map(lambda count: origin + count * step)


def _collect_thresholds(tree: Tree | None) -> dict[str, list[float]]:
    thresholds = defaultdict(list)
    for node in tree.nodes if tree else ():
        if isinstance(node, Split):
            for question in node.question, *(surrogate.question for surrogate in node.surrogates):
                if isinstance(question, Threshold):
                    thresholds[question.column].append(question.cut)
                elif isinstance(question, Linear) and question.terms[0][1]:
                    name, coefficient = question.terms[0]
                    thresholds[name].append(question.cut / coefficient)
    return thresholds


def _list_neighbours(column: Column, threshold: float) -> list[float]:
    if column.kind == "numeric":
        return [
            threshold,
            math.nextafter(threshold, math.inf),
            math.nextafter(threshold, -math.inf),
        ]
    # Beyond 2**52, float64 cannot represent every microsecond.
    return [threshold, threshold + 1, threshold - 1] if abs(threshold) < 2**52 else []


def _get_unseen_level(column: Column) -> Level:
    """Return a value of the levels' type that is none of them, or None if there is none."""
    unseen_by_type = {str: "unseen", int: -999, float: -999.5}
    unseen_level = unseen_by_type.get(type(column.levels[0])) if column.levels else "unseen"
    return None if unseen_level in column.codes else unseen_level


def _column_values(
    column: Column, thresholds: list[float], missing: bool, unseen: bool
) -> st.SearchStrategy[Any]:
    if column.kind in CATEGORICAL_KINDS:
        unseen_level = _get_unseen_level(column) if unseen else None
        values = [*column.levels, *([] if unseen_level is None else [unseen_level])]
        options = [st.sampled_from(values or [None])]
    else:
        options = [grid_values(column).map(lambda value: decode_value(column, value))]
        if boundary_values := [
            decode_value(column, value)
            for threshold in thresholds
            for value in _list_neighbours(column, threshold)
        ]:
            options.append(st.sampled_from(boundary_values))
    if missing:
        options.append(st.sampled_from([None, math.nan] if column.kind == "numeric" else [None]))
    return st.one_of(options)


@st.composite
def tables(
    draw: st.DrawFn,
    source: Schema | Tree | st.SearchStrategy[Schema],
    *,
    min_rows: int = 1,
    max_rows: int = 12,
    missing: bool = True,
    unseen: bool = True,
) -> dict[str, list[Any]]:
    """Draw a dict of raw columns, without the target, to predict for.

    Args:
        draw: Supplied by Hypothesis.
        source: A schema; or a tree, and then values also fall on and next to its thresholds.
        min_rows: The minimum number of rows.
        max_rows: The maximum number of rows.
        missing: Whether values may be None or NaN.
        unseen: Whether values may be levels that the schema lacks.
    """
    origin = draw(source) if isinstance(source, st.SearchStrategy) else source
    schema, tree = (origin.schema, origin) if isinstance(origin, Tree) else (origin, None)
    thresholds = _collect_thresholds(tree)
    value_strategies = [
        _column_values(column, thresholds[column.name], missing, unseen)
        for column in schema.columns
    ]
    rows = draw(_row_lists(value_strategies, min_rows, max_rows))
    return {column.name: [row[i] for row in rows] for i, column in enumerate(schema.columns)}


def _row_lists(
    value_strategies: list[st.SearchStrategy[Any]], min_size: int, max_size: int
) -> st.SearchStrategy[list[tuple[Any, ...]]]:
    check_number("min_rows", min_size, integer=True)
    check_number("max_rows", max_size, min_size, integer=True)
    # By default Hypothesis draws about five rows, too few to grow much of a tree.
    row = st.tuples(*value_strategies)
    extra_lists = [st.lists(row, max_size=max_size - min_size)] * (max_size // 8)
    batches = st.tuples(st.lists(row, min_size=min_size, max_size=max_size), *extra_lists)
    return batches.map(lambda drawn: [*batch for batch in drawn][:max_size])


@st.composite
def datasets(
    draw: st.DrawFn,
    schema: Schema | st.SearchStrategy[Schema] | None = None,
    *,
    task: Task | None = None,
    missing: bool = True,
    weights: bool | st.SearchStrategy[float] = True,
    min_rows: int = 1,
    max_rows: int = 24,
) -> Dataset:
    """Draw a small dataset, with many tied values and tied scores.

    Args:
        draw: Supplied by Hypothesis.
        schema: A schema or a strategy for one; by default `schemas(task=task)`.
        task: "classification" or "regression", if no schema is given; either by default.
        missing: Whether values may be missing.
        weights: Whether rows may have integer or fractional weights, or a strategy for a weight.
        min_rows: The minimum number of rows, at least 1.
        max_rows: The maximum number of rows.
    """
    check_number("min_rows", min_rows, 1, integer=True)
    drawn_schema = draw_if_strategy(draw, schemas(task=task) if schema is None else schema)
    if not isinstance(weights, st.SearchStrategy):
        weighted = weights and draw(st.booleans())
        weights = st.sampled_from([1.0, 2.0, 3.0, 0.5, 0.1] if weighted else [1.0])
    value_strategies = [
        _column_values(column, [], missing and draw(st.booleans()), False)
        for column in drawn_schema.columns
    ]
    value_strategies += [
        _column_values(target, [], False, False) for target in drawn_schema.targets
    ]
    *values, frequencies = zip(
        *draw(_row_lists([*value_strategies, weights], min_rows, max_rows)), strict=True
    )
    names = [target.name for target in drawn_schema.targets]
    table = dict(zip([*drawn_schema.positions, *names], map(list, values), strict=True))
    if schema is None:
        # Dropping columns afterwards lets Hypothesis shrink them away without disturbing the rows.
        kept_columns = [column for column in drawn_schema.columns if draw(st.integers(0, 9))]
        drawn_schema = Schema(kept_columns or drawn_schema.columns[:1], drawn_schema.targets)
    columns = {column.name: column for column in drawn_schema.columns + drawn_schema.targets}
    data = dataset(
        {name: table[name] for name in columns},
        names if len(names) > 1 else names[0],
        list(frequencies),
        kinds=columns,
    )
    # A column whose values are all missing loses its time zone in type inference.
    return evolve(data, schema=drawn_schema)
