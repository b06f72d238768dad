"""A `LeafModel` gives every node its value, and every pruner and edit its loss."""

import pickle
import sqlite3
from functools import partial

import numpy as np
import pytest
from attrs import evolve
from scipy import sparse

import purecart as pc
from purecart.sklearn import TreeClassifier, TreeRegressor, to_sklearn
from purecart.testing import laws


def fit_quantile(rows, level=0.9):
    return np.quantile(rows.y, level, weights=rows.weights, method="inverted_cdf")


def compute_pinball_loss(value, rows):
    return np.maximum(0.9 * (rows.y - value), 0.1 * (value - rows.y))


def fit_mean(rows):
    return np.average(rows.y, weights=rows.weights)


QUANTILE = pc.LeafModel(fit=fit_quantile, loss=compute_pinball_loss)
MEAN = pc.LeafModel(fit_mean, lambda value, rows: (rows.y - value) ** 2)
INTERVAL = pc.LeafModel(
    lambda rows: fit_quantile(rows, [0.1, 0.9]),
    lambda value, rows: compute_pinball_loss(value[1], rows),
    names=["low", "high"],
)


def make_data(seed=0, row_count=300, missing_fraction=0.0):
    rng = np.random.default_rng(seed)
    x = rng.random((row_count, 3))
    y = 3 * (x[:, 0] > 0.5) + rng.normal(size=row_count) * (1 + 2 * x[:, 1])
    x[rng.random(x.shape) < missing_fraction] = np.nan
    return pc.dataset(dict(zip("abc", x.T, strict=True)), y, rng.uniform(0.5, 2, row_count))


def make_strategy(leaf=QUANTILE, **settings):
    return evolve(pc.cart(max_depth=3, min_leaf=5, **settings), leaf=leaf)


def compute_mean_loss(tree, data):
    return np.average(compute_pinball_loss(pc.predict(tree, data), data), weights=data.weights)


@pytest.mark.parametrize("missing", [pc.Surrogates(), pc.Fractional()])
def test_every_node_holds_its_value_and_mean_loss(missing):
    data = make_data(missing_fraction=0.1)
    tree = pc.grow(make_strategy(missing=missing), data)
    for path, node in pc.paths(tree.root):
        rows = pc.rows_at(tree, data, path)
        losses = compute_pinball_loss(fit_quantile(rows), rows)
        assert node.summary.value == fit_quantile(rows)
        assert node.summary.impurity == pytest.approx(np.average(losses, weights=rows.weights))


@pytest.mark.parametrize("law", laws.STRATEGY_LAWS, ids=lambda law: law.__name__)
def test_strategy_laws_hold(law):
    law(make_strategy(MEAN, missing=pc.Fractional()), make_data(missing_fraction=0.1))


def test_rows_that_differ_only_in_extras_have_a_fixed_order():
    extra = np.arange(8.0)
    data = pc.dataset({"x": [0, 1] * 4}, [0.0, 1.0] * 4, extras={"z": extra})
    first = pc.LeafModel(lambda rows: rows["z"][0], lambda value, rows: rows["z"])
    laws.row_order_changes_nothing(evolve(pc.cart(), leaf=first), data)


def test_batches_equal_single_trees():
    strategy, datasets = make_strategy(INTERVAL), [make_data(0), make_data(1)]
    assert pc.grow_many(strategy, datasets) == tuple(pc.grow(strategy, each) for each in datasets)


def test_single_steps_fit_the_model():
    data, strategy = make_data(), make_strategy()
    root = pc.grow(strategy, data).root
    assert pc.summarise(strategy, data) == root.summary
    children = pc.best_split(strategy, data).children
    assert [child.summary for child in children] == [child.summary for child in root.children]


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_node_rows_are_complete_datasets(convert):
    x = np.random.default_rng(0).random((200, 4))
    x[x < 0.85] = 0
    data, seen = pc.dataset(convert(x), x[:, 0] + x[:, 1]), []
    model = pc.LeafModel(lambda rows: seen.append(rows) or 0, lambda value, rows: rows.y)
    pc.grow(make_strategy(model), data)
    assert [rows.depth for rows in seen[:3]] == [0, 1, 1]
    assert seen[1].whole is data
    for rows in seen:
        expected = x[rows.positions]
        np.testing.assert_array_equal(rows.column(1), expected[:, 1])
        np.testing.assert_array_equal(rows.take([0, -1]).cells, expected[[0, -1]])
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(rows)).cells, expected)
        assert pc.grow(pc.cart(), rows) == pc.grow(pc.cart(), evolve(rows, cells=expected))


def test_non_finite_value_is_replaced_by_the_parents():
    data = pc.dataset({"x": range(6)}, [0.0, 1.0, 10.0, 11.0, 12.0, 13.0])
    model = evolve(MEAN, fit=lambda rows: rows.y.mean() if len(rows) > 2 else np.nan)
    strategy = evolve(pc.cart(), leaf=model)
    tree = pc.grow(strategy, data)
    assert pc.predict(tree, data).tolist() == [47 / 6] * 2 + [11.5] * 4
    assert tree.root.children[0].summary.impurity == pytest.approx((47 / 6 - 0.5) ** 2 + 0.25)
    assert pc.grow_node(strategy, data) == tree.root


