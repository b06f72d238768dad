"""A tree as indented text."""

from collections.abc import Container, Iterator

from purecart.data.schema import Level
from purecart.export.abbreviation import MAX_SHOWN_LEAVES, SHOWN_LEAF_COUNT, abbreviate_lines
from purecart.export.node_labels import NodeFormatter
from purecart.export.notation import NumberFormats
from purecart.export.truncation import count_leaves_below, resolve_max_depth, select_expanded_nodes
from purecart.tree.nodes import Split
from purecart.tree.tree import Tree

# Deeper subtrees are printed after the tree, as C4.5 does, which bounds a line's indent.
MAX_INDENT = 24


def to_text(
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
    """Return a tree as text, with one line per node. `print(tree)` abbreviates this if it is large.

    Only `number_format` rounds thresholds and coefficients. "or missing" marks the branch that
    takes missing values and unlisted levels. A split's surrogates are listed above its branches.

    Args:
        tree: The tree.
        max_depth: Collapse each subtree below this depth into one line.
        max_leaves: Collapse the lightest subtrees, until at most this many terminal lines remain.
        digits: The significant digits of weights, fractions and predicted values; None for all.
        missing_routes: Whether to show where missing values go. By default, yes, except for the
            columns that the tree's counts and gains show to have had none in training.
        probability_of: A class whose probability to show at every node.
        node_numbers: Whether to show each node's index in `tree.nodes`.
        number_format: The format of thresholds, coefficients, predicted values and the probability
            of `probability_of`: a format specification such as ".2f", a template such as
            "${:,.0f}", a function, or a dict of those by the name of a column or target.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.id3(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> print(pc.to_text(tree, node_numbers=True, probability_of="yes", number_format=".0%"))
    play [#0; no 5, yes 9; P(yes) = 64%]
    ├─ outlook = overcast → yes [#1; yes 4; P(yes) = 100%]
    ...
    """
    formatter = NodeFormatter(
        tree, digits, missing_routes, probability_of, node_numbers, number_format
    )
    depth_limit = resolve_max_depth(tree, max_depth)
    expanded = select_expanded_nodes(tree, depth_limit, max_leaves)
    lines: list[str] = []
    subtree_roots = [0]
    for subtree_number, root_index in enumerate(subtree_roots):
        title = f"\nsubtree {subtree_number}" if subtree_number else formatter.target_label
        lines += _iter_subtree_lines(formatter, root_index, title, expanded, subtree_roots)
    return "\n".join([*lines, formatter.loss_label] if tree.loss else lines)


def format_preview(tree: Tree) -> str:
    """Return `to_text`, abbreviated and followed by a hint if the tree or a level set is large."""
    is_large = tree.n_leaves > MAX_SHOWN_LEAVES
    max_leaves = SHOWN_LEAF_COUNT + len(tree.root.children) if is_large else None
    lines = to_text(tree, max_leaves=max_leaves).split("\n")
    if len(tree.root.children) > MAX_SHOWN_LEAVES:
        lines = [*lines[:SHOWN_LEAF_COUNT], "…"]
    hint = f"(Abbreviated. purecart.to_text(tree) shows all {tree.n_leaves:,} leaves in full.)"
    return abbreviate_lines(lines, hint, is_partial=is_large)


def _iter_subtree_lines(
    formatter: NodeFormatter,
    root_index: int,
    title: str,
    expanded: Container[int],
    subtree_roots: list[int],
) -> Iterator[str]:
    """Yield the lines of one subtree, appending the subtrees that it defers to `subtree_roots`."""
    tree = formatter.tree
    nodes, child_offsets = tree.nodes, tree._arrays.routes.child_offsets
    stack = [(root_index, 0, title, "")]
    while stack:
        node_index, depth, prefix, indent = stack.pop()
        node, counts = nodes[node_index], formatter.format_details(node_index)
        if not isinstance(node, Split):
            yield f"{prefix} → {formatter.format_leaf_output(node_index)} [{counts}]"
        elif node_index not in expanded:
            yield f"{prefix} … {count_leaves_below(tree, node_index)} leaves [{counts}]"
        elif depth == MAX_INDENT:
            yield f"{prefix} … subtree {len(subtree_roots)} [{counts}]"
            subtree_roots.append(node_index)
        else:
            yield f"{prefix} [{counts}]"
            if node.surrogates and formatter.shows_routes(node.question):
                surrogates = " ".join(formatter.format_surrogates(node))
                yield f"{indent}│  if missing: {surrogates} (yes: first branch)"
            *other_labels, last_label = formatter.format_branch_labels(node)
            child, child_indent = child_offsets.item(node_index + 1) - 1, indent + "│  "
            stack.append((child, depth + 1, f"{indent}└─ {last_label}", indent + "   "))
            for label in reversed(other_labels):
                child -= 1
                stack.append((child, depth + 1, f"{indent}├─ {label}", child_indent))
