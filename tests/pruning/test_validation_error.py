"""Reduced-error pruning and validation tables, against `predict`."""

import numpy as np
import pytest
from attrs import evolve
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import purecart as pc
from purecart.testing import datasets, trees
from purecart.tree.traversal import replace_at
from tests.pruning.oracles import compute_row_errors, compute_total_error, is_pruning_of


@st.composite
def validation_cases(draw):
    tree = draw(trees())
    if not tree.classes:
        tree = evolve(tree, criterion=draw(st.sampled_from(["squared_error", "absolute_error"])))
    return tree, draw(datasets(tree.schema))


@settings(max_examples=100)
@given(case=validation_cases())
def test_reduced_error_matches_bottom_up_definition(case):
    tree, data = case
    expected = tree
    for path, node in sorted(pc.paths(tree.root), key=lambda p: (len(p[0]), p[0]), reverse=True):
        collapsed = evolve(tree, root=replace_at(expected.root, path, pc.Leaf(node.summary)))
        if compute_total_error(collapsed, data) <= compute_total_error(expected, data) * (
            1 + 1e-12
        ):
            expected = collapsed
    pruned = pc.prune_reduced_error(tree, data)
    assert pruned == expected
    assert is_pruning_of(pruned.root, tree.root)
    assert compute_total_error(pruned, data) <= compute_total_error(tree, data) * (1 + 1e-9)


@settings(max_examples=100)
@given(case=validation_cases())
def test_size_table_matches_member_predictions(case):
    tree, data = case
    choice = pc.choose_size(tree, validation=data)
    assume(choice.scoring == "error")
    weights = data.weights
    priors = weights @ np.take(tree.class_weights, data.y) if tree.class_weights else weights.sum()
    for i, member in enumerate(pc.cost_complexity_path(tree)):
        errors = compute_row_errors(member, data) * weights.sum() / (priors or weights.sum())
        mean = np.average(errors, weights=weights)
        standard_error = np.linalg.norm(weights / weights.sum() * (errors - mean))
        assert choice.errors[i] == pytest.approx(mean, rel=1e-12, abs=1e-9)
        assert choice.standard_errors[i] == pytest.approx(
            standard_error, abs=1e-6 * (1 + max(choice.errors))
        )
        assert choice.leaves[i] == member.n_leaves


@pytest.mark.parametrize(
    "use", [pc.prune_reduced_error, lambda t, v: pc.choose_size(t, validation=v)]
)
def test_invalid_validation_data_raises_data_error(use):
    data = pc.dataset({"x": [0, 1], "y": ["a", "b"]}, "y")
    leaves = [pc.Leaf(pc.Counts(counts)) for counts in ((1, 0), (0, 1))]
    tree = pc.Tree(pc.Split(pc.Threshold("x", 0.5), leaves, pc.Counts((1, 1))), data.schema)
    with pytest.raises(pc.DataError, match="'x'"):
        use(tree, {"z": [0, 1], "y": ["a", "b"]})
    with pytest.raises(pc.DataError, match="'x'"):
        use(tree, pc.dataset({"z": [0, 1], "y": ["a", "b"]}, "y"))
    with pytest.raises(pc.DataError, match="'c'"):
        use(tree, {"x": [0, 1], "y": ["a", "c"]})
    with pytest.raises(pc.DataError, match="no rows"):
        use(tree, data.take(np.zeros(2, bool)))
