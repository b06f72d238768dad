"""The pruners that need only a tree's counts, against their definitions and the textbooks."""

import math

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, entropy

import purecart as pc
from purecart.criteria.chi_square import compute_chi_square, compute_p_values
from purecart.criteria.mdl import count_leaf_bits, count_split_bits
from purecart.testing import trees
from purecart.tree.to_arrays import encode_questions
from purecart.tree.traversal import replace_at
from tests.pruning.oracles import compute_risk, iter_prunings, list_leaves

SCHEMA = pc.dataset({"x": [0, 1], "y": ["a", "b"]}, "y").schema


@st.composite
def counted_trees(draw):
    """Draw a tree without priors or loss, with enough weight for some splits to be worth it."""
    tree, scale = draw(trees(task="classification", plain=True)), draw(st.sampled_from([1, 4, 15]))

    def scale_counts(node):
        return evolve(node, summary=pc.Counts(scale * np.array(node.summary.counts)))

    return evolve(tree, root=pc.rewrite(scale_counts, tree.root))


def make_split(*children, column="x"):
    nodes = [c if isinstance(c, pc.Split) else pc.Leaf(pc.Counts(c)) for c in children]
    counts = np.sum([node.summary.counts for node in nodes], 0)
    return pc.Split(pc.Threshold(column, 0), nodes, pc.Counts(counts))


def count_errors(node):
    return sum(leaf.summary.weight - max(leaf.summary.counts) for leaf in list_leaves(node))


def prune_top_down(should_collapse, node):
    if not node.children or should_collapse(node):
        return pc.Leaf(node.summary)
    return node.with_children(prune_top_down(should_collapse, child) for child in node.children)


def prune_bottom_up(should_collapse, root):
    """Collapse, from the leaves up, the splits over leaves alone that satisfy `should_collapse`."""

    def prune_node(node):
        has_only_leaves = node.children and not any(child.children for child in node.children)
        return pc.Leaf(node.summary) if has_only_leaves and should_collapse(node) else node

    return pc.rewrite(prune_node, root)


@given(tree=counted_trees())
def test_pessimistic_matches_top_down_definition(tree):
    def should_collapse(node):
        n, corrected_errors = node.summary.weight, count_errors(node) + len(list_leaves(node)) / 2
        standard_error = (
            math.sqrt(corrected_errors * (n - corrected_errors) / n) if n > corrected_errors else 0
        )
        return count_errors(pc.Leaf(node.summary)) + 0.5 <= corrected_errors + standard_error

    assert pc.prune_pessimistic(tree).root == prune_top_down(should_collapse, tree.root)


@given(tree=trees(task="classification", plain=True))
def test_collapse_equals_cost_complexity_at_zero_alpha(tree):
    pruned = pc.prune_collapse(tree)
    assert pruned == pc.prune_cost_complexity(tree, alpha=0)
    assert compute_risk(tree, pruned.root) == pytest.approx(compute_risk(tree, tree.root))


@given(tree=counted_trees())
def test_chi_square_matches_scipy(tree):
    def is_independent(node):
        table = np.array([child.summary.counts for child in node.children])
        table = table[table.any(1)][:, table.any(0)]
        return not table.size or chi2_contingency(table, correction=False).pvalue >= 0.05

    assert pc.prune_chi_square(tree).root == prune_bottom_up(is_independent, tree.root)


@given(tree=counted_trees())
def test_mdl_minimises_description_length(tree):
    def count_bits(node):
        if not node.children:
            return count_leaf_bits(np.array(node.summary.counts))
        records = encode_questions([node.question], tree.schema).records
        [question_bits] = count_split_bits(records, np.array([node.summary.weight]), tree.schema)
        return question_bits + sum(map(count_bits, node.children))

    assert count_bits(pc.prune_mdl(tree).root) == pytest.approx(
        min(map(count_bits, iter_prunings(tree.root)))
    )


def test_code_lengths_match_hand_computed_values():
    # A flag, one of 5 pairs of counts, and one of 6 orders.
    assert count_leaf_bits(np.array([2.0, 2])) == pytest.approx(1 + math.log2(5 * 6))
    schema = pc.dataset({"x": [0, 1, 2], "c": list("abc")}, list("aab")).schema
    questions = [
        pc.Threshold("x", 0),
        pc.Groups("c", ["a", "b", "c"]),
        pc.Groups("c", [["a", "b"], "c"]),
        pc.IsMissing("x"),
    ]
    records = encode_questions(questions, schema).records
    assert count_split_bits(records, np.full(4, 9.0), schema).tolist() == [5, 2, 4, 2]


