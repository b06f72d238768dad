"""Construction of a pruned tree from decisions made on its arrays."""

import numpy as np
from attrs import evolve

from purecart._gc import pause_gc
from purecart.arrays import Floats, Ints, Mask, compute_offsets, concatenate_ranges
from purecart.kernels.questions import RoutingTable
from purecart.pruning.subtree_sums import sum_ancestors
from purecart.tree._bulk_init import create_instances
from purecart.tree.arrays import TreeArrays
from purecart.tree.from_arrays import decode_summaries
from purecart.tree.nodes import Leaf, Node, Split
from purecart.tree.replace_nodes import replace_nodes
from purecart.tree.summary import SummaryArrays
from purecart.tree.tree import Tree, create_trusted_tree


def collapse_nodes(tree: Tree, mask: Mask) -> Tree:
    """Return a tree in which the nodes in `mask` are leaves. Unchanged subtrees are shared."""
    arrays = tree._arrays
    is_collapsed = mask & (arrays.branch_counts > 0)
    if not is_collapsed.any():
        return tree
    kept_indices = (sum_ancestors(arrays, is_collapsed) == is_collapsed).nonzero()[0]
    pruned_arrays = select_nodes(
        arrays,
        kept_indices,
        is_collapsed[kept_indices],
        arrays.routes.fallback_fractions[kept_indices],
        arrays.summaries.take(kept_indices),
    )
    return rebuild_tree(tree, pruned_arrays, kept_indices, np.zeros(len(kept_indices), bool))


def select_nodes(
    arrays: TreeArrays,
    kept_indices: Ints,
    is_collapsed: Mask,
    fallback_fractions: Floats,
    summaries: SummaryArrays,
) -> TreeArrays:
    """Return the arrays of the tree whose nodes, in breadth-first order, are `kept_indices`.

    The last three arguments have one element per kept node.
    """
    offsets = arrays.routes.question_offsets
    question_counts = np.where(is_collapsed, 0, np.diff(offsets)[kept_indices])
    branch_counts = np.where(is_collapsed, 0, arrays.branch_counts[kept_indices])
    routes = RoutingTable(
        compute_offsets(question_counts),
        arrays.routes.questions.take(concatenate_ranges(offsets[kept_indices], question_counts)),
        compute_offsets(branch_counts) + 1,
        fallback_fractions,
    )
    return TreeArrays(routes, summaries)


def rebuild_tree(tree: Tree, arrays: TreeArrays, kept_indices: Ints, is_recounted: Mask) -> Tree:
    """Return the tree for the `arrays` of `select_nodes`, sharing unchanged subtrees with `tree`.

    The nodes in `is_recounted` take their summaries and fallbacks from `arrays`.
    """
    if tree._build_state.is_temporary and not tree._build_state.built_nodes:
        draft = create_trusted_tree(arrays, *tree._metadata)
        draft._build_state.is_temporary = True
        return draft
    nodes = list(map(tree.nodes.__getitem__, kept_indices.tolist()))
    offsets, recounted = arrays.routes.child_offsets, is_recounted.nonzero()[0]
    collapsed = (arrays.branch_counts < tree._arrays.branch_counts[kept_indices]).nonzero()[0]
    with pause_gc():
        indices = collapsed.tolist()
        leaves = create_instances(Leaf, len(indices), summary=[nodes[i].summary for i in indices])
        replacements: dict[int, Node] = dict(zip(indices, leaves, strict=True))
        summaries = decode_summaries(arrays.summaries.take(recounted), tree._output_schema)
        for index, summary in zip(recounted.tolist(), summaries, strict=True):
            match replacements.get(index, nodes[index]):
                case Split(question, children, _, _, surrogates, gain):
                    fallback = arrays.routes.fallback_fractions[offsets[index] : offsets[index + 1]]
                    replacements[index] = Split(
                        question, children, summary, fallback.tolist(), surrogates, gain
                    )
                case _:
                    replacements[index] = Leaf(summary)
    nodes = replace_nodes(nodes, offsets, replacements)
    return evolve(tree, root=nodes[0])._set_cached_arrays(tuple(nodes), arrays)
