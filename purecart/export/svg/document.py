"""A tree as a self-contained SVG document, which needs no Graphviz, font files or network."""

import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from purecart._gc import pause_gc
from purecart.data.schema import Level
from purecart.errors import check_choice
from purecart.export.explanation import explain
from purecart.export.node_labels import NodeFormatter
from purecart.export.notation import NumberFormats
from purecart.export.palette import Palette, tint_colour
from purecart.export.svg.edges import Edge
from purecart.export.svg.layout import compute_centres
from purecart.export.svg.legend import render_legend
from purecart.export.svg.node_boxes import (
    NEUTRAL_COLOUR,
    Box,
    Emphasis,
    build_branch_boxes,
    build_node_box,
)
from purecart.export.svg.text_metrics import render_rectangle
from purecart.export.truncation import resolve_max_depth, select_expanded_nodes
from purecart.tree.nodes import Split
from purecart.tree.tree import Tree

MARGIN = 22
#: A vertical layout wider than this many pixels is replaced by a horizontal one.
PAGE_WIDTH = 1200
PREVIEW_LEAVES = 16

_SIBLING_GAP, _LABEL_GAP, _MAX_EDGE_WIDTH = 14, 10, 36
_FONTS = "'Helvetica Neue', Helvetica, Arial, 'Liberation Sans', sans-serif"


class Svg(str):
    """SVG source, which a notebook displays as an image."""

    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)


class _Band(NamedTuple):
    """The coordinates on the depth axis that the nodes of one depth have in common."""

    label_start: float
    box_start: float
    box_end: float


class _Layout(NamedTuple):
    """Node coordinates. The depth axis runs from root to leaves, the breadth axis over siblings.

    Attributes:
        is_vertical: Whether the depth axis points down, rather than right.
        centres: The centre of each node on the breadth axis.
        bands: For each node, the extent of its depth on the depth axis.
        size: The width and the height of the tree.
    """

    is_vertical: bool
    centres: dict[int, float]
    bands: dict[int, _Band]
    size: tuple[float, float]

    def swap_if_horizontal(self, first: float, second: float) -> tuple[float, float]:
        """Convert (breadth, depth) coordinates to (x, y), or the reverse."""
        return (first, second) if self.is_vertical else (second, first)


@pause_gc()
def to_svg(
    tree: Tree,
    *,
    row: Any = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    direction: Literal["down", "right"] | None = None,
    digits: int | None = 4,
    missing_routes: bool | None = None,
    probability_of: Level | None = None,
    node_numbers: bool = False,
    number_format: NumberFormats | None = None,
) -> Svg:
    """Return a tree as SVG: a string that a notebook displays as an image.

    A node has a bar of its class probabilities, or of its value, and a branch is as thick as its
    weight. Long names and lists of levels are shortened, and only the best surrogate is named;
    tooltips have them in full.

    Args:
        tree: The tree.
        row: A row whose path to highlight.
        max_depth: Collapse the subtrees below this depth.
        max_leaves: Collapse the lightest subtrees, until at most this many terminal boxes remain.
        direction: The orientation of the tree. By default "down", unless that is too wide for a
            page and "right" is narrower.
        digits: The significant digits of weights, fractions and predicted values; None for all.
        missing_routes: Whether to show where missing values go, as in `to_text`. By default they
            are also shown if `row` takes one.
        probability_of: A class whose probability to show at every node.
        node_numbers: Whether to show each node's index in `tree.nodes`.
        number_format: The format of thresholds and predictions, as in `to_text`.

    >>> import purecart as pc
    >>> pc.to_svg(pc.fit(pc.c45(), pc.dataset(pc.datasets.weather(), target="play")))
    '<svg xmlns="http://www.w3.org/2000/svg" ...</svg>\\n'
    """
    explanation = (
        None if row is None else explain(tree, row, digits=digits, number_format=number_format)
    )
    if (
        missing_routes is None
        and explanation
        and any(s.by != "question" for s in explanation.steps)
    ):
        missing_routes = True
    formatter = NodeFormatter(
        tree, digits, missing_routes, probability_of, node_numbers, number_format
    )
    if direction is not None:
        check_choice("direction", direction, ("down", "right"))
    children = select_expanded_nodes(tree, resolve_max_depth(tree, max_depth), max_leaves)
    branch_boxes: dict[int, Box] = {}
    for node_index, child_indices in children.items():
        split = tree.nodes[node_index]
        assert isinstance(split, Split)
        branch_boxes.update(zip(child_indices, build_branch_boxes(formatter, split), strict=True))
    visible_nodes = sorted([0, *branch_boxes])
    palette = Palette.from_tree(tree, visible_nodes)
    node_boxes = {
        node: build_node_box(
            formatter, palette, node, node not in children and bool(tree.nodes[node].children)
        )
        for node in visible_nodes
    }
    layout = _compute_layout(children, node_boxes, branch_boxes, direction != "right")
    if direction is None and layout.size[0] > PAGE_WIDTH:
        layout = min(
            layout,
            _compute_layout(children, node_boxes, branch_boxes, False),
            key=lambda each: each.size[0],
        )
    notes, path = [formatter.loss_label], None
    if explanation is not None:
        notes.append("For the highlighted row, " + explanation.text.partition("\n")[0])
        path = {0, *(step.child for step in explanation.steps)}
    legend = render_legend(formatter, palette, notes, min(max(layout.size[0], 440), PAGE_WIDTH))
    body = [
        *_render_edges(layout, palette, children, node_boxes, path),
        *_render_boxes(layout, node_boxes, branch_boxes, path),
    ]
    return Svg(_render_document(*legend, body, *layout.size))