def test_non_finite_value_of_row_statistics_is_replaced_by_the_parents():
    statistics = pc.RowStatistics(
        lambda data: [data.y], value=lambda row: row[1] / row[0] if row[0] > 2 else np.nan
    )
    criterion = pc.from_table_score(
        lambda table: (table[:, 1] ** 2 / table[:, 0]).sum(), statistics
    )
    data = pc.dataset({"x": range(6)}, [0.0, 1.0, 10.0, 11.0, 12.0, 13.0])
    tree = pc.grow(pc.cart(criterion), data)
    assert pc.predict(tree, data) == pytest.approx([47 / 6] * 2 + [11.5] * 4)
    assert pc.grow_node(pc.cart(criterion), data) == tree.root
    assert pc.refit(tree, data, pc.cart(criterion)) == tree
    assert '"format": 1' in pc.to_json(tree)


def test_validation_errors_are_the_models_loss():
    strategy, validation = make_strategy(), make_data(1)
    tree = pc.grow(strategy, make_data())
    path = pc.cost_complexity_path(tree)
    members = [path[index] for index in range(len(path))]
    choice = pc.choose_size(tree, validation=validation, strategy=strategy)
    assert choice.errors == pytest.approx([compute_mean_loss(m, validation) for m in members])
    assert path.risks == pytest.approx([compute_mean_loss(m, make_data()) for m in members])
    pruned = pc.prune_reduced_error(tree, validation, strategy)
    assert laws.is_pruning_of(pruned, tree)
    assert compute_mean_loss(pruned, validation) <= min(choice.errors) + 1e-12


@pytest.mark.parametrize("offset", [0, -100])
def test_squared_loss_reproduces_built_in_pruning(offset):
    model = evolve(MEAN, loss=lambda value, rows: (rows.y - value) ** 2 + offset)
    data, strategies = make_data(), (make_strategy(model), make_strategy(None))
    actual, expected = (pc.cross_validate(strategy, data) for strategy in strategies)
    assert np.subtract(actual.errors, offset) == pytest.approx(expected.errors)
    assert actual.standard_errors == pytest.approx(expected.standard_errors)
    assert pc.fit(strategies[0], data).n_leaves == expected.tree.n_leaves > 1
    actual, expected = (pc.fit(evolve(s, prune=pc.prune_reduced_error), data) for s in strategies)
    assert pc.predict(actual, data) == pytest.approx(pc.predict(expected, data))


@pytest.mark.parametrize(
    "operation",
    [
        pc.refit,
        partial(pc.refit, strategy=pc.cart()),
        pc.prune_reduced_error,
        lambda tree, data: pc.choose_size(tree, validation=data),
        lambda tree, data: pc.choose_size(tree, data, lambda rows: tree),
        lambda tree, data: pc.graft(tree, data, (0,), pc.Leaf()),
        lambda tree, data: pc.force(tree, data, (), "b"),
        lambda tree, data: pc.regrow(tree, data, (0,), pc.cart()),
    ],
)
def test_operations_that_need_the_loss_ask_for_the_strategy(operation):
    data = make_data()
    tree = pc.from_json(pc.to_json(pc.grow(make_strategy(), data)))
    with pytest.raises(pc.SettingError, match=r"LeafModel.*strategy="):
        operation(tree, data)


def test_edits_fit_the_model():
    data, strategy = make_data(), make_strategy(INTERVAL)
    tree, other = pc.grow(strategy, data), make_data(1, row_count=5)
    assert pc.refit(tree, data, strategy) == tree
    assert pc.regrow(pc.snip(tree, (0,)), data, (0,), strategy) == tree
    assert pc.force(tree, data, (), "b", strategy).root.summary == tree.root.summary
    assert pc.inspect_node(tree, data, (0,), strategy).outcome == "split"
    refitted = pc.refit(tree, other, strategy)
    assert refitted.root.summary.value == tuple(fit_quantile(other, [0.1, 0.9]))
    assert np.isin(pc.predict(refitted, data), other.y).all()


def test_class_target_gives_a_vector():
    iris = pc.dataset(pc.datasets.iris(), target="class")
    laplace = pc.LeafModel(
        lambda rows: (np.bincount(rows.y, rows.weights, 3) + 1) / (rows.weights.sum() + 3),
        lambda value, rows: -np.log(value[rows.y]),
    )
    tree = pc.fit(evolve(pc.cart(), leaf=laplace), iris)
    assert pc.predict(tree, iris)[0].tolist() == [51 / 53, 1 / 53, 1 / 53]
    assert pc.from_json(pc.to_json(tree)) == pickle.loads(pickle.dumps(tree)) == tree
    with pytest.raises(pc.SettingError, match="needs classes"):
        pc.fit(evolve(pc.c45(), leaf=laplace), iris)


