"""Edited trees hold the counts of the rows that reach their nodes."""

import numpy as np
import pytest
from attrs import astuple, evolve

import purecart as pc
from tests.composing.helpers import (
    IRIS,
    WEATHER,
    list_questions,
    make_dataset,
    parametrize_cases,
    shuffle_rows,
)


def strip_summaries(root):
    return pc.fold(
        lambda node, children: pc.Split(node.question, children) if children else pc.Leaf(), root
    )


def assert_summaries_match_data(tree, data, strategy):
    pending = [(tree.root, data)]
    for node, rows in pending:
        # An old summary stays if it differs from the new one only by rounding.
        expected = np.hstack(astuple(pc.summarise(strategy, rows))[:-1])
        assert np.hstack(astuple(node.summary)[:-1]) == pytest.approx(expected, 1e-12, 1e-13)
        if node.children:
            pending += zip(node.children, pc.partition(rows, node), strict=True)


def find_deepest_split_path(tree):
    return max((path for path, node in pc.paths(tree.root) if node.children), key=len)


@parametrize_cases
def test_refit_on_training_data_is_identity(strategy, data):
    for tree in pc.grow(strategy, data), pc.fit(strategy, data):
        assert pc.refit(tree, shuffle_rows(data)) == tree
        assert pc.refit(tree, data, strategy).root is tree.root


@parametrize_cases
def test_build_from_questions_reproduces_tree(strategy, data):
    def without_gains(node):
        return evolve(node, gain=0) if node.children else node

    tree = pc.grow(strategy, data)
    built = pc.build(strip_summaries(tree.root), data, strategy)
    assert pc.rewrite(without_gains, built.root) == pc.rewrite(without_gains, tree.root)
    if pc.charge_for_cuts not in strategy.select:
        assert pc.importances(built) == pytest.approx(pc.importances(tree))


@parametrize_cases
def test_regrow_and_graft_undo_snip(strategy, data):
    tree = pc.grow(strategy, data)
    for path in (), find_deepest_split_path(tree)[:1], find_deepest_split_path(tree):
        snipped, subtree = pc.snip(tree, path), pc.node_at(tree.root, path)
        assert snipped.n_leaves < tree.n_leaves
        assert pc.regrow(snipped, data, path, strategy) == tree
        assert pc.graft(snipped, data, path, subtree, strategy) == tree


@parametrize_cases
def test_force_recounts_subtree_and_shares_other_nodes(strategy, data):
    tree = pc.grow(strategy, data)
    branch = int(np.argmax([child.summary.weight for child in tree.root.children]))
    for question in pc.Threshold("b", 0.1), pc.Threshold("b", 99), pc.IsMissing("a"), "colour":
        forced = pc.force(tree, data, (branch,), question, strategy)
        actual_question = forced.root.children[branch].question
        assert question in (actual_question, actual_question.column)
        assert forced.root.children[branch - 1] is tree.root.children[branch - 1]
        assert_summaries_match_data(forced, data, strategy)


@parametrize_cases
def test_force_on_selected_column_keeps_question(strategy, data):
    tree = pc.grow(strategy, data)
    forced = pc.force(tree, data, (), tree.root.question.column, strategy)
    assert list_questions(forced) == list_questions(tree)


@parametrize_cases
def test_refit_preserves_routing(strategy, data):
    tree, others = pc.grow(strategy, data), data.take(slice(0, None, 4))
    refitted = pc.refit(tree, others)
    assert (pc.apply(refitted, data) == pc.apply(tree, data)).all()
    assert refitted.root.summary.weight == pytest.approx(others.weights.sum())
    assert_summaries_match_data(pc.refit(tree, others, strategy), others, strategy)


def test_edit_without_strategy_infers_missing_policy():
    data, cut = make_dataset(0), pc.Threshold("b", 0)
    for strategy in pc.c45(), pc.cart(), pc.id3():
        tree = pc.grow(strategy, data)
        assert pc.force(tree, data, (), cut) == pc.force(tree, data, (), cut, strategy)


def test_refit_accepts_different_levels():
    table = {"outlook": ["sunny", "fog"], "temperature": [None] * 2, "humidity": ["high"] * 2}
    table |= {"windy": ["TRUE"] * 2, "play": ["yes", "yes"]}
    tree = pc.refit(pc.grow(pc.id3(), WEATHER), table)
    assert set(pc.predict(tree, WEATHER)) == {"yes"}


def test_regrow_with_other_criterion_keeps_tree_impurity():
    tree = pc.regrow(pc.grow(pc.cart(max_depth=1), IRIS), IRIS, (1,), pc.c45())
    assert tree.criterion == "gini"
    subtree = pc.grow(pc.c45(), pc.rows_at(tree, IRIS, (1,)))
    assert list_questions(tree)[1:] == list_questions(subtree)
    assert_summaries_match_data(tree, IRIS, pc.cart())


