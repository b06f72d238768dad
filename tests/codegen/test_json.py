"""Saved trees round-trip exactly, and damaged files raise TreeError."""

import json
import math
from contextlib import suppress
from pathlib import Path

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
from purecart.testing import trees
from tests.codegen.helpers import make_chain, make_leaf, make_schema, make_split, make_stump

FIXTURES = Path(__file__).parent / "fixtures"
pytestmark = pytest.mark.filterwarnings("error")


def load_without_fingerprint(name):
    document = json.loads((FIXTURES / f"{name}.json").read_text())
    del document["fingerprint"]
    return document


@given(trees(hostile=True))
def test_round_trip_is_exact(tree):
    text = pc.to_json(tree)
    loaded = pc.from_json(text)
    assert loaded == tree
    assert repr(loaded.root) == repr(tree.root)
    assert pc.to_json(loaded) == text
    assert text.isascii()


@given(trees(hostile=True))
def test_output_is_strict_json_with_one_node_per_line(tree):
    text = pc.to_json(tree)
    document = json.loads(text, parse_constant=pytest.fail)
    lines = text.splitlines()[-2 - len(tree.nodes) : -2]
    assert [json.loads(line.rstrip(",")) for line in lines] == document["nodes"]
    assert document["fingerprint"] == pc.fingerprint(tree)


@given(trees(max_splits=2), trees(max_splits=2))
def test_fingerprints_are_equal_only_for_equal_trees(one, other):
    assert (pc.fingerprint(one) == pc.fingerprint(other)) == (one == other)


def test_field_before_fingerprint_is_detected_as_edit():
    text = pc.to_json(pc.grow(pc.cart(), pc.dataset({"x": [0, 1]}, [0.0, 1.0])))
    with pytest.raises(pc.TreeError, match="has changed"):
        pc.from_json(text.replace('"format": 1,', '"format": 1, "signs": {"x": -1},'))


def test_negative_zero_loads_as_zero():
    tree = pc.grow(pc.cart(), pc.dataset({"x": [-1, 1]}, [0.0, 1.0]))
    assert repr(pc.from_json(pc.to_json(tree).replace(": 0.0", ": -0.0")).root) == repr(tree.root)


def test_infinities_and_all_level_types_round_trip():
    levels = ["Infinity", math.inf, -math.inf, "1", True, 2, 3.0, 10**30, "\ud800", ""]
    columns = pc.Column("x"), pc.Column("k", "nominal", levels)
    surrogate = pc.Surrogate(pc.Groups("k", [levels[:2], levels[2:]]), True, 1, -math.inf)
    for threshold in math.inf, -math.inf, 5e-324:
        root = make_split(
            pc.Threshold("x", threshold), [make_leaf(0, 10), make_leaf(1, 10)], (1, 0), [surrogate]
        )
        tree = pc.Tree(root, make_schema(*columns, classes=levels))
        json.loads(pc.to_json(tree), parse_constant=pytest.fail)
        assert pc.from_json(pc.to_json(tree)) == tree


def test_equal_trees_serialise_identically():
    spellings = [
        ([0.0, 1.0], [[0], [1]]),
        ([-0.0, 1.0], [[False], [True]]),
        ([0.0, 1.0], [[-0.0], [1.0]]),
    ]
    equal_trees = [
        make_stump(pc.Column("x", "nominal", v), pc.Groups("x", g)) for v, g in spellings
    ]
    assert len(set(equal_trees)) == len(set(map(pc.to_json, equal_trees))) == 1


def test_tree_of_depth_10000_round_trips():
    tree = make_chain(10_000, (0, 1))
    assert pc.from_json(pc.to_json(tree)) == tree


@pytest.mark.parametrize(
    ("name", "row", "prediction"),
    [
        ("weather", {"outlook": "sunny", "humidity": "high", "windy": None}, "no"),
        ("classes", {"day": None, "size": "s", "x": 0, "kind": 2}, True),
        ("values", {"u": 2, "wait": None}, 3.5),
    ],
)
def test_files_of_format_1_still_load(name, row, prediction):
    text = (FIXTURES / f"{name}.json").read_text()
    tree = pc.from_json(text)
    assert pc.predict(tree, row).tolist() == [prediction]
    assert pc.to_json(tree) == text


def test_layout_and_encoding_do_not_matter():
    text = (FIXTURES / "classes.json").read_text()
    forms = [text.replace("\n", "\r\n"), "\ufeff" + text, text.encode("utf-8-sig")]
    forms += [text.encode("utf-16"), json.dumps(json.loads(text), indent=2, sort_keys=True)]
    forms += [text.replace(".0,", ","), json.dumps(load_without_fingerprint("classes"))]
    assert set(map(pc.from_json, forms)) == {pc.from_json(text)}


def test_truncated_text_raises():
    text = (FIXTURES / "values.json").read_text().rstrip()
    for length in range(len(text)):
        with pytest.raises(pc.TreeError, match="truncated"):
            pc.from_json(text[:length])


def test_fingerprint_detects_valid_edit():
    text = (FIXTURES / "weather.json").read_text()
    for edited in text.replace("[5.0, 9.0]", "[5.0, 8.0]"), text.replace("sunny", "foggy"):
        with pytest.raises(pc.TreeError, match="has changed"):
            pc.from_json(edited)


