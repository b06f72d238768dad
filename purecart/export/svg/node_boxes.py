"""The boxes of an SVG: one for each node and one for each branch label."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from attrs import frozen

from purecart.export.formatting import format_float, format_level, format_subject, format_threshold
from purecart.export.node_labels import NodeFormatter, format_significant
from purecart.export.palette import Palette, tint_colour
from purecart.export.svg.text_metrics import (
    MUTED_COLOUR,
    TEXT_COLOUR,
    Font,
    Line,
    escape_invisible,
    render_rectangle,
    render_tooltip,
    wrap_text,
)
from purecart.export.truncation import count_leaves_below
from purecart.tree.nodes import Split
from purecart.tree.questions import Groups, IsMissing, Linear, Question

#: Whether a box is on a highlighted path, off it, or in an SVG without one.
type Emphasis = Literal["highlighted", "faded", "plain"]

#: The light grey of empty bars, label borders and faded edges.
NEUTRAL_COLOUR = "#e4e8ed"

_TITLE_FONT, _CONDITION_FONT, _DETAIL_FONT, _SMALL_FONT = (
    Font(13, bold=True),
    Font(12),
    Font(10.5, MUTED_COLOUR),
    Font(9.5, MUTED_COLOUR),
)
# Fits the longest float and its operator, so that a threshold is never wrapped.
_MAX_TEXT_WIDTH = 210
_BAR_HEIGHT = 7


@frozen
class Box:
    """Lines of text in a rounded box, optionally separated by a bar.

    Attributes:
        above: The lines above the bar.
        bar: The colour of each segment of the bar, with its fraction of the length.
        below: The lines below it.
        tooltip_text: The full text, which the lines may abbreviate.
        fill: The colour of the box.
        stroke: The colour of its border.
        is_collapsed: Whether it represents a collapsed subtree, drawn as a stack of boxes.
    """

    above: tuple[Line, ...]
    bar: list[tuple[str, float]]
    below: tuple[Line, ...]
    tooltip_text: str
    fill: str = "#ffffff"
    stroke: str = "#c5ccd6"
    is_collapsed: bool = False

    @cached_property
    def size(self) -> tuple[float, float]:
        """The width and the height."""
        lines = self.above + self.below
        width, height = max(line.width for line in lines), sum(line.font.height for line in lines)
        if self.bar:
            return round(max(width + 14, 80)), height + _BAR_HEIGHT + 19
        return round(width + 10), height + 6

    def render(self, x: float, y: float, emphasis: Emphasis) -> str:
        """Return the elements of the box, given its top left corner."""
        width, height = self.size
        is_highlighted, top = emphasis == "highlighted" and self.bar, y
        border = (
            f'stroke="{TEXT_COLOUR}" stroke-width="1.8"'
            if is_highlighted
            else f'stroke="{self.stroke}"'
        )
        style = f'rx="{7 if self.bar else 9}" fill="{self.fill}" {border}'
        offsets = (6, 3, 0) if self.is_collapsed else (0,)
        parts = [
            render_tooltip(self.tooltip_text),
            *(render_rectangle(x + offset, y + offset, width, height, style) for offset in offsets),
        ]
        y += 6 if self.bar else 2.5
        for line in self.above:
            parts.append(line.render(x + width / 2, y))
            y += line.font.height
        if self.bar:
            start = x + 9
            for colour, fraction in self.bar:
                length = fraction * (width - 18)
                parts.append(
                    render_rectangle(start, y + 4, length, _BAR_HEIGHT, f'fill="{colour}"')
                )
                start += length
            y += _BAR_HEIGHT + 7
        for line in self.below:
            parts.append(line.render(x + width / 2, y))
            y += line.font.height
        if emphasis == "faded":
            # An overlay, since a transparent box would show the edge beneath its text.
            overlay = 'rx="7" fill="#ffffff" fill-opacity="0.35"'
            parts.append(
                render_rectangle(
                    x - 1, top - 1, width + offsets[0] + 2, height + offsets[0] + 2, overlay
                )
            )
        return "".join(parts)


def build_node_box(
    formatter: NodeFormatter, palette: Palette, node_index: int, is_collapsed: bool
) -> Box:
    """Return the box of a node: its question or prediction, its bar and its weight."""
    tree = formatter.tree
    node, colour, bar = (
        tree.nodes[node_index],
        palette.get_colour(node_index),
        _compute_bar_segments(palette, node_index),
    )
    details = f"n = {format_significant(node.summary.weight, formatter.digits)}"
    tooltip_text = f"node {node_index} [{formatter.format_counts(node_index)}]"
    number = (Line(f"#{node_index}", _DETAIL_FONT),) if formatter.node_numbers else ()
    probability_lines = wrap_text(
        formatter.format_probability(node_index), _DETAIL_FONT, _MAX_TEXT_WIDTH, 2
    )
    if isinstance(node, Split) and not is_collapsed:
        details = (
            details if tree.classes else f"{formatter.format_prediction(node_index)} ({details})"
        )
        below = probability_lines + wrap_text(details, _DETAIL_FONT, _MAX_TEXT_WIDTH, 2)
        tooltip_text = f"{format_subject(node.question, formatter.notation)}\n{tooltip_text}"
        if node.surrogates and formatter.shows_routes(node.question):
            below += _wrap_surrogate_summary(formatter, node)
            tooltip_text += (
                f"\nif missing: {' '.join(formatter.format_surrogates(node))} (yes: first branch)"
            )
        return Box(
            number
            + wrap_text(_format_title(formatter, node.question), _TITLE_FONT, _MAX_TEXT_WIDTH, 3),
            bar,
            below,
            tooltip_text,
        )
    title = formatter.format_prediction(node_index)
    if tree.classes:
        title = escape_invisible(str(formatter.get_prediction(node_index)))
        probability = tree._predictions.outputs.item(
            node_index, tree._predictions.labels.item(node_index)
        )
        if not probability_lines:
            details = f"{_format_percentage(probability)} ({details})"
    below = probability_lines + wrap_text(details, _DETAIL_FONT, _MAX_TEXT_WIDTH, 2)
    if is_collapsed:
        below += (Line(f"{count_leaves_below(tree, node_index):,} leaves folded", _DETAIL_FONT),)
    elif model := formatter.format_model(node_index):
        title = f"about {title}"
        below += wrap_text(model, _DETAIL_FONT, _MAX_TEXT_WIDTH, 4)
    tooltip_text = f"{formatter.format_leaf_output(node_index)}\n{tooltip_text}"
    above = number + wrap_text(title, _TITLE_FONT, _MAX_TEXT_WIDTH, 3)
    return Box(above, bar, below, tooltip_text, tint_colour(colour, 0.14), colour, is_collapsed)


def build_branch_boxes(formatter: NodeFormatter, split: Split) -> Iterator[Box]:
    """Yield the label of each branch: its condition and its fallback fraction."""
    fallbacks = formatter.format_fallbacks(split, 3)
    texts = (
        _format_conditions(formatter, split.question),
        fallbacks,
        formatter.format_branch_labels(split),
    )
    for condition, fallback, tooltip_text in zip(*texts, strict=True):
        below = wrap_text(fallback.lstrip(), _SMALL_FONT, _MAX_TEXT_WIDTH, 2)
        yield Box(
            wrap_text(condition, _CONDITION_FONT, _MAX_TEXT_WIDTH, 5),
            [],
            below,
            tooltip_text,
            stroke=NEUTRAL_COLOUR,
        )


def _format_conditions(formatter: NodeFormatter, question: Question) -> list[str]:
    if isinstance(question, IsMissing):
        return ["is known", "is missing"]
    if isinstance(question, Linear):
        threshold_text = (formatter.notation.default_formatter or format_float)(question.cut)
        return [f"≤ {threshold_text}", f"> {threshold_text}"]
    column = formatter.tree.schema.column(question.column)
    if isinstance(question, Groups):
        return [
            escape_invisible(str(group[0]))
            if len(group) == 1
            else ", ".join(format_level(column, level) for level in group)
            for group in question.groups
        ]
    *operators, threshold_text = format_threshold(column, question.cut, formatter.notation)
    return [
        f"{operator.replace('<=', '≤').replace('>=', '≥')} {threshold_text}"
        for operator in operators
    ]


def _format_title(formatter: NodeFormatter, question: Question) -> str:
    return (
        format_subject(question, formatter.notation)
        if isinstance(question, Linear)
        else escape_invisible(question.column)
    )


def _wrap_surrogate_summary(formatter: NodeFormatter, split: Split) -> tuple[Line, ...]:
    best, *rest = split.surrogates
    suffix = f" +{len(rest)}" if rest else ""
    return wrap_text(
        f"if missing: {_format_title(formatter, best.question)}{suffix}",
        _SMALL_FONT,
        _MAX_TEXT_WIDTH,
        2,
    )


def _compute_bar_segments(palette: Palette, node: int) -> list[tuple[str, float]]:
    if palette.class_colours:
        return palette.get_colour_fractions(node)
    length = 0.04 + 0.96 * palette.normalise_value(node)
    return [(palette.get_colour(node), length), (NEUTRAL_COLOUR, 1 - length)]


def _format_percentage(fraction: float) -> str:
    """Format a probability, reserving 0% and 100% for exactly 0 and 1."""
    if 0 < fraction < 0.01 or 0.99 < fraction < 1:
        return "<1%" if fraction < 0.5 else ">99%"
    return f"{fraction:.0%}"
