import pickle

import attrs
import narwhals
import pytest
from hypothesis import given, settings

import purecart as pc
from purecart.data.encoding import encode_features
from purecart.testing import trees
from tests.export.helpers import (
    HOSTILE_NAMES,
    fit_weather_tree,
    make_chain,
    make_hostile_tree,
    make_leaf,
    make_split,
    make_tree,
    trees_with_rows,
)
from tests.export.parsers import assert_agrees_with_predict, iter_rule_leaves


def get_premises(tree):
    return [rule.premise for rule in pc.rules(tree)]


@settings(max_examples=150)
@given(trees_with_rows())
def test_rule_text_agrees_with_predict(case):
    tree, rows = case
    assert_agrees_with_predict(
        tree, rows, pc.rules(tree, digits=None, missing_routes=True).to_text(), iter_rule_leaves
    )


def get_pass_fraction(condition, schema, row):
    if condition.column not in schema.positions:
        return None
    column, position = schema.column(condition.column), schema.position(condition.column)
    cell = encode_features(schema, row, [position])[0, position]
    if cell != cell:
        return condition.missing
    if condition.levels is not None:
        value = row[column.name]
        return 1 if value in condition.levels else dict(condition.unlisted).get(value, 0)
    low, high = condition.low, condition.high
    return int((low is None or cell > low) and (high is None or cell <= high))


@given(trees_with_rows())
def test_condition_fields_determine_leaf_fractions(case):
    tree, rows = case
    rules = pc.rules(tree)
    for row in rows:
        reached = dict(pc.explain(tree, row).leaves)
        for rule in rules:
            upper_bound = 1
            fractions = [
                get_pass_fraction(condition, tree.schema, row) for condition in rule.conditions
            ]
            for fraction in fractions:
                upper_bound *= 1 if fraction is None else fraction
            assert reached.get(rule.leaf, 0) <= upper_bound + 1e-12
            assert None in fractions or reached.get(rule.leaf, 0) == pytest.approx(upper_bound)


@given(trees())
def test_leaf_has_one_rule_with_one_condition_per_column(tree):
    rules = pc.rules(tree)
    leaves = [node for node in pc.walk(tree.root) if isinstance(node, pc.Leaf)]
    assert [tree.nodes[rule.leaf] for rule in rules] == leaves
    assert sum(rule.support for rule in rules) == pytest.approx(1)
    assert all(len({c.column for c in r.conditions}) == len(r.conditions) for r in rules)


def test_repeated_thresholds_merge_into_interval():
    inner = make_split(pc.Threshold("x", 1), make_leaf(1, 0), make_leaf(0, 2))
    tree = make_tree(make_split(pc.Threshold("x", 2.5), inner, make_leaf(1, 0)))
    assert get_premises(tree) == ["x <= 1", "1 < x <= 2.5 or missing", "x > 2.5"]


def test_only_reachable_levels_are_listed():
    kinds = {"size": pc.Column("size", "ordinal", ["s", "m", "l"])}
    data = pc.dataset({"size": [*"ssmmll"], "y": [0.0, 0, 1, 1, 10, 10]}, "y", kinds=kinds)
    rules = pc.rules(pc.grow(pc.cart(), data))
    assert [rule.conditions[0].levels for rule in rules] == [("s",), ("m",), ("l",)]
    assert [rule.prediction for rule in rules] == [0, 1, 10]


def test_consecutive_ordinal_levels_format_as_range():
    column = pc.Column("x", "ordinal", list("abcdefgh"))
    tree = make_tree(make_split(pc.Threshold("x", 1.5), make_leaf(1, 0), make_leaf(0, 2)), column)
    assert get_premises(tree) == ["x in {a, b}", "c <= x <= h or missing"]
    rows = [{"x": level} for level in [*column.levels, None]]
    assert_agrees_with_predict(tree, rows, str(pc.rules(tree)), iter_rule_leaves)


def test_support_and_confidence_count_training_weight():
    tree = make_tree(make_split(pc.Threshold("x", 0), make_leaf(6, 2), make_leaf(0, 0)))
    statistics = [(r.prediction, r.weight, r.support, r.confidence) for r in pc.rules(tree)]
    assert statistics == [("a", 8, 1, 0.75), ("a", 0, 0, None)]


def test_rules_are_immutable_hashable_and_picklable():
    rules = pc.rules(fit_weather_tree())
    assert pickle.loads(pickle.dumps(rules)) == rules
    assert hash(rules) == hash(pc.rules(fit_weather_tree()))
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        rules[0].support = 1


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_rules_convert_to_a_frame(library):
    rules = pc.rules(fit_weather_tree())
    frame = narwhals.from_native(rules.to_frame(library))
    assert frame.implementation.value == library
    assert frame["premise"].to_list() == [rule.premise for rule in rules]
    assert frame["prediction"].to_list() == [rule.prediction for rule in rules]
    with pytest.raises(pc.SettingError, match="library"):
        rules.to_frame("excel")


def test_hostile_names_are_escaped():
    rows = [dict.fromkeys(HOSTILE_NAMES, level) for level in HOSTILE_NAMES]
    assert_agrees_with_predict(
        make_hostile_tree(), rows, str(pc.rules(make_hostile_tree())), iter_rule_leaves
    )


def test_rule_length_is_bounded_on_deep_tree():
    rules = pc.rules(make_chain(10_000))
    assert len(rules) == 10_001
    assert max(map(len, rules.to_text().splitlines())) < 150
