"""`ctree()` and its steps."""

import pickle

import numpy as np
import pytest
from attrs import evolve
from scipy import sparse, stats

import purecart as pc
from purecart.criteria.association import compute_log_p_values
from purecart.testing import check_strategy, laws
from tests.conformance.test_ctree import create_dataset, create_table

DATA = create_dataset(create_table(3, has_missing=True, has_weights=True, row_count=900))


def get_p_value(x, y):
    return pc.candidates(pc.ctree(min_leaf=1), pc.dataset({"x": x}, y))[0].p_value


def test_p_values_follow_from_the_classical_statistics():
    rng = np.random.default_rng(0)
    (x, y), (levels, classes) = rng.normal(size=(2, 60)), rng.choice(list("abc"), (2, 60))
    correlation = np.corrcoef(x, y)[0, 1]
    assert get_p_value(x, y) == pytest.approx(stats.chi2.sf(59 * correlation**2, 1))
    f_ratio = stats.f_oneway(*(y[levels == level] for level in "abc")).statistic
    expected = stats.chi2.sf(59 * 2 * f_ratio / (2 * f_ratio + 57), 2)
    assert get_p_value(levels, y) == get_p_value(y, levels) == pytest.approx(expected)
    chi_square = stats.chi2_contingency(stats.contingency.crosstab(levels, classes).count).statistic
    assert get_p_value(levels, classes) == pytest.approx(stats.chi2.sf(chi_square * 59 / 60, 4))


def test_log_p_values_do_not_underflow():
    statistics = np.array([1300.0, 1400, 1e4, 1e8])
    expected = np.log(2) + stats.norm.logsf(np.sqrt(statistics))
    assert compute_log_p_values(statistics, np.ones(4, int)) == pytest.approx(expected, rel=1e-12)


def test_laws_hold():
    # The test of a numeric column is linear in its values, so a monotone map changes it.
    strategy = pc.ctree(alpha=0.9, min_split=2, min_leaf=1)
    check_strategy(strategy, data=None, skip=[laws.monotone_map_keeps_the_partition], examples=8)
    for law in set(laws.STRATEGY_LAWS) - {laws.monotone_map_keeps_the_partition}:
        law(pc.ctree(), DATA)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_partition_is_independent_of_units(scale):
    table = create_table(0, has_missing=True, has_weights=False, row_count=400)
    scaled = table.assign(a=table.a * scale, y=table.y * scale**0.5)
    expected, actual = (
        pc.apply(pc.grow(pc.ctree(), data), data) for data in map(create_dataset, (table, scaled))
    )
    assert len(set(expected)) > 3
    assert actual.tolist() == expected.tolist()


def test_second_column_is_tried_if_the_best_has_no_question():
    y = np.r_[np.full(5, 100.0), np.zeros(95)]
    data = pc.dataset({"rare": y > 0, "weak": np.arange(100) < 30}, y)
    assert pc.best_split(pc.ctree(), data).question.column == "weak"
    assert pc.best_split(evolve(pc.ctree(), select=pc.IndependenceTest(attempts=1)), data) is None


def test_inspection_shows_p_values():
    tree = pc.grow(pc.ctree(), DATA)
    root = pc.inspect_node(tree, DATA, (), pc.ctree())
    assert "p-value" in repr(root)
    assert root.candidates.best.p_value == min(root.candidates.table["p_value"]) < 0.05
    stump = pc.grow(pc.ctree(1e-200), DATA)
    assert pc.inspect_node(stump, DATA, (), pc.ctree(1e-200)).step == pc.IndependenceTest(1e-200)


def test_min_share_equals_min_leaf_at_each_node():
    strategy = evolve(pc.cart(max_depth=4), propose=pc.MinShare(0.3, pc.Search(nominal=None)))

    def grow_by_min_leaf(data):
        min_leaf = np.ceil(0.3 * data.weights.sum())
        split = pc.best_split(
            evolve(strategy, propose=pc.Search(nominal=None), min_leaf=min_leaf), data
        )
        if split is None:
            return pc.Leaf(pc.summarise(strategy, data))
        return split.with_children(map(grow_by_min_leaf, pc.partition(data, split)))

    assert pc.grow(strategy, DATA).root == grow_by_min_leaf(DATA)


def test_ctree_works_with_edits_storage_and_wrappers():
    tree = pc.fit(pickle.loads(pickle.dumps(pc.ctree())), DATA)
    assert pc.regrow(pc.snip(tree, (0,)), DATA, (0,), pc.ctree()).n_leaves == tree.n_leaves > 5
    assert pc.from_json(pc.to_json(tree)) == tree
    assert pc.grow(pc.best_first(pc.ctree(), 4), DATA).n_leaves == 4
    stumps = (pc.random_columns(pc.ctree(max_depth=3), 1, seed=seed) for seed in range(8))
    assert len({pc.grow(stump, DATA).root.question.column for stump in stumps}) > 2
    x = np.random.default_rng(0).poisson(0.3, (2000, 5)).astype(float)
    y = x @ np.arange(5.0)
    expected = pc.grow(pc.ctree(), pc.dataset(x, y))
    assert pc.grow(pc.ctree(), pc.dataset(sparse.csr_array(x), y)) == expected
    assert pc.grow(evolve(pc.ctree(), storage=pc.Binned()), pc.dataset(x, y)) == expected


def test_invalid_settings_are_rejected():
    with pytest.raises(pc.SettingError, match="alpha"):
        pc.ctree(alpha=5)
    with pytest.raises(pc.SettingError, match="one target"):
        pc.grow(pc.ctree(), pc.dataset({"x": np.arange(30) % 7}, np.arange(60.0).reshape(30, 2)))


def test_infinite_values_are_left_out_of_the_test():
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    with_infinity = get_p_value(np.r_[x, np.inf, -np.inf], np.r_[y, 5, 7])
    assert with_infinity == pytest.approx(get_p_value(x, y))


def test_constraints_reach_each_group_of_nodes():
    data = create_dataset(create_table(0, has_missing=False, has_weights=True))
    decreasing = pc.grow(pc.monotonic(pc.ctree(), {"a": -1}), data)
    grid = {
        "a": np.linspace(-3, 3, 50),
        "b": [0] * 50,
        "nominal": ["a"] * 50,
        "ordinal": ["c"] * 50,
    }
    assert decreasing.n_leaves > 1
    assert (np.diff(pc.predict(decreasing, grid)) <= 0).all()
    assert pc.grow(pc.random_cuts(pc.ctree()), data).n_leaves > 3
