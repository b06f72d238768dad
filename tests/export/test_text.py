import math
from datetime import datetime, timedelta

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
from tests.export.helpers import (
    HOSTILE_NAMES,
    fit_weather_tree,
    make_chain,
    make_hostile_tree,
    make_leaf,
    make_split,
    make_stump,
    make_tree,
    trees_with_rows,
)
from tests.export.parsers import assert_agrees_with_predict, iter_text_leaves


def get_first_condition(tree):
    return str(tree).splitlines()[1].removeprefix("├─ ").partition(" → ")[0]


@settings(max_examples=120)
@given(trees_with_rows())
def test_text_agrees_with_predict(case):
    tree, rows = case
    assert_agrees_with_predict(
        tree, rows, pc.to_text(tree, digits=None, missing_routes=True), iter_text_leaves
    )


@given(st.floats(allow_nan=False))
def test_threshold_is_never_rounded(threshold):
    tree = make_stump(pc.Column("x"), threshold)
    rows = [
        {"x": x}
        for x in (
            threshold,
            math.nextafter(threshold, math.inf),
            math.nextafter(threshold, -math.inf),
        )
    ]
    assert_agrees_with_predict(tree, rows, pc.to_text(tree, digits=1), iter_text_leaves)


def test_text_shows_names_counts_and_blends():
    assert pc.to_text(fit_weather_tree(), missing_routes=True).splitlines()[:4] == [
        "play [no 5, yes 9]",
        "├─ outlook = overcast or 4/14 of missing → yes [yes 4]",
        "├─ outlook = rainy or 5/14 of missing [no 2, yes 3]",
        "│  ├─ windy = FALSE or 3/5 of missing → yes [yes 3]",
    ]


@pytest.mark.parametrize(
    ("column", "threshold", "expected"),
    [
        (pc.Column("x"), 3.0, "x <= 3"),
        (pc.Column("x"), 0.0025, "x <= 0.0025"),
        (pc.Column("x"), 1700000000.5, "x <= 1700000000.5"),
        (pc.Column("x", "ordinal", ["s", "m", "l"]), 1.5, "x <= m"),
        (pc.Column("x", "ordinal", ["s", "m", "l"]), -0.5, "x < s"),
        (pc.Column("x", "ordinal", ["s", "m", "l"]), math.inf, "x <= l"),
        (pc.Column("x", "datetime"), 86_400e6, "x <= 1970-01-02"),
        (pc.Column("x", "datetime"), 1700000000.5e6, "x <= 2023-11-14 22:13:20.5"),
        (pc.Column("x", "datetime", utc=True), 0, "x <= 1970-01-01 00:00 UTC"),
        (pc.Column("x", "time"), 45_000e6, "x <= 12:30"),
        (pc.Column("x", "time"), -1, "x < 00:00"),
        (pc.Column("x", "time"), 90_000e6, "x <= 23:59:59.999999999"),
        (pc.Column("x", "duration"), 90_000e6, "x <= 1 day 1:00:00"),
        (pc.Column("x", "duration"), -30e6, "x <= -0:00:30"),
        (pc.Column("x", "duration"), 0.0015, "x <= 0:00:00.000000001"),
    ],
)
def test_threshold_format_follows_column_kind(column, threshold, expected):
    assert get_first_condition(make_stump(column, threshold)) == expected


def test_sub_nanosecond_threshold_agrees_with_predict():
    tree = make_stump(pc.Column("x", "datetime"), 1.2505)
    printed = np.datetime64(get_first_condition(tree).removeprefix("x <= "), "ns")
    assert pc.predict(tree, {"x": printed + np.arange(2).astype("m8[ns]")}).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "x",
    [
        [0.001, 0.002, 0.003, 0.004],
        [datetime(2024, 1, 1) + timedelta(seconds=k) for k in range(4)],
    ],
)
@pytest.mark.parametrize("last", ["a", "b"])
@pytest.mark.parametrize("strategy", [pc.cart(), pc.c45(min_leaf=1)])
def test_grown_tree_prints_exact_thresholds_and_fallbacks(x, last, strategy):
    tree = pc.grow(strategy, pc.dataset({"x": [*x, None], "y": [*"aabb", last]}, "y"))
    assert "missing" in str(tree)
    assert_agrees_with_predict(
        tree, [{"x": v} for v in [*x, None]], pc.to_text(tree, digits=None), iter_text_leaves
    )


def test_values_keep_distinguishing_digits():
    leaves = [pc.Leaf(pc.Estimate(1e9 + 1 / 3, 4)), pc.Leaf(pc.Estimate(1e9 + 1, 4))]
    root = pc.Split(pc.Threshold("x", 3.5), leaves, pc.Estimate(1e9 + 2 / 3, 8))
    text = str(pc.Tree(root, pc.Schema([pc.Column("x")], [pc.Column("y")])))
    assert "→ 1000000000.333 " in text
    assert "→ 1000000001 " in text


def test_hostile_names_add_no_lines():
    tree = make_hostile_tree()
    text = str(tree)
    assert len(text.splitlines()) == len(tree.nodes)
    assert text.replace("\n", "").isprintable()
    assert_agrees_with_predict(
        tree,
        [dict.fromkeys(HOSTILE_NAMES, level) for level in HOSTILE_NAMES],
        text,
        iter_text_leaves,
    )


def test_ambiguous_string_level_is_quoted():
    column = pc.Column("x", "nominal", [1, "1"])
    text = str(
        make_tree(
            make_split(pc.Groups("x", [[1], ["1"]]), make_leaf(1, 0), make_leaf(0, 1)), column
        )
    )
    assert "x = 1 " in text
    assert "x = '1' " in text


def test_text_includes_loss_matrix():
    text = str(evolve(make_tree(make_leaf(3, 1)), loss=[[0, 1], [5, 0]]))
    assert text == "y → b [a 3, b 1]\nloss[true][predicted] = [[0, 1], [5, 0]] for a, b"


def test_max_depth_collapses_subtrees():
    assert pc.to_text(fit_weather_tree(), max_depth=0) == "play … 5 leaves [no 5, yes 9]"
    assert pc.to_text(fit_weather_tree(), max_depth=1).count("… 2 leaves") == 2
    assert pc.to_text(fit_weather_tree(), max_depth=9) == str(fit_weather_tree())


def test_deferred_subtrees_agree_with_predict():
    rows = [{"x": x, "z": None} for x in (0, 23, 24, 25, 48, 60, None)]
    assert_agrees_with_predict(
        make_chain(60), rows, pc.to_text(make_chain(60), digits=None), iter_text_leaves
    )
    assert max(map(len, pc.to_text(make_chain(10_000)).splitlines())) < 150


@pytest.mark.parametrize("export", [pc.to_text, pc.to_dot, pc.to_svg])
@pytest.mark.parametrize("options", [{"max_depth": -1}, {"max_depth": 1.5}, {"digits": 0}])
def test_invalid_option_error_names_parameter(export, options):
    with pytest.raises(pc.PurecartError, match=next(iter(options))):
        export(fit_weather_tree(), **options)


@pytest.mark.parametrize("export", [pc.to_text, pc.to_dot, pc.to_svg, pc.rules])
def test_export_rejects_malformed_tree(export):
    with pytest.raises(pc.PurecartError, match="tree must be a Tree"):
        export(fit_weather_tree().root)
    with pytest.raises(pc.TreeError, match="'absent'"):
        export(make_tree(make_split(pc.Threshold("absent", 0), make_leaf(1, 0), make_leaf(0, 1))))