def set_path(document, path, value):
    *steps, last = path
    for step in steps:
        document = document[step]
    if value is ...:
        del document[last]
    else:
        document[last] = value


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format"], 3, "upgrade purecart"),
        (["format"], 2, "leaf_outputs"),
        (["format"], True, "damaged"),
        (["purecart"], ..., "not a saved tree"),
        (["nodes"], [], "lists 0"),
        (["nodes", 7], ..., "lists 7"),
        (["nodes", 2, "children"], [0, 5], "own ancestor"),
        (["nodes", 3, "children"], [4, 5], "shared"),
        (["nodes", 3, "children"], [6, 10**30], "children"),
        (["nodes", 0, "children"], [True, 2, 3], r"`int`, got `bool`.*nodes\[0\].children\[0\]"),
        (["nodes", 4, "id"], 5, "Node 4 has the id 5"),
        (["nodes", 4, "counts"], ..., r"missing required field `counts`.*nodes\[4\]"),
        (["nodes", 4, "counts"], [1], "2 number"),
        (["nodes", 4, "counts"], [-1, 2], "below 0"),
        (["nodes", 4, "counts"], [1e308, 1e308], "finite"),
        (["nodes", 4, "counts"], ["1", 2], r"`float`, got `str`.*nodes\[4\].counts\[0\]"),
        (["nodes", 4, "shares"], [-1, 2], "(?i)probabilities|shares"),
        (["nodes", 4, "__class__"], "os.system", "unknown field `__class__`"),
        (["nodes", 0, "fallback"], [1, 1, 1], "add up to 1"),
        (["nodes", 0, "gain"], math.nan, "not JSON"),
        (["nodes", 0, "question", "column"], "sky", "'sky'"),
        (["nodes", 0, "question", "groups", 0], ["fog"], "no level 'fog'"),
        (["nodes", 0, "question", "cut"], 1, "A question has the fields"),
        (["nodes", 0, "gain"], ..., "Node 0 has only some of the fields"),
        (["nodes", 4, "children"], [], "Node 4 has only some of the fields"),
        (["nodes", 4, "surrogates"], [], "no 'question'"),
        (["nodes", 4, "\ud800"], 1, "damaged"),
        (["columns", 0, "kind"], "colour", "'colour'"),
        (["loss"], [[0, 1]], "loss"),
    ],
)
def test_error_names_invalid_field(path, value, message):
    document = load_without_fingerprint("weather")
    set_path(document, path, value)
    with pytest.raises(pc.TreeError, match=message):
        pc.from_json(json.dumps(document))


def test_error_names_invalid_node_in_large_file():
    text = pc.to_json(make_chain(1500, (0, 1)))
    last = [node for node in json.loads(text)["nodes"] if "children" in node][-1]["id"]
    for key, value, message in ("id", 0, "the id 0"), ("children", [1, 2], "the children"):
        document = json.loads(text)
        set_path(document, ["nodes", last, key], value)
        with pytest.raises(pc.TreeError, match=f"Node {last} has {message}"):
            pc.from_json(json.dumps(document))


@pytest.mark.parametrize(
    "text", ["[" * 100_000, "9" * 10_000, "null", "[]", b"\xff\x00\xfe"], ids=len
)
def test_non_tree_text_raises(text):
    with pytest.raises(pc.TreeError):
        pc.from_json(text)


def iter_paths(value, path=()):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield (*path, key)
        yield from iter_paths(value[key], (*path, key))


INVALID_VALUES = [
    ...,
    None,
    True,
    -1,
    0,
    1e308,
    10**400,
    "",
    "x",
    "Infinity",
    [],
    [[]],
    {},
    {"float": []},
]


def assert_rejected_or_valid(text):
    with suppress(pc.TreeError):
        tree = pc.from_json(text)
        try:
            assert pc.from_json(pc.to_json(tree)) == tree
            pc.predict(tree, [dict.fromkeys([*tree.schema.positions, "other"])])
        except pc.PurecartError as error:
            pytest.fail(f"A tree that loaded is unusable: {error}")


@pytest.mark.parametrize("name", ["classes", "values"])
def test_invalid_value_at_any_path_raises_only_tree_error(name):
    text = json.dumps(load_without_fingerprint(name))
    for path in iter_paths(json.loads(text)):
        for invalid_value in INVALID_VALUES:
            document = json.loads(text)
            set_path(document, path, invalid_value)
            assert_rejected_or_valid(json.dumps(document))


@settings(max_examples=100)
@given(st.data(), trees(max_splits=3))
def test_spliced_text_raises_only_tree_error(data, tree):
    text = pc.to_json(tree)
    start, source = (data.draw(st.integers(0, len(text))) for _ in range(2))
    lengths = st.integers(0, 30)
    patch = data.draw(st.text(max_size=3) | lengths.map(lambda n: text[source : source + n]))
    assert_rejected_or_valid(text[:start] + patch + text[start + data.draw(lengths) :])


def test_invalid_arguments_raise():
    tree = make_stump(pc.Column("x"), pc.Threshold("x", 0))
    with pytest.raises(pc.TreeError, match="NaN"):
        pc.to_json(evolve(tree, root=evolve(tree.root, gain=math.nan)))
    with pytest.raises(pc.TreeError, match="criterion"):
        pc.to_json(evolve(tree, criterion=pc.gini))
    with pytest.raises(TypeError, match="contents"):
        pc.from_json(FIXTURES / "weather.json")
