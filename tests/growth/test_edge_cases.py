"""Inputs that break other tree libraries: arithmetic, ties, weights, sizes and depth."""

import datetime as dt
import pickle
import tracemalloc

import attrs
import numpy as np
import pytest

import purecart as pc

RECIPES = pytest.mark.parametrize(
    "strategy", [pc.id3(), pc.c45(), pc.cart()], ids=["id3", "c45", "cart"]
)
START = dt.datetime(2023, 11, 14, 22, 13, 20)


def grow_on_column(x, y, strategy=None, **options):
    return pc.grow(strategy or pc.cart(), pc.dataset({"x": x}, y, **options))


@RECIPES
@pytest.mark.parametrize(
    ("u", "v"),
    [
        (1e-9, 2e-9),
        (0.0, 5e-324),
        (1.0, 1.0 + 2**-52),
        (1700000000, 1700000001),
        (START, START + dt.timedelta(seconds=1)),
        (1e308, 1.7e308),
        (-1.7e308, 1.7e308),
        (1.0, np.inf),
        (-np.inf, -1.0),
        (-np.inf, -1e308),
        (-np.inf, np.inf),
    ],
)
def test_threshold_between_any_two_values_is_finite(strategy, u, v):
    x, y = [u] * 4 + [v] * 4, list("aaaabbbb")
    tree = grow_on_column(x, y, strategy)
    assert tree.n_leaves == 2
    assert np.isfinite(tree.root.question.cut)
    assert pc.predict(tree, {"x": x}).tolist() == y


def test_threshold_is_inclusive_decimal_midpoint():
    tree = grow_on_column([0.1, 0.2], ["a", "b"])
    assert tree.root.question.cut == 0.15
    assert pc.predict(tree, {"x": [0.15, np.nextafter(0.15, 1)]}).tolist() == ["a", "b"]


@pytest.mark.parametrize("criterion", [pc.squared_error, pc.absolute_error], ids=repr)
@pytest.mark.parametrize(("low", "high"), [(0, 1e-9), (0, 1e-140), (1e9, 1e9 + 1), (0, 1e140)])
def test_threshold_ignores_target_scale_and_offset(criterion, low, high):
    tree = grow_on_column(range(8), np.repeat([low, high], 4).astype(float), pc.cart(criterion))
    assert (tree.n_leaves, tree.root.question.cut) == (2, 3.5)
    assert [leaf.summary.value for leaf in tree.root.children] == [low, high]


def test_variance_ignores_target_offset():
    assert grow_on_column(range(8), np.repeat([1e9, 1e9 + 1], 4)).root.summary.impurity == 0.25


def test_target_outlier_preserves_small_differences():
    y = np.append(np.repeat([0, 1e-6], 500), 1e15)
    tree = grow_on_column(range(1001), y)
    assert tree.n_leaves == 3
    assert pc.predict(tree, {"x": range(1001)}).tolist() == y.tolist()


@pytest.mark.parametrize("values", [10, 200])
def test_absolute_error_threshold_ignores_target_sentinel(values):
    rng = np.random.default_rng(0)
    x = rng.integers(0, values, 5000)
    y = np.append(999_999_999_999, rng.normal(size=4999) / 3 + (x[1:] >= 4))
    assert grow_on_column(x, y, pc.cart(pc.absolute_error, max_depth=1)).root.question.cut == 3.5


