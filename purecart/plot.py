"""Plots of a tree's decision surface, size, importances and stability.

They need the extra `plot`. Each function draws on `ax`, or on a new figure, and returns the axes.
"""

import math
import reprlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

import purecart.tree
from purecart.arrays import Array, Floats
from purecart.data import Dataset
from purecart.data.encoding import encode_dataset
from purecart.data.scalars import encode_value
from purecart.data.schema import CATEGORICAL_KINDS, Column
from purecart.errors import DataError, SettingError, check_number, check_type, require_extra
from purecart.export.formatting import format_encoded_value
from purecart.export.palette import CLASS_COLOURS, OTHER_COLOUR, VALUE_COLOURS, Palette
from purecart.export.svg.text_metrics import MUTED_COLOUR, TEXT_COLOUR, escape_invisible
from purecart.kernels.questions import THRESHOLD
from purecart.pruning.sizes import SizeChoice
from purecart.tree.leaf_assignment import find_terminal_nodes
from purecart.tree.predict import predict_outputs
from purecart.tree.tree import Tree, check_tree
lazy from purecart.evaluation.stability import Stability

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["cross_validation", "importances", "stability", "surface"]

MAX_POINTS = 5000
# Grid edges are uniform, for oblique questions and linear models, plus the tree's thresholds.
_GRID_STEPS, _MAX_GRID_THRESHOLDS = 200, 600
# Microseconds in a unit of the axis: matplotlib counts dates in days.
_UNITS = {"datetime": 86_400e6, "time": 86_400e6, "duration": 1e6}
_BLUE, _ORANGE = CLASS_COLOURS[0], CLASS_COLOURS[5]