@pytest.mark.parametrize("model", [QUANTILE, INTERVAL])
def test_saved_trees_and_strategies_load(model):
    strategy = make_strategy(model)
    grown = pc.grow(strategy, make_data())
    text = pc.to_json(grown)
    assert '"format": 2' in text
    assert pc.from_json(text) == pc.from_json(text.replace("\n", " ")) == grown
    for value in (grown, pc.from_json(text), strategy):
        assert pickle.loads(pickle.dumps(value)) == value
    cited = pc.to_json(grown, strategy=strategy, data=make_data())
    assert pc.from_json(cited) == grown
    assert pc.strategy_from_json(cited, [model]) == strategy
    with pytest.raises(pc.TreeError, match="leaf_outputs"):
        pc.from_json(text.replace('"format": 2', '"format": 1'))


def test_exports_give_the_vector():
    data = make_data()
    tree, row = pc.grow(make_strategy(INTERVAL), data), {"a": 0.2, "b": 0.7, "c": 0.4}
    [expected], namespace = pc.predict(tree, row).tolist(), {}
    exec(pc.to_python(tree), namespace)
    assert list(namespace["predict"](row)) == expected
    assert list(pc.explain(tree, row).prediction) == expected
    query = f"SELECT {pc.to_sql(tree, 'sqlite', of='high')} FROM (SELECT .2 a, .7 b, .4 c)"
    connection = sqlite3.connect(":memory:")
    assert connection.execute(query).fetchone() == (expected[1],)
    connection.close()
    for export in (pc.to_text, pc.to_svg, pc.rules):
        assert "low, high" in str(export(tree))
    narrow = np.float32([[0.2, 0.7, 0.4]])
    assert pc.predict(tree, narrow).tolist() == [expected]


def test_size_limit_and_shrinkage_use_the_loss():
    data, strategy = make_data(), make_strategy()
    tree = pc.grow(strategy, data)
    small, member = pc.prune_to_size(tree, 4), pc.prune_cost_complexity(tree, leaves=4)
    assert compute_mean_loss(small, data) <= compute_mean_loss(member, data)
    step = pc.CrossValidatedShrinkage(pc.CrossValidated(folds=2), folds=3)
    actual, expected = (pc.fit(evolve(make_strategy(m), prune=step), data) for m in (MEAN, None))
    assert pc.predict(actual, data) == pytest.approx(pc.predict(expected, data))


def test_estimators_predict_the_vector_or_reject_the_model():
    data, strategy = make_data(), make_strategy(INTERVAL, missing=pc.LearnedSide())
    model = TreeRegressor(strategy).fit(data.cells, data.y)
    predictions = model.predict(data.cells)
    assert predictions.shape == (300, 2)
    np.testing.assert_array_equal(to_sklearn(model).predict(data.cells), predictions)
    with pytest.raises(pc.SettingError, match="LeafModel"):
        TreeClassifier(strategy).fit(data.cells, data.y > 0)


def test_linear_leaves_are_a_leaf_step():
    data = make_data()
    as_leaf, as_finish = make_strategy(pc.LinearLeaves()), make_strategy(None)
    as_finish = evolve(as_finish, finish=pc.LinearLeaves())
    tree = pc.fit(as_leaf, data)
    assert tree == pc.fit(as_finish, data)
    assert pc.refit(tree, make_data(1), as_leaf) == pc.refit(tree, make_data(1), as_finish)
    assert pc.grow_node(as_leaf, data) == pc.grow(as_finish, data).root


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fit": lambda rows: np.nan}, "nan for the root"),
        ({"fit": lambda rows: None}, "must return a number or a vector"),
        ({"fit": lambda rows: np.ones((2, 2))}, r"shape \(2, 2\)"),
        ({"fit": lambda rows: [0] * (1 + rows.depth)}, "2 number.s. at depth 1"),
        ({"names": ["a", "b"]}, "names="),
        ({"loss": lambda value, rows: 1.0}, "one number for each of the 300 rows"),
        ({"loss": lambda value, rows: rows.y * np.inf}, "must be finite"),
    ],
)
def test_invalid_results_are_rejected(changes, message):
    with pytest.raises(pc.SettingError, match=message):
        pc.grow(make_strategy(evolve(QUANTILE, **changes)), make_data())


def test_incompatible_settings_are_rejected():
    with pytest.raises(pc.PurecartError, match="leaf takes a step such as LeafModel"):
        make_strategy(fit_mean)
    with pytest.raises(pc.SettingError, match="priors and loss"):
        make_strategy(priors="balanced")
    with pytest.raises(pc.PurecartError, match="Monotonic"):
        pc.grow(pc.monotonic(make_strategy(), {"a": 1}), make_data())
    with pytest.raises(pc.SettingError, match="LinearLeaves"):
        pc.grow(evolve(make_strategy(), finish=pc.LinearLeaves()), make_data())