def render_preview(tree: Tree) -> str:
    """Return an SVG that is small for any tree, but shows up to 100 branches of the root."""
    return str(to_svg(tree, max_leaves=max(PREVIEW_LEAVES, min(len(tree.root.children), 100))))


def _compute_layout(
    children: dict[int, range],
    node_boxes: dict[int, Box],
    branch_boxes: dict[int, Box],
    is_vertical: bool,
) -> _Layout:
    breadth_axis, depth_axis = (0, 1) if is_vertical else (1, 0)
    breadths = {
        node: max(
            box.size[breadth_axis] + 6 * box.is_collapsed,
            branch_boxes[node].size[breadth_axis] if node else 0,
        )
        for node, box in node_boxes.items()
    }
    centres = compute_centres(children, breadths, _SIBLING_GAP)
    low = min(centres[node] - breadths[node] / 2 for node in node_boxes)
    high = max(centres[node] + breadths[node] / 2 for node in node_boxes)
    bands, depth_nodes, start, end = {}, [0], 0.0, 0.0
    while depth_nodes:
        top = start + max(
            branch_boxes[node].size[depth_axis] + _LABEL_GAP if node else 0 for node in depth_nodes
        )
        end = top + max(
            node_boxes[node].size[depth_axis] + 6 * node_boxes[node].is_collapsed
            for node in depth_nodes
        )
        bands.update(dict.fromkeys(depth_nodes, _Band(start, top, end)))
        pairs = [(node, child) for node in depth_nodes for child in children.get(node, ())]
        # Edges with a larger sideways shift get a longer curve.
        max_shift = max((abs(centres[node] - centres[child]) for node, child in pairs), default=0)
        depth_nodes, start = (
            [child for _, child in pairs],
            end + round(min(36 + max_shift / 8, 130)),
        )
    size = (high - low, end) if is_vertical else (end, high - low)
    return _Layout(
        is_vertical, {node: centre - low for node, centre in centres.items()}, bands, size
    )


def _render_edges(
    layout: _Layout,
    palette: Palette,
    children: dict[int, range],
    node_boxes: dict[int, Box],
    path: set[int] | None,
) -> Iterator[str]:
    """Yield the edges. Siblings leave their parent side by side, and curve between the bands."""
    weights = palette.tree._arrays.summaries.weight
    for node, child_indices in children.items():
        breadth, length = layout.swap_if_horizontal(*node_boxes[node].size)
        widths = [
            max(_MAX_EDGE_WIDTH * min(weights.item(node) / weights.item(0), 1), 1.5)
            for node in child_indices
        ]
        scale = min(1, (breadth - 16) / sum(widths))
        cursor = layout.centres[node] - scale * sum(widths) / 2
        _, top, end = layout.bands[node]
        for child, width in zip(child_indices, widths, strict=True):
            source, target, cursor = (
                cursor + scale * width / 2,
                layout.centres[child],
                cursor + scale * width,
            )
            start, stop, _ = layout.bands[child]
            edge_shape = Edge(
                (source, target), (top + length, end, start, stop), width, layout.is_vertical
            )
            strength = 0.55 if path is None else 0.85
            stripes = [
                (tint_colour(colour, strength), fraction)
                for colour, fraction in palette.get_colour_fractions(child)
            ]
            yield "".join(
                edge_shape.render_stripes(
                    stripes if path is None or child in path else [(NEUTRAL_COLOUR, 1)]
                )
            )


def _render_boxes(
    layout: _Layout, node_boxes: dict[int, Box], branch_boxes: dict[int, Box], path: set[int] | None
) -> Iterator[str]:
    for node, box in node_boxes.items():
        start, top, _ = layout.bands[node]
        emphasis: Emphasis = "plain" if path is None else "highlighted" if node in path else "faded"
        boxes = [("node", box, top)]
        if node:
            length = layout.swap_if_horizontal(*branch_boxes[node].size)[1]
            boxes.append(("branch", branch_boxes[node], (start + top - _LABEL_GAP - length) / 2))
        for role, each, depth_coordinate in boxes:
            corner = layout.swap_if_horizontal(
                layout.centres[node] - layout.swap_if_horizontal(*each.size)[0] / 2,
                depth_coordinate,
            )
            yield f'<g data-{role}="{node}">{each.render(*corner, emphasis)}</g>'


def _render_document(
    legend: str, legend_width: float, legend_height: float, body: list[str], *size: float
) -> str:
    """Place the legend above the tree, on a white background so that dark themes can show it."""
    top = MARGIN + legend_height + 12
    width = math.ceil(max(legend_width, size[0]) + 2 * MARGIN)
    height = math.ceil(top + size[1] + MARGIN)
    background = render_rectangle(
        0.5, 0.5, width - 1, height - 1, f'rx="10" fill="#ffffff" stroke="{NEUTRAL_COLOUR}"'
    )
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{_FONTS}" role="img" '
        f'aria-label="A decision tree">\n{background}\n'
        f'<g transform="translate({MARGIN} {MARGIN})">{legend}</g>\n'
        f'<g transform="translate({(width - size[0]) / 2:.1f} {top})">'
    )
    return "\n".join([opening, *body, "</g>", "</svg>\n"])
