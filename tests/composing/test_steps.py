"""The single steps of growth, and the inspection of nodes, agree with `grow`."""

import math

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import purecart as pc
from tests.composing.helpers import IRIS, WEATHER, make_dataset, parametrize_cases


@parametrize_cases
def test_partition_preserves_row_weights(strategy, data):
    weights = np.zeros(len(data))
    for rows in pc.partition(data, pc.best_split(strategy, data)):
        np.add.at(weights, rows.positions, rows.weights)
    assert weights == pytest.approx(data.weights)


@pytest.mark.parametrize("classes", [0, 3])
def test_steps_accept_empty_dataset(classes):
    data, question = make_dataset(0, classes=classes), pc.Threshold("a", 99)
    full, empty = pc.partition(data, question)
    assert (len(full), len(empty)) == (len(data), 0)
    assert pc.best_split(pc.cart(), empty) is None
    assert pc.summarise(pc.cart(), empty).weight == 0
    assert len(pc.candidates(pc.cart(), empty)) == 0
    assert list(map(len, pc.partition(empty, question))) == [0, 0]
    if classes:
        assert pc.measures.entropy(empty) == pc.measures.gain_ratio(empty, "colour") == 0


def test_partition_by_question_routes_missing_to_majority():
    data = pc.dataset({"x": [1, 2, 3, None]}, list("aabb"))
    assert list(map(len, pc.partition(data, pc.Threshold("x", 2)))) == [3, 1]
    assert list(map(len, pc.partition(data, pc.Threshold("x", 1)))) == [1, 3]
    assert list(map(len, pc.partition(data.take([0, 2, 3]), pc.Threshold("x", 2)))) == [1, 2]
    assert list(map(len, pc.partition(data.take([3]), pc.Threshold("x", 2)))) == [0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_measures_match_search_results(seed):
    data, measures = make_dataset(seed, weighted=True), pc.measures
    table = pc.candidates(evolve(pc.id3(), select=pc.gain_ratio), data)
    assert [row.column for row in table] == list(data.schema.positions)
    for row in table:
        for subject in (row.column, row.question):
            assert measures.gain(data, subject) == pytest.approx(row.gain)
            assert measures.split_information(data, subject) == pytest.approx(row.split_information)
            assert measures.gain_ratio(data, subject) == pytest.approx(row.merit)
        non_missing = data.take(~np.isnan(data.cells[:, data.schema.position(row.column)]))
        decrease = measures.entropy(non_missing) - measures.conditional_entropy(data, row.column)
        assert decrease * row.known == pytest.approx(row.gain)


def test_measures_are_zero_for_constant_column():
    data = pc.dataset({"x": [1, 1, None, None], "s": ["u"] * 4}, list("abcc"))
    assert pc.measures.gain(data, "x") == pc.measures.gain_ratio(data, "s") == 0
    assert pc.measures.conditional_entropy(data, "x") == 1
    assert pc.measures.self_information(0) == math.inf


def test_candidate_table_is_hashable_and_converts_to_frame():
    table = pc.candidates(pc.c45(), WEATHER)
    assert {table} == {pc.candidates(pc.c45(), WEATHER)}
    frame = pd.DataFrame(table.table).set_index("column")
    assert frame.merit.idxmax() == table.best.column == "outlook"
    assert frame.ruled_out_by["windy"] == "at_least_average_gain"
    assert [row.column for row in table.ranked] == ["outlook", "humidity", "windy", "temperature"]


@parametrize_cases
def test_inspect_node_matches_grown_tree(strategy, data):
    tree = pc.grow(strategy, data)
    for path, node in list(pc.paths(tree.root))[:12]:
        inspection = pc.inspect_node(tree, data, path, strategy)
        assert pc.summarise(strategy, pc.rows_at(tree, data, path)) == node.summary
        assert (inspection.outcome == "split") == bool(node.children)
        assert inspection.outcome != "pruned"
        if node.children:
            assert inspection.candidates.best.column == node.question.column
            assert all(
                c.merit <= inspection.candidates.best.merit + 1e-9 for c in inspection.runners_up
            )


@pytest.mark.parametrize(
    ("strategy", "outcome", "step"),
    [
        (pc.cart(min_split=20), "stopped", pc.MinSize(20)),
        (pc.cart(min_leaf=8), "no candidate", None),
        (evolve(pc.c45(), select=(pc.gain_ratio, pc.MinGain(0.5))), "ruled out", pc.MinGain(0.5)),
        (evolve(pc.id3(), refine=pc.Significant(0.01)), "withdrawn", pc.Significant(0.01)),
        (evolve(pc.id3(), prune=pc.CostComplexity(leaves=1)), "pruned", None),
    ],
)
def test_inspect_node_reports_leaf_outcome(strategy, outcome, step):
    inspection = pc.inspect_node(pc.fit(strategy, WEATHER), WEATHER, (), strategy)
    assert (inspection.outcome, inspection.step) == (outcome, step)
    assert step is None or repr(step) in repr(inspection)


def test_inspect_node_reports_empty_branch():
    data = pc.dataset(pc.datasets.weather24(), "class")
    tree = pc.grow(pc.id3(), data)
    [path] = [path for path, node in pc.paths(tree.root) if node.summary.weight == 0]
    assert pc.inspect_node(tree, data, path, pc.id3()).outcome == "empty"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pc.partition(IRIS, "petalwidth"), "by must be a Split"),
        (lambda: pc.partition({"x": [1]}, pc.IsMissing("x")), "data must be a Dataset"),
        (lambda: pc.partition(IRIS, pc.Threshold("petal", 1)), "'petal'"),
        (lambda: pc.best_split(pc.cart, IRIS), "call a recipe"),
        (lambda: pc.measures.gain(IRIS, "petalwidht"), "did you mean 'petalwidth'"),
        (lambda: pc.measures.entropy(make_dataset(0, classes=0)), "for classification"),
        (lambda: pc.candidates(pc.cart(), IRIS)["petalwidht"], "did you mean"),
        (lambda: pc.measures.self_information(2), "from 0 to 1"),
        (lambda: pc.rows_at(pc.grow(pc.cart(), IRIS), IRIS, 1.0), "path must list"),
        (lambda: pc.rows_at(pc.grow(pc.cart(), IRIS), IRIS, (0, 0)), "0 branches"),
    ],
)
def test_invalid_argument_error_names_cause(call, message):
    with pytest.raises(pc.PurecartError, match=message):
        call()
