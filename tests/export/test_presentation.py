"""The options that text, DOT, SVG and rules share, and the limits of `print` and `repr`."""

import pickle
from datetime import date, datetime
from xml.etree import ElementTree

import numpy as np
import pytest
from attrs import evolve

import purecart as pc
from purecart.export.missing_routes import find_complete_columns
from tests.export.helpers import (
    fit_weather_tree,
    make_chain,
    make_leaf,
    make_split,
    make_stump,
    make_tree,
)

WEATHER = pc.dataset(pc.datasets.weather(), target="play")
STRATEGIES = {
    "id3": pc.id3(),
    "id3 learned": evolve(pc.id3(), missing=pc.LearnedSide()),
    "c45": pc.c45(min_leaf=1),
    "cart": pc.cart(),
    "learned": pc.cart(missing=pc.LearnedSide()),
    "fractional": pc.cart(missing=pc.Fractional()),
}


def render_svg_text(tree, **options):
    """Return the visible text of `to_svg`, without its tooltips."""
    page = ElementTree.fromstring(pc.to_svg(tree, **options))
    return "\n".join(text.text for text in page.findall(".//{*}text"))


def render_rules(tree, **options):
    return pc.rules(tree, **options).to_text()


each_export = pytest.mark.parametrize(
    "export", [pc.to_text, pc.to_dot, render_svg_text, render_rules]
)


def grow_stump(x):
    return pc.grow(pc.cart(), pc.dataset({"x": x, "y": [*"aabb"]}, "y"))


@each_export
def test_routes_of_complete_data_are_hidden_by_default(export):
    iris = pc.fit(pc.c45(), pc.dataset(pc.datasets.iris(), target="class"))
    for tree in fit_weather_tree(), pc.grow(pc.id3(), WEATHER), iris:
        assert "missing" not in export(tree)
        assert "missing" in export(tree, missing_routes=True)
        assert export(pc.from_json(pc.to_json(tree))) == export(tree)


@each_export
@pytest.mark.parametrize("strategy", STRATEGIES.values(), ids=STRATEGIES)
@pytest.mark.parametrize("missing_labels", ["a", "b", "aa", "ab", "aabb"])
def test_routes_that_training_rows_took_are_shown(export, strategy, missing_labels):
    table = {"x": [1, 2, 3, 4] + [None] * len(missing_labels), "y": [*"aabb", *missing_labels]}
    tree = pc.grow(strategy, pc.dataset(table, "y"))
    assert "missing" in export(tree)
    assert export(tree) == export(tree, missing_routes=True)


@pytest.mark.parametrize("strategy", STRATEGIES.values(), ids=STRATEGIES)
def test_hidden_route_has_no_training_rows(strategy):
    rng = np.random.default_rng(0)
    for _ in range(40):
        row_count = rng.integers(5, 25)
        table = {
            "u": rng.choice(np.array([*"pqrpqr", None], object), row_count).tolist(),
            "v": rng.choice(np.array([*"pqpqpq", None], object), row_count).tolist(),
            "x": rng.choice([1, 2, 3, 4, 5, np.nan], row_count),
        }
        data = pc.dataset(table, rng.choice([*"ab"], row_count))
        tree = pc.grow(strategy, data)
        complete_columns = find_complete_columns(tree)
        for path, node in pc.paths(tree.root):
            if node.children and node.question.column in complete_columns:
                position = data.schema.position(node.question.column)
                assert not np.isnan(pc.rows_at(tree, data, path).column(position)).any()


@each_export
def test_option_hides_fallbacks_and_surrogates(export):
    assert "missing" in export(make_chain(3))
    hidden = export(make_chain(3), missing_routes=False)
    assert "missing" not in hidden
    assert "note" not in hidden


@each_export
def test_is_missing_question_is_never_hidden(export):
    tree = make_tree(make_split(pc.IsMissing("x"), make_leaf(1, 0), make_leaf(0, 1)))
    assert "is missing" in export(tree, missing_routes=False)


def test_highlighted_row_with_missing_value_shows_routes():
    row = {"outlook": "sunny", "humidity": None, "windy": True}
    assert "3/5 of missing" in render_svg_text(fit_weather_tree(), row=row)
    assert "missing" not in render_svg_text(fit_weather_tree(), row=row | {"humidity": "high"})


@each_export
def test_every_node_shows_its_number_and_probability(export):
    tree = make_tree(
        make_split(pc.Threshold("x", 0), make_leaf(3, 1), make_leaf(0, 4)), classes=(False, True)
    )
    text = export(tree, node_numbers=True, probability_of=False)
    expected = ["#1", "P(False) = 0.75", "#2", "P(False) = 0"]
    if export is not render_rules:
        expected = ["#0", "P(False) = 0.375", *expected]
    for fragment in expected:
        text = text[text.index(fragment) + len(fragment) :]
    assert "P(" not in text