@given(tree=counted_trees(), merges=st.integers(0, 9))
def test_sibling_merges_match_greedy_definition(tree, merges):
    def count_bits(node):
        return node.summary.weight and node.summary.weight * entropy(node.summary.counts, base=2)

    root = tree.root
    for _ in range(merges):
        increases = [
            (round(count_bits(node) - sum(map(count_bits, node.children)), 8), len(path), path)
            for path, node in pc.paths(root)
            if node.children and not any(child.children for child in node.children)
        ]
        if increases:
            path = min(increases)[-1]
            root = replace_at(root, path, pc.Leaf(pc.node_at(root, path).summary))
    assert pc.prune_siblings(tree, merges=merges).root == root


@given(tree=trees(task="classification"))
def test_same_class_matches_bottom_up_definition(tree):
    labels = {
        id(node.summary): k for node, k in zip(tree.nodes, tree._predictions.labels, strict=True)
    }

    def has_one_label(node):
        return len({labels[id(member.summary)] for member in (node, *node.children)}) == 1

    assert pc.prune_same_class(tree).root == prune_bottom_up(has_one_label, tree.root)


def test_textbook_node_has_expected_alpha_and_is_pruned():
    node = make_split(make_split((3, 2), (0, 2)), (6, 3))
    tree = pc.Tree(make_split(node, (0, 44)), SCHEMA)
    assert node.summary.counts == (9, 7)
    # Its rows are 2 errors in 5, 0 in 2 and 3 in 9: alpha is (7/60 - 5/60) / (3 - 1).
    assert pc.cost_complexity_path(tree).alphas[1] == pytest.approx(1 / 60)
    assert pc.prune_pessimistic(tree).root.children[0] == pc.Leaf(node.summary)


def test_chi_square_matches_textbook_vertebrates():
    table = np.array([[[5.0, 2, 0, 0, 0, 0], [0, 0, 3, 3, 2, 0], [0, 0, 0, 0, 0, 0]]])
    assert np.ravel(compute_chi_square(table)) == pytest.approx([15, 4])
    assert compute_p_values(table) == pytest.approx([0.0047], abs=5e-5)


def test_sibling_merge_matches_textbook_letters():
    first, second, third = (1, 0, 0), (0, 1, 0), (0, 0, 1)
    node_4, node_12 = make_split(first, (0, 0, 2)), make_split(second, first)
    node_8 = make_split(first, make_split(make_split(node_12, second), (0, 2, 0)))
    node_17 = make_split(np.multiply(third, 6), (0, 3, 0))
    root = make_split(make_split(make_split(node_4, (2, 0, 0)), node_8), node_17)
    tree = pc.Tree(root, pc.dataset({"x": [0, 1, 2]}, ["w1", "w2", "w3"]).schema)
    assert root.summary.counts == (5, 7, 8)
    merged = pc.prune_siblings(tree)
    assert merged.root == replace_at(root, (0, 1, 1, 0, 0), pc.Leaf(node_12.summary))
    assert count_errors(merged.root) == 1


def test_c45_collapses_rain_in_weather24():
    table = pc.datasets.weather24()
    tree = pc.fit(pc.c45(), pc.dataset(table, list(table)[-1]))
    rain = tree.root.children[tree.root.question.groups.index(("Rain",))]
    assert isinstance(rain, pc.Leaf)
    assert sorted(rain.summary.counts) == [1, 7]


def test_invalid_settings_raise_with_parameter_name():
    tree = pc.Tree(make_split((1, 0), (0, 1)), SCHEMA)
    with pytest.raises(pc.SettingError, match=r"significance must be.*5"):
        pc.prune_chi_square(tree, significance=5)
    with pytest.raises(pc.SettingError, match=r"merges must be.*-1"):
        pc.prune_siblings(tree, merges=-1)


def test_importances_include_surrogates_and_linear_terms():
    schema = pc.dataset({name: [0, 1] for name in "wxyz"}, ["a", "b"]).schema
    linear = evolve(make_split((1, 0), (0, 1)), question=pc.Linear({"x": 1, "y": 5}, 0), gain=2)
    surrogate = pc.Surrogate(pc.Threshold("z", 0), agreement=0.9, adjusted=0.5)
    tree = pc.Tree(evolve(make_split(linear, (0, 3)), gain=4, surrogates=[surrogate]), schema)
    assert pc.importances(tree, normalise=False) == {"w": 0, "x": 5, "y": 1, "z": 2}
    assert pc.importances(tree) == {"w": 0, "x": 5 / 8, "y": 1 / 8, "z": 2 / 8}
    assert set(pc.importances(pc.prune_cost_complexity(tree, leaves=1)).values()) == {0}