def test_edits_refit_linear_models():
    data = make_dataset(0, 300, classes=0, missing_fraction=0)
    strategy = evolve(pc.cart(max_depth=2), finish=pc.LinearLeaves())
    tree = pc.grow(strategy, data)
    assert pc.refit(tree, data) == tree
    forced = pc.force(tree, data, (0,), pc.Threshold("few", 2))
    assert [node.summary for node in forced.nodes] == [
        node.summary for node in pc.build(strip_summaries(forced.root), data, strategy).nodes
    ]


def test_leaf_budget_applies_only_to_regrown_subtree():
    budget = pc.best_first(pc.cart(), 3)
    tree = pc.grow(budget, IRIS)
    wider = pc.regrow(tree, IRIS, (1, 0), budget)
    assert wider.n_leaves == 5
    assert pc.refit(wider, IRIS, budget) == wider


def test_refit_preserves_monotonicity():
    strategy = pc.monotonic(pc.cart(min_leaf=3), {"a": 1})
    tree = pc.grow(strategy, make_dataset(0, 200, classes=0, missing_fraction=0))
    tree = pc.refit(tree, make_dataset(1, 200, classes=0, missing_fraction=0), strategy)
    for b in np.linspace(-2, 2, 9):
        rows = [
            {"a": a, "b": b, "few": 2, "colour": "r", "flag": "n"} for a in np.arange(-3, 3, 0.1)
        ]
        assert (np.diff(pc.predict(tree, rows)) >= 0).all()


def test_edits_support_depth_10000():
    depth, root = 10_000, pc.Leaf()
    for level in reversed(range(depth)):
        root = pc.Split(pc.Threshold("x", level), [pc.Leaf(), root])
    data = pc.dataset({"x": [0, 5_000, 20_000, 30_000]}, list("abab"))
    tree = pc.force(pc.build(root, data), data, (1,) * depth, "x")
    assert tree.depth == depth + 1
    assert pc.predict(tree, data).tolist() == list("abab")
    assert pc.snip(tree, (1,) * (depth - 1)).depth == depth - 1


def test_edit_requires_custom_criterion():
    strategy = pc.cart(evolve(pc.gini, name="mine"))
    tree = pc.grow(strategy, IRIS)
    with pytest.raises(pc.SettingError, match="only the name of its criterion, mine"):
        pc.refit(tree, IRIS)
    assert pc.regrow(tree, IRIS, (1,), strategy) == pc.refit(tree, IRIS, strategy) == tree


def test_graft_rejects_incompatible_levels():
    def sized(*levels):
        kinds = {"size": pc.Column("size", "ordinal", levels)}
        return pc.dataset({"size": ["m", "l"]}, ["a", "b"], kinds=kinds)

    actual, expected = sized("s", "m", "l"), sized("m", "l")
    with pytest.raises(pc.DataError, match="The subtree has"):
        pc.graft(pc.grow(pc.cart(), actual), actual, (), pc.grow(pc.cart(), expected))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda tree: pc.force(tree, WEATHER, (0,), "outlook"), "No question on 'outlook'"),
        (lambda tree: pc.force(tree, WEATHER, (), "outlok"), "did you mean"),
        (lambda tree: pc.force(tree, WEATHER, (), None), "question must be"),
        (lambda tree: pc.force(tree, WEATHER, (), pc.Threshold("windy", 0)), "nominal"),
        (lambda tree: pc.graft(tree, WEATHER, (), "leaf"), "subtree must be"),
        (lambda tree: pc.snip(tree, (1.0,)), "path must list"),
        (lambda tree: pc.snip(tree, (3,)), "3 branches"),
        (lambda tree: pc.snip(tree.root, ()), "tree must be a Tree"),
        (lambda tree: pc.refit(tree, WEATHER.take([])), "rows"),
        (lambda tree: pc.build(pc.Split(pc.IsMissing("windy"), [pc.Leaf()] * 3), WEATHER), "child"),
    ],
)
def test_invalid_edit_raises_descriptive_error(edit, message):
    with pytest.raises(pc.PurecartError, match=message):
        edit(pc.grow(pc.id3(), WEATHER))


def test_node_number_equals_path_in_every_edit():
    strategy = pc.id3()
    tree = pc.grow(strategy, WEATHER)
    paths = sorted((path for path, _ in pc.paths(tree.root)), key=lambda path: (len(path), path))
    edits = [
        lambda path: pc.node_at(tree.root, path),
        lambda path: pc.snip(tree, path),
        lambda path: pc.graft(tree, WEATHER, path, tree),
        lambda path: pc.force(tree, WEATHER, path, pc.IsMissing("windy")),
        lambda path: pc.regrow(tree, WEATHER, path, pc.cart()),
        lambda path: pc.rows_at(tree, WEATHER, path).positions.tolist(),
        lambda path: pc.inspect_node(tree, WEATHER, path, strategy),
    ]
    for number, path in enumerate(paths):
        assert pc.node_at(tree, np.int64(number)) is tree.nodes[number]
        assert all(edit(number) == edit(path) for edit in edits)


@pytest.mark.parametrize(("number", "message"), [(8, "0 to 7"), (-1, "0 to 7"), (True, "number")])
def test_invalid_node_number_is_rejected(number, message):
    with pytest.raises(pc.PurecartError, match=message):
        pc.snip(pc.grow(pc.id3(), WEATHER), number)