def test_single_positive_row_is_isolated():
    rows = 300_000
    table = {"middle": np.roll(np.arange(rows), rows // 2), "edge": np.arange(rows)}
    tree = pc.grow(pc.cart(), pc.dataset(table, np.arange(rows) == 0))
    assert tree.root.question == pc.Threshold("edge", 0.5)


@RECIPES
def test_identical_columns_tie_by_position_or_name(strategy):
    x, y = [0, 0, 0, 1, 1, 1], list("aaabbb")
    for names in ("qp", "pq"):
        data = pc.dataset(dict.fromkeys(names, x), y)
        assert pc.grow(strategy, data).root.question.column == names[0]
        named = attrs.evolve(strategy, ties=pc.by_name)
        assert pc.grow(named, data).root.question.column == "p"


def test_tied_thresholds_resolve_to_lowest():
    assert grow_on_column(range(3000), np.repeat([0, 1, 0], 1000)).root.question.cut == 999.5


def test_xor_is_learned_unless_a_gain_is_required():
    data = pc.dataset({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [0, 1, 1, 0])
    assert pc.grow(pc.cart(), data).n_leaves == 4
    assert pc.grow(pc.cart(min_gain=0), data).n_leaves == 1


@pytest.mark.parametrize("strategy", [pc.cart(min_leaf=2), pc.c45()], ids=["cart", "c45"])
def test_size_limits_count_weight(strategy):
    assert grow_on_column([0, 1], ["a", "b"], strategy, weights=[5, 5]).n_leaves == 2
    with pytest.raises(pc.SettingError, match="Size limits count weight"):
        grow_on_column(range(40), np.arange(40) > 9, strategy, weights=np.full(40, 1 / 40))


def test_size_limits_can_count_rows():
    assert (
        grow_on_column(
            [0, 1], ["a", "b"], pc.cart(min_leaf=2, sizes="rows"), weights=[5, 5]
        ).n_leaves
        == 1
    )


@pytest.mark.parametrize("scale", [1e-120, 1e-9, 1e9, 1e120])
@pytest.mark.parametrize("criterion", [pc.gini, pc.entropy], ids=repr)
def test_questions_ignore_weight_scale(criterion, scale):
    strategy = pc.cart(criterion, missing=pc.Majority())
    trees = [
        pc.grow(strategy, pc.dataset(pc.datasets.labor(), "class", np.full(57, w)))
        for w in (1.0, scale)
    ]
    assert len({tuple(n.question for n in t.nodes if n.children) for t in trees}) == 1


def test_siblings_with_same_class_are_not_merged():
    tree = grow_on_column([0, 0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 0, 0, 1])
    assert pc.predict_proba(tree, {"x": [0, 1]})[:, 1].tolist() == [0, 1 / 3]
    assert pc.predict(tree, {"x": [0, 1]}).dtype.kind == "i"


@RECIPES
def test_unseen_level_is_routed_as_missing(strategy):
    tree = pc.grow(strategy, pc.dataset(pc.datasets.weather(), "play"))
    rows = {"outlook": ["fog", None], "temperature": ["hot"] * 2, "humidity": ["high"] * 2}
    fog, missing = pc.predict_proba(tree, {**rows, "windy": ["TRUE"] * 2})
    assert fog.tolist() == missing.tolist()
    assert fog.sum() == pytest.approx(1)


@RECIPES
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1], ["a"]),
        ([1, 2, 3, 4], list("aaaa")),
        ([None] * 4, list("abab")),
        ([np.nan] * 4, list("abab")),
        ([7] * 4, list("abab")),
        (["k"] * 4, list("abab")),
    ],
)
def test_degenerate_table_gives_leaf(strategy, x, y):
    tree = pc.fit(strategy, pc.dataset({"x": x}, y))
    assert tree.n_leaves == 1
    assert pc.predict(tree, {"x": x}).tolist() == ["a"] * len(x)


def test_table_without_features_gives_leaf():
    assert pc.grow(pc.cart(), pc.dataset({"y": [1.0, 3.0]}, "y")).root.summary.value == 2


def test_depth_5000_needs_no_recursion():
    x = np.arange(5000)
    tree = grow_on_column(x, x % 2)
    assert (tree.depth, tree.n_leaves) == (4999, 5000)
    assert (pc.predict(tree, {"x": x}) == x % 2).all()
    assert pickle.loads(pickle.dumps(tree)) == tree


@RECIPES
@pytest.mark.parametrize(("levels", "classes"), [(10_000, 2), (10_000, 5), (40, 3)])
def test_many_levels_are_grouped(strategy, levels, classes):
    code = np.arange(50_000) % levels
    x = np.char.add("k", code.astype(str))
    y = np.random.default_rng(0).integers(0, classes, levels)[code]
    tree = grow_on_column(x, y, strategy)
    assert (pc.predict(tree, {"x": x}) == y).all()
    assert tree.n_leaves in (classes, levels)


def test_memory_for_1000_classes_is_proportional_to_tree():
    x = np.random.default_rng(0).random((3000, 3))
    data = pc.dataset(x, np.arange(3000) % 1000, task="classification")
    pc.grow(pc.cart(pc.entropy, max_depth=1), data)
    tracemalloc.start()
    tree = pc.grow(pc.cart(pc.entropy), data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (pc.predict(tree, x) == data.y).all()
    assert peak < 8 * (8 * 1000 * len(tree.nodes))


def test_dataset_is_independent_of_input_arrays():
    x, y = np.arange(8.0)[:, None], np.repeat([0, 1], 4)
    data = pc.dataset(x, y)
    before = pc.grow(pc.cart(), data)
    x[:], y[:] = 0, 0
    assert pc.grow(pc.cart(), data) == before
    assert before.n_leaves == 2