def surface(
    tree: Tree,
    data: Any,
    x: str,
    y: str,
    *,
    at: Mapping[str, Any] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot a tree's predictions over two columns, with the rows as points.

    Regions end exactly at the tree's thresholds, for up to 600 per column. Of several targets,
    the first is shown.

    Args:
        tree: The tree.
        data: A dataset, or a table with the target. It sets the ranges, and up to 5,000 of its
            rows are drawn.
        x: The column on the horizontal axis.
        y: The column on the vertical axis.
        at: Fixed values for the other columns; None is missing. By default each has its median
            or its most frequent level.
        ax: The axes to draw on.

    >>> import purecart as pc
    >>> from purecart import plot
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> plot.surface(pc.fit(pc.cart(), data), data, "petallength", "petalwidth").get_xlabel()
    'petallength'
    """
    check_tree(tree)
    if tree.leaf_outputs and tree.schema.classes:
        raise SettingError(
            "surface colours predictions and targets on one scale, but the tree's LeafModel "
            "predicts numbers for a class target; use to_svg, or plot the result of predict."
        )
    schema, dataset = tree.schema, encode_dataset(tree.schema, data)
    x_index, y_index = schema.position(x), schema.position(y)
    if x_index == y_index:
        raise SettingError(f"x and y are both {x!r}; name two different columns.")
    fixed_row = _build_fixed_row(tree, dataset, at or {}, (x_index, y_index))
    x_edges, y_edges = (
        _compute_grid_edges(tree, dataset, x_index),
        _compute_grid_edges(tree, dataset, y_index),
    )
    predictions, terminal_nodes = _predict_grid(
        tree, fixed_row, (x_index, y_index), x_edges, y_edges
    )

    axes = _resolve_axes(ax, (6.4, 4.4))
    x_unit, y_unit = (_UNITS.get(schema.columns[index].kind, 1.0) for index in (x_index, y_index))
    sample_indices = (
        np.linspace(0, len(dataset) - 1, min(len(dataset), MAX_POINTS)).round().astype(int)
    )
    targets = dataset.y.reshape(len(dataset), -1)[sample_indices, 0]
    colour_options = _get_colour_options(tree, predictions, targets)
    alpha = 0.25 if tree.classes else 1
    axes.pcolormesh(
        x_edges / x_unit,
        y_edges / y_unit,
        predictions,
        alpha=alpha,
        rasterized=True,
        **colour_options,
    )
    _draw_boundaries(axes, x_edges / x_unit, y_edges / y_unit, terminal_nodes)
    coordinates = (
        _compute_point_coordinates(dataset, sample_indices, x_index) / x_unit,
        _compute_point_coordinates(dataset, sample_indices, y_index) / y_unit,
    )
    size = 26 if len(sample_indices) < 500 else 8
    points = axes.scatter(
        *coordinates, size, targets, edgecolors="white", linewidths=0.4, **colour_options
    )
    _draw_legend(axes, tree, points)
    _configure_axis(axes.xaxis, schema.columns[x_index])
    _configure_axis(axes.yaxis, schema.columns[y_index])
    axes.set_title(
        _format_fixed_values(tree, fixed_row, (x_index, y_index)),
        loc="left",
        size="small",
        parse_math=False,
    )
    return axes


def cross_validation(choice: SizeChoice, *, ax: "Axes | None" = None) -> "Axes":
    """Plot held-out error against leaf count, with the 1-SE line and the selected tree.

    >>> import purecart as pc
    >>> from purecart import plot
    >>> choice = pc.cross_validate(pc.cart(), pc.dataset(pc.datasets.iris(), target="class"))
    >>> plot.cross_validation(choice).get_xlabel()
    'leaves'
    """
    check_type("choice", choice, SizeChoice, "pass what `cross_validate` returns")
    axes = _resolve_axes(ax, (6.4, 3.8))
    leaves, errors, standard_errors = map(
        np.array, (choice.leaves, choice.errors, choice.standard_errors)
    )
    best = len(errors) - 1 - int(errors[::-1].argmin())
    axes.fill_between(
        leaves, errors - standard_errors, errors + standard_errors, color=_BLUE, alpha=0.15, lw=0
    )
    marker = "o" if len(leaves) <= 40 else ""
    axes.plot(leaves, errors, color=_BLUE, marker=marker, ms=4, label="error ± 1 SE")
    axes.axhline(
        errors[best] + standard_errors[best],
        color=MUTED_COLOUR,
        ls="--",
        lw=1,
        label="least + 1 SE",
    )
    size = choice.leaves[choice.chosen]
    label = f"chosen: {size:,} {'leaf' if size == 1 else 'leaves'}"
    axes.plot(size, errors[choice.chosen], "o", ms=11, mfc="none", mew=2, c=_ORANGE, label=label)
    if leaves.max() > 40:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
    else:
        axes.locator_params("x", integer=True, min_n_ticks=1)
    metric = {"error": "error", "brier": "Brier score", "log_loss": "log loss"}[choice.scoring]
    axes.set(xlabel="leaves", ylabel=f"held-out {metric}")
    axes.legend(frameon=False)
    return axes


def importances(tree: Tree, *, top: int = 20, ax: "Axes | None" = None) -> "Axes":
    """Plot the `top` largest of `pc.importances` as bars, omitting those that are 0.

    >>> import purecart as pc
    >>> from purecart import plot
    >>> tree = pc.grow(pc.id3(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> len(plot.importances(tree).patches)
    3
    """
    check_number("top", top, 1, integer=True)
    scores = purecart.tree.importances(tree)
    names = sorted(filter(scores.get, scores), key=scores.__getitem__, reverse=True)[:top]
    axes = _resolve_axes(ax, (6.4, 1 + 0.3 * max(len(names), 1)))
    bars = axes.barh(range(len(names)), [scores[name] for name in names], 0.7, color=_BLUE)
    axes.bar_label(bars, fmt="{:.1%}", padding=3, size="small")
    axes.set_yticks(range(len(names)), list(map(_abbreviate_name, names)), parse_math=False)
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.set(xlabel="importance", ylim=(max(len(names), 1) - 0.4, -0.6), xmargin=0.12)
    return axes


def stability(result: Stability, *, top: int = 10, ax: "Axes | None" = None) -> "Axes":
    """Plot how often the `top` columns are split on, each beside a histogram of its thresholds.

    >>> import purecart as pc
    >>> from purecart import evaluation, plot
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> len(plot.stability(evaluation.measure_stability(pc.c45(), data, 20), top=2).child_axes)
    2
    """
    check_type("result", result, Stability, "pass what `measure_stability` returns")
    check_number("top", top, 1, integer=True)
    names = result.table["column"][:top]
    axes = _resolve_axes(ax, (7.2, 1.2 + 0.65 * max(len(names), 1)))
    for label, frequencies, colour, height in (
        ("any split", result.column_frequencies, _BLUE, 0.6),
        ("root", result.root_frequencies, _ORANGE, 0.3),
    ):
        widths = [frequencies[name] for name in names]
        axes.barh(range(len(names)), widths, height, color=colour, label=label)
    axes.set_yticks(range(len(names)), list(map(_abbreviate_name, names)), parse_math=False)
    axes.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
    axes.set(xlim=(0, 2.3), ylim=(max(len(names), 1) - 0.3, -0.5))
    axes.spines["bottom"].set_bounds(0, 1)
    axes.set_xlabel(f"share of {len(result.trees):,} trees", x=0.5 / 2.3)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderaxespad=0)
    for index, name in enumerate(names):
        if cuts := list(filter(math.isfinite, result.thresholds[name])):
            column = result.trees[0].schema.column(name)
            inset = axes.inset_axes((1.15, index - 0.4, 1.1, 0.55), transform=axes.transData)
            inset.hist(np.divide(cuts, _UNITS.get(column.kind, 1.0)), 30, color=_BLUE)
            _configure_axis(inset.xaxis, column)
            inset.set(xlabel="", yticks=[])
            inset.tick_params(labelsize="x-small", length=2, pad=1)
            inset.spines[["top", "right", "left"]].set_visible(False)
    if axes.child_axes:
        axes.set_title("thresholds", x=1.7 / 2.3, size="medium")
    return axes


def _resolve_axes(ax: "Axes | None", size: tuple[float, float]) -> "Axes":
    if ax is None:
        pyplot = require_extra("matplotlib.pyplot", "plot")
        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    check_type("ax", ax, require_extra("matplotlib.axes", "plot").Axes, "or leave it out")
    return ax


def _abbreviate_name(name: object) -> str:
    text = escape_invisible(str(name))
    return text if len(text) <= 40 else text[:39] + "…"


def _build_fixed_row(
    tree: Tree, dataset: Dataset, at: Mapping[str, Any], plotted: tuple[int, int]
) -> Floats:
    """Return an encoded row in which each required column has its `at` value or a typical one."""
    if not isinstance(at, Mapping):
        raise SettingError(f"at must map columns to values, but it is {reprlib.repr(at)}.")
    fixed_row = np.full(len(tree.schema.columns), np.nan)
    for index in tree._predictions.required_columns:
        column = dataset.column(index)
        non_missing = ~np.isnan(column)
        values, weights = column[non_missing], dataset.weights[non_missing]
        if len(values) and tree.schema.columns[index].kind == "nominal":
            fixed_row[index] = np.bincount(values.astype(int), weights).argmax()
        elif len(values):
            fixed_row[index] = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
    for name, value in at.items():
        if (index := tree.schema.position(name)) in plotted:
            raise SettingError(f"at contains {name!r}, which is plotted; remove it from at.")
        fixed_row[index] = encode_value(tree.schema.columns[index], value)
    return fixed_row


def _compute_grid_edges(tree: Tree, dataset: Dataset, column_index: int) -> Floats:
    column, values = tree.schema.columns[column_index], dataset.column(column_index)
    if not len(finite := values[np.isfinite(values)]):
        raise DataError(f"Column {column.name!r} has no finite value to plot; choose another.")
    if column.kind in CATEGORICAL_KINDS:
        return np.arange(-0.5, len(column.levels), dtype=np.float64)
    margin = np.ptp(finite) / 20 or abs(finite[0]) / 20 or 0.5
    uniform_edges = np.linspace(finite.min() - margin, finite.max() + margin, _GRID_STEPS + 1)
    questions = tree._arrays.routes.questions.records
    thresholds = np.unique(
        questions["cut"][(questions["column"] == column_index) & (questions["kind"] == THRESHOLD)]
    )
    thresholds = thresholds[(uniform_edges[0] < thresholds) & (thresholds < uniform_edges[-1])]
    return np.union1d(
        uniform_edges, thresholds[:: math.ceil(len(thresholds) / _MAX_GRID_THRESHOLDS) or 1]
    )


def _predict_grid(
    tree: Tree, fixed_row: Floats, plotted: tuple[int, int], x_edges: Floats, y_edges: Floats
) -> tuple[Array, Array]:
    """Return the prediction and the terminal node at the centre of each grid cell."""
    values = np.tile(fixed_row, (len(x_edges) - 1, 1))
    values[:, plotted[0]] = x_edges[:-1] / 2 + x_edges[1:] / 2
    predictions, terminal_nodes = [], []
    for y_centre in y_edges[:-1] / 2 + y_edges[1:] / 2:
        values[:, plotted[1]] = y_centre
        terminal_nodes.append(find_terminal_nodes(tree, values))
        results = predict_outputs(tree, values, terminal_nodes[-1])
        predictions.append(
            tree._predictions.select_labels(results) if tree.classes else results[:, 0]
        )
    return np.array(predictions), np.array(terminal_nodes)


def _draw_boundaries(axes: "Axes", x_edges: Floats, y_edges: Floats, terminal_nodes: Array) -> None:
    """Draw a line between adjacent grid cells that reach different nodes."""
    grid_row, grid_column = (terminal_nodes[:, 1:] != terminal_nodes[:, :-1]).nonzero()
    axes.vlines(
        x_edges[grid_column + 1],
        y_edges[grid_row],
        y_edges[grid_row + 1],
        TEXT_COLOUR,
        lw=0.6,
        zorder=1,
        rasterized=True,
    )
    grid_row, grid_column = (terminal_nodes[1:] != terminal_nodes[:-1]).nonzero()
    axes.hlines(
        y_edges[grid_row + 1],
        x_edges[grid_column],
        x_edges[grid_column + 1],
        TEXT_COLOUR,
        lw=0.6,
        zorder=1,
        rasterized=True,
    )
    axes.set(xlim=(x_edges[0], x_edges[-1]), ylim=(y_edges[0], y_edges[-1]))


def _compute_point_coordinates(
    dataset: Dataset, sample_indices: Array, column_index: int
) -> Floats:
    """Return the coordinates of rows on one axis, with jitter for a categorical column."""
    values: Floats = dataset.column(column_index)[sample_indices]
    if dataset.schema.columns[column_index].kind not in CATEGORICAL_KINDS:
        return values
    return values + np.random.default_rng(column_index).uniform(-0.3, 0.3, len(values))


def _get_colour_options(tree: Tree, predictions: Array, targets: Array) -> dict[str, Any]:
    from matplotlib.colors import LinearSegmentedColormap, ListedColormap

    if tree.classes:
        classes = ListedColormap(list(Palette.from_tree(tree).class_colours))
        return {"cmap": classes, "vmin": -0.5, "vmax": len(tree.classes) - 0.5}
    scale, all_values = (
        LinearSegmentedColormap.from_list("", VALUE_COLOURS),
        np.append(predictions, targets),
    )
    return {"cmap": scale, "vmin": all_values.min(), "vmax": all_values.max()}


def _draw_legend(axes: "Axes", tree: Tree, points: Any) -> None:
    from matplotlib.lines import Line2D

    title = _abbreviate_name(tree._output_schema.targets[0].name)
    if not tree.classes:
        axes.figure.colorbar(points, ax=axes).set_label(title, parse_math=False)
        return
    class_colours = zip(
        Palette.from_tree(tree).class_colours, map(_abbreviate_name, tree.classes), strict=True
    )
    labels = {
        colour: "others" if colour == OTHER_COLOUR else name for colour, name in class_colours
    }
    handles = [Line2D([], [], marker="o", ls="", color=colour) for colour in labels]
    size = "x-small" if len(labels) > 12 else None
    placement: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left"}
    legend = axes.legend(
        handles, labels.values(), title=title, frameon=False, fontsize=size, **placement
    )
    for text in (*legend.get_texts(), legend.get_title()):
        text.set_parse_math(False)


def _configure_axis(axis: Any, column: Column) -> None:
    unit = " (seconds)" if column.kind == "duration" else ""
    axis.set_label_text(_abbreviate_name(column.name) + unit, parse_math=False)
    if column.kind in CATEGORICAL_KINDS:
        codes = range(0, len(column.levels), math.ceil(len(column.levels) / 30))
        names = [_abbreviate_name(column.levels[code]) for code in codes]
        is_crowded = axis.axis_name == "x" and max(map(len, names)) * len(names) > 50
        axis.set_ticks(codes, names, parse_math=False, rotation=90 * is_crowded)
    elif column.kind in ("datetime", "time"):
        dates = require_extra("matplotlib.dates", "plot")
        axis.set_major_locator(locator := dates.AutoDateLocator())
        has_dates = column.kind == "datetime"
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=has_dates))


def _format_fixed_values(tree: Tree, fixed_row: Floats, plotted: tuple[int, int]) -> str:
    """Format the fixed values of the required columns that are not plotted."""
    others = [
        (tree.schema.columns[index], fixed_row.item(index))
        for index in tree._predictions.required_columns
        if index not in plotted
    ]
    texts = [
        f"{_abbreviate_name(column.name)} = "
        + ("missing" if math.isnan(value) else format_encoded_value(column, value))
        for column, value in others[:3]
    ]
    suffix = f" and {len(others) - 3} more" if len(others) > 3 else ""
    return f"at {', '.join(texts)}{suffix}" if others else ""
