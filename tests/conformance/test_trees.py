"""Every recorded tree without quirks is the tree that purecart fits."""

import pytest
from attrs import evolve

import purecart as pc
from purecart.tree.traversal import replace_at
from tests.conformance.cases import BUNDLED, Case, load_cases
from tests.conformance.compare import (
    iter_node_differences,
    iter_prediction_differences,
    list_differences,
)
from tests.conformance.runs import fit_case, select_comparable_cases


@pytest.mark.parametrize("case", select_comparable_cases(load_cases()), ids=repr)
def test_tree_matches_recorded_case(case):
    assert list_differences(case, fit_case(case)) == []


@pytest.mark.parametrize(
    "case", [c for c in load_cases() if c["quirks"] == ["rounding-tie"]], ids=repr
)
def test_tree_matches_outside_rounding_ties(case):
    assert list(iter_node_differences(case, fit_case(case))) == []


@pytest.mark.parametrize("name", ["j48-iris-default", "rpart-iris-gini", "sklearn-iris-gini"])
def test_comparison_detects_changed_tree(name):
    case = Case(BUNDLED / "cases" / f"{name}.json")
    tree = fit_case(case)
    root, split = tree.root, tree.root.children[1]
    for changed in (
        pc.Leaf(split.summary),
        evolve(split, question=evolve(split.question, cut=split.question.cut + 1e-9)),
        evolve(split, question=evolve(split.question, column="sepalwidth")),
        evolve(split, children=split.children[::-1]),
        evolve(split, summary=pc.Counts([1, *split.summary.counts[1:]])),
    ):
        assert list_differences(case, evolve(tree, root=replace_at(root, [1], changed)))
    assert list(iter_prediction_differences(case, pc.prune_cost_complexity(tree, leaves=2)))


@pytest.mark.parametrize("weights", [[5, 5], [2, 3]])
def test_integer_weights_count_as_rows_for_threshold(weights):
    assert pc.grow(pc.c45(), pc.dataset({"x": [0, 1]}, ["a", "b"], weights)).n_leaves == 2


@pytest.mark.parametrize(("last", "leaves"), [(1, 2), (None, 1)])
def test_fractional_weights_need_four_non_missing_rows(last, leaves):
    data = pc.dataset({"x": [0, 0, 1, last]}, list("aabb"), [2.5] * 4)
    assert pc.grow(pc.c45(), data).n_leaves == leaves
