"""`measure_stability` and its plot."""

from datetime import datetime, timedelta
from itertools import combinations

import numpy as np
import pytest
from attrs import evolve
from matplotlib.figure import Figure

import purecart as pc
from purecart import plot
from purecart.evaluation import measure_stability
from tests.pruning.test_sizes import make_table


def test_classification_summary_matches_trees():
    data = pc.dataset(pc.datasets.labor(), "class")
    result = measure_stability(evolve(pc.cart(), prune=None), data, 12)
    assert len(set(result.trees)) == 12
    assert {tree.root.summary.weight for tree in result.trees} == {len(data)}
    questions = [[n.question for n in tree.nodes if n.children] for tree in result.trees]
    for name in data.schema.positions:
        by_tree = [[q for q in splits if q.column == name] for splits in questions]
        cuts = [q.cut for splits in by_tree for q in splits if isinstance(q, pc.Threshold)]
        assert result.column_frequencies[name] == sum(map(bool, by_tree)) / 12
        assert result.root_frequencies[name] == sum(q[0].column == name for q in questions) / 12
        assert result.thresholds[name] == tuple(sorted(cuts))
    pairs = combinations([pc.predict(tree, data) for tree in result.trees], 2)
    assert result.agreement == pytest.approx(np.mean([a == b for a, b in pairs]))
    assert result.to_frame()["frequency"].is_monotonic_decreasing


def test_regression_agreement_is_variance_between_rows():
    data = pc.dataset(*make_table("squared_error")[:2])
    result = measure_stability(pc.cart(max_depth=3), data, 6)
    values = np.array([pc.predict(tree, data) for tree in result.trees])
    assert result.agreement == pytest.approx(values.mean(0).var() / values.var())


def test_frequency_weights_are_resampled_by_copy():
    data = pc.dataset({"x": [0, 1]}, ["a", "b"], [400, 600])
    result = measure_stability(pc.c45(), data, 5, frequency_weights=True)
    assert {tree.root.summary.weight for tree in result.trees} == {1000}
    assert (result.column_frequencies["x"], result.agreement) == (1, 1)


def test_unsplit_trees_have_empty_table_and_plot():
    result = measure_stability(pc.cart(), pc.dataset({"x": range(9)}, [1.5] * 9), 2)
    assert (result.table["column"], result.agreement) == ([], 1)
    assert repr(result).endswith("agreement 1.000 over 2 resamples")
    assert not plot.stability(result, ax=Figure().add_subplot()).patches


def test_thresholds_are_shown_in_column_units():
    days = [datetime(2020, 1, 1) + timedelta(days=day) for day in range(60)]
    size = pc.Column("size", "ordinal", ["S", "M", "L"])
    table = {"day": days, "size": ["S", "M", "L"] * 20}
    data = pc.dataset(
        table, [9.5 * (i >= 30) + 4 * (i % 3 == 2) for i in range(60)], kinds={"size": size}
    )
    result = measure_stability(evolve(pc.cart(), prune=None), data, 8)
    _, day_line, size_line, _ = repr(result).splitlines()
    assert "2020-01-3" in day_line
    assert size_line.split() == ["size", "100%", "0%", "M", "M", "M"]
    axes = plot.stability(result, ax=Figure().add_subplot())
    assert [bar.get_width() for bar in axes.patches] == [1, 1, 1, 0]
    counts = [sum(bar.get_height() for bar in inset.patches) for inset in axes.child_axes]
    assert counts == [len(result.thresholds[name]) for name in ("day", "size")]
