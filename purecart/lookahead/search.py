"""The lookahead search: from the root down, add options to the nodes of the best trees.

The graph starts as the greedy tree and never loses a subtree, so its best tree never gets worse.
"""

from operator import ne

import numpy as np

from purecart.lookahead.candidates import list_candidates
from purecart.lookahead.graph import SubtreeGraph
from purecart.lookahead.open_nodes import (
    OpenNodes,
    compute_depth_limits,
    find_next_level,
    keep_improvable,
    list_question_keys,
    select_options,
)
from purecart.lookahead.refit import refit_roots
from purecart.lookahead.rollouts import RolloutGrower, Templates
from purecart.lookahead.samples import take_nodes

#: One in this many of a node's candidates is refitted. At the root, as many are searched further.
CANDIDATES_PER_FINALIST = 4


def search_tree(
    graph: SubtreeGraph, grower: RolloutGrower, root_depth: int, candidate_count: int
) -> SubtreeGraph:
    """Return `graph`, which holds the greedy tree, with the options that lookahead finds."""
    paths = [grower.store.data._path_link] if grower.has_user_steps else []
    root = OpenNodes(
        np.zeros(1, np.int64), np.array([graph.max_size]), grower.store.samples, root_depth, paths
    )
    finalist_count = max(candidate_count // CANDIDATES_PER_FINALIST, 1)
    open_nodes = keep_improvable(graph, root)
    while open_nodes is not None:
        graph = _add_rollouts(graph, grower, open_nodes, candidate_count)
        graph = _add_refits(graph, grower, open_nodes, finalist_count)
        beam_width = finalist_count if open_nodes.depth == root_depth else 1
        open_nodes = find_next_level(graph, grower, open_nodes, beam_width)
    # The subtrees have changed since the splits above them were refitted.
    open_nodes = keep_improvable(graph, root)
    while open_nodes is not None:
        # Without loss, a refit changes nothing, but a split that corrects one above may replace it.
        if graph.get_best_risks(root.owners, root.sizes)[0, 0] == 0:
            graph = _add_rollouts(graph, grower, open_nodes, candidate_count)
        graph = _add_refits(graph, grower, open_nodes, 1)
        open_nodes = find_next_level(graph, grower, open_nodes, 1)
    return graph


def _add_rollouts(
    graph: SubtreeGraph, grower: RolloutGrower, open_nodes: OpenNodes, candidate_count: int
) -> SubtreeGraph:
    """Add an option for each candidate of each node, with greedy subtrees."""
    subtrees = graph.extract_best_subtrees(open_nodes.owners, open_nodes.sizes)
    depth_limits = compute_depth_limits(graph, subtrees, open_nodes.depth)
    candidates = list_candidates(graph, grower, open_nodes, subtrees, candidate_count)
    for batch in grower.iter_batches(open_nodes.samples, candidates.nodes):
        nodes = candidates.nodes[batch]
        forest = grower.grow_greedy_rollouts(
            open_nodes.take_roots(nodes),
            candidates.questions.take(batch),
            None if depth_limits is None else depth_limits[nodes],
        )
        graph = graph.add_options(forest, open_nodes.owners[nodes])
    return graph


def _add_refits(
    graph: SubtreeGraph, grower: RolloutGrower, open_nodes: OpenNodes, option_count: int
) -> SubtreeGraph:
    """Add a copy of each node's best two-way options, with the question that suits its subtrees."""
    search = grower.plain_search
    if search is None or grower.minimises_errors(open_nodes.depth):
        return graph
    all_options, all_nodes = select_options(graph, open_nodes, option_count)
    two_way = (graph.links.branch_counts[all_options] == 2).nonzero()[0]
    for batch in grower.iter_batches(open_nodes.samples, all_nodes[two_way]):
        options, nodes = all_options[two_way[batch]], all_nodes[two_way[batch]]
        forest = graph.extract_subtrees(
            options, open_nodes.owners[nodes], open_nodes.sizes[nodes]
        ).arrays
        samples = take_nodes(open_nodes.samples, nodes)
        roots, questions, is_flipped = refit_roots(grower, search, graph.objective, forest, samples)
        old_keys = list_question_keys(graph.get_primary_questions(options[roots]))
        changed = np.flatnonzero(
            list(map(ne, list_question_keys(questions), old_keys, strict=True))
        )
        if len(changed):
            roots = roots[changed]
            templates = Templates(forest, roots, is_flipped[changed])
            refitted = grower.grow_from_templates(
                open_nodes.take_roots(nodes[roots]), questions.take(changed), templates
            )
            graph = graph.add_options(refitted, open_nodes.owners[nodes[roots]])
    return graph