@each_export
def test_number_format_applies_to_thresholds_and_values(export):
    data = pc.dataset({"x": [1, 1, 4 / 3, 4 / 3], "y": [1e3, 1e3, 25e3, 25e3]}, "y")
    tree = pc.grow(pc.cart(), data)
    for number_format in ".2f", "{:.2f}", lambda value: f"{value:.2f}":
        text = export(tree, number_format=number_format)
        assert "1.17" in text and "25000.00" in text and "1.166" not in text
    text = export(tree, number_format={"y": "${:,.0f}"})
    assert "$25,000" in text and "1.166666" in text


@each_export
def test_number_format_applies_to_linear_sums(export):
    question = pc.Linear({"x": 1 / 3}, 2 / 3)
    text = export(
        make_tree(make_split(question, make_leaf(1, 0), make_leaf(0, 1))), number_format=".2f"
    )
    assert "0.33 * x" in text and "0.67" in text and "0.333" not in text


def test_formatted_number_stays_text():
    tree = make_stump(pc.Column("x"), 1)
    assert '> </svg>"1' in render_svg_text(tree, number_format='</svg>"{:g}')
    assert len(pc.to_text(tree, number_format="\n{}").splitlines()) == 3


@each_export
@pytest.mark.parametrize(
    "options",
    [
        {"missing_routes": "hide"},
        {"node_numbers": None},
        {"probability_of": "maybe"},
        {"probability_of": ["yes"]},
        {"number_format": "d"},
        {"number_format": "%.2f"},
        {"number_format": 2},
        {"number_format": {"windyy": ".1f"}},
        {"number_format": {"windy": ".1f"}},
    ],
)
def test_invalid_option_error_names_parameter(export, options):
    with pytest.raises(pc.PurecartError, match=next(iter(options))):
        export(fit_weather_tree(), **options)


@each_export
@pytest.mark.parametrize("year", [1960, 2024])
def test_date_threshold_has_no_time_of_day(export, year):
    tree = grow_stump([date(year, 1, day) for day in (1, 2, 3, 4)])
    for each in tree, pc.from_json(pc.to_json(tree)):
        assert f"{year}-01-02" in export(each)
        assert "12:00" not in export(each)
    assert "12:00" in export(tree, digits=None)


@each_export
def test_datetime_threshold_at_noon_keeps_its_time(export):
    tree = grow_stump([datetime(2024, 1, 2, hour) for hour in (10, 11, 13, 14)])
    for each in tree, pc.prune_same_class(tree), pickle.loads(pickle.dumps(tree)):
        assert "2024-01-02 12:00" in export(each)


def test_explanation_shows_exact_threshold_for_value_with_time():
    tree = grow_stump([date(2024, 1, day) for day in (1, 2, 3, 4)])
    assert "x <= 2024-01-02 (it" in pc.explain(tree, {"x": date(2024, 1, 1)}).text
    assert "x <= 2024-01-02 12:00" in pc.explain(tree, {"x": datetime(2024, 1, 2, 9)}).text


def test_svg_is_a_string_that_notebooks_display():
    svg = pc.to_svg(fit_weather_tree(), max_depth=1, direction="right")
    assert isinstance(svg, str)
    assert svg._repr_svg_() == svg == pickle.loads(pickle.dumps(svg))


def test_large_tree_and_rules_print_abbreviated():
    levels = list(range(5000))
    root = make_split(pc.Groups("x", [[k] for k in levels]), *[make_leaf(1, 1)] * len(levels))
    for tree in make_chain(2000), make_tree(root, pc.Column("x", "nominal", levels)):
        rules = pc.rules(tree)
        for text in str(tree), repr(rules):
            assert len(text) < 15_000
            assert "to_text" in text and f"{tree.n_leaves:,}" in text.splitlines()[-1]
        assert len(repr(tree.root)) < 1000
        assert pc.to_text(tree).count("→") == rules.to_text().count(" then ") == tree.n_leaves


def test_large_level_group_prints_abbreviated():
    levels = ["a, {b}", "it's", *(f"level{k}" for k in range(2000))]
    question = pc.Groups("x", [levels[:-1], levels[-1:]])
    column = pc.Column("x", "nominal", levels)
    tree = make_tree(make_split(question, make_leaf(1, 0), make_leaf(0, 1)), column)
    rules = pc.rules(tree)
    for text in str(tree), repr(rules), str(rules[0]), repr(rules[0]), repr(question):
        assert "level7, … 1,991 more" in text.replace("'", "")
        assert len(text) < 600
    assert "level1998" in pc.to_text(tree) and "level1998" in rules[0].to_text()


def test_small_tree_prints_in_full():
    assert str(make_chain(199)) == pc.to_text(make_chain(199))
    assert str(pc.rules(make_chain(199))) == pc.rules(make_chain(199)).to_text()


@pytest.mark.parametrize("export", [pc.to_text, pc.to_dot])
def test_max_leaves_collapses_subtrees(export):
    assert export(fit_weather_tree(), max_leaves=4).count("… 2 leaves") == 1


def test_candidates_print_best_first():
    table = pc.candidates(pc.c45(), WEATHER)
    names = [line.split()[0] for line in repr(table).splitlines()[1:]]
    assert names == ["outlook", "humidity", "windy", "temperature"]
    assert [row.column for row in table] == ["outlook", "temperature", "humidity", "windy"]
