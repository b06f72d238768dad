"""A tree in Graphviz's DOT language."""

import re
from itertools import chain

from purecart.data.schema import Level
from purecart.export.formatting import format_branches, format_subject
from purecart.export.node_labels import NodeFormatter
from purecart.export.notation import NumberFormats
from purecart.export.palette import Palette, tint_colour
from purecart.export.truncation import count_leaves_below, resolve_max_depth, select_expanded_nodes
from purecart.tree.nodes import Split
from purecart.tree.tree import Tree

# Graphviz reads escapes and XML entities inside a label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
# Graphviz rejects a quoted string of over 16 kB, but joins strings with "+".
_MAX_STRING_LENGTH = 2000
_WRAPPED_LINE = re.compile(r"(.{1,48}|[^ ]+)(?: |$)")


def to_dot(
    tree: Tree,
    *,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    digits: int | None = 4,
    missing_routes: bool | None = None,
    probability_of: Level | None = None,
    node_numbers: bool = False,
    number_format: NumberFormats | None = None,
) -> str:
    """Return a tree as Graphviz source, with the same labels as `to_text`.

    Each node is named by its index in `tree.nodes`.

    Args:
        tree: The tree.
        max_depth: Collapse each subtree below this depth into one node.
        max_leaves: Collapse the lightest subtrees, until at most this many terminal nodes remain.
        digits: The significant digits of weights, fractions and predicted values; None for all.
        missing_routes: Whether to show where missing values go, as in `to_text`.
        probability_of: A class whose probability to show at every node.
        node_numbers: Whether to show each node's index in `tree.nodes`.
        number_format: The format of thresholds and predictions, as in `to_text`.

    >>> import purecart as pc
    >>> print(pc.to_dot(pc.fit(pc.c45(), pc.dataset(pc.datasets.weather(), target="play"))))
    digraph tree {
    ...
      0 -> 1 [label="outlook = overcast", ...];
    ...
    """
    formatter = NodeFormatter(
        tree, digits, missing_routes, probability_of, node_numbers, number_format
    )
    expanded = select_expanded_nodes(tree, resolve_max_depth(tree, max_depth), max_leaves)
    visible_nodes = sorted(chain([0], *expanded.values()))
    title = _quote_label(formatter.target_label, formatter.loss_label)
    palette = Palette.from_tree(tree, visible_nodes)
    lines = [
        "digraph tree {",
        f'  graph [label={title}, labelloc=t, ordering=out, fontname="Helvetica"];',
        '  node [shape=box, style="rounded,filled", color="#9aa3ae", fillcolor=white, '
        'fontname="Helvetica", fontsize=11];',
        '  edge [arrowhead=none, fontname="Helvetica", fontsize=10];',
    ]
    for node_index in visible_nodes:
        node = tree.nodes[node_index]
        counts, colour = f"[{formatter.format_details(node_index)}]", palette.get_colour(node_index)
        if not isinstance(node, Split):
            label = _quote_label(formatter.format_leaf_output(node_index), counts)
            style = f', color="{colour}", fillcolor="{tint_colour(colour, 0.25)}"'
        elif node_index not in expanded:
            label = _quote_label(f"… {count_leaves_below(tree, node_index)} leaves", counts)
            style = ', style="rounded,filled,dashed"'
        else:
            surrogates = (
                formatter.format_surrogates(node) if formatter.shows_routes(node.question) else []
            )
            notes = ["if missing:", *surrogates, "(yes: first branch)"] if surrogates else []
            label, style = (
                _quote_label(format_subject(node.question, formatter.notation), counts, *notes),
                "",
            )
        lines.append(f"  {node_index} [label={label}{style}];")
        if isinstance(node, Split) and node_index in expanded:
            lines += _render_edges(formatter, palette, node_index, node)
    return "\n".join([*lines, "}\n"])


def _render_edges(
    formatter: NodeFormatter, palette: Palette, node_index: int, split: Split
) -> list[str]:
    """Return a statement for each branch of `split`, with a width proportional to its weight."""
    tree = formatter.tree
    weights, lines = tree._arrays.summaries.weight, []
    fallbacks = map(str.lstrip, formatter.format_fallbacks(split))
    labels = map(
        _quote_label,
        format_branches(tree.schema, split.question, formatter.notation),
        fallbacks,
        strict=True,
    )
    for child, label in enumerate(labels, tree._arrays.routes.child_offsets.item(node_index)):
        width = 1 + 7 * min(weights.item(child) / weights.item(0), 1)
        colour = tint_colour(palette.get_colour(child), 0.5)
        lines.append(
            f'  {node_index} -> {child} [label={label}, penwidth={width:.2f}, color="{colour}"];'
        )
    return lines


def _quote_label(*texts: str) -> str:
    """Return `texts` as the lines of a quoted label. Long lines are wrapped at spaces."""
    text = "\n".join(
        line
        for each in filter(None, texts)
        for line in ([each] if len(each) <= 48 else _WRAPPED_LINE.findall(each))
    )
    chunks = (
        text[start : start + _MAX_STRING_LENGTH]
        for start in range(0, len(text), _MAX_STRING_LENGTH)
    )
    return " + ".join(f'"{chunk.translate(_ESCAPES)}"' for chunk in chunks)
