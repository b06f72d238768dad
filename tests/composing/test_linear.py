"""Linear questions and linear models, from growth through pruning to the exports."""

import sqlite3

import numpy as np
import pytest
from attrs import evolve

import purecart as pc
from tests.composing.helpers import IRIS, list_questions, make_dataset, shuffle_rows


def add_linear_cuts(strategy):
    return evolve(strategy, propose=pc.Together(strategy.propose, pc.LinearCuts()))


def add_linear_leaves(strategy):
    return evolve(strategy, finish=pc.LinearLeaves())


def sample_normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def is_linear(question):
    return isinstance(question, pc.Linear)


LINEAR_CASES = [
    (add_linear_cuts(pc.cart()), {"missing_fraction": 0.02}),
    (add_linear_cuts(pc.c45()), {"missing_fraction": 0.02, "weighted": True}),
    (
        add_linear_cuts(pc.cart(missing=pc.LearnedSide(), priors=[0.3, 0.7])),
        {"missing_fraction": 0.05, "classes": 2},
    ),
    (
        add_linear_cuts(pc.cart(pc.absolute_error, min_leaf=5)),
        {"missing_fraction": 0, "classes": 0},
    ),
    (
        add_linear_cuts(add_linear_leaves(pc.cart(min_leaf=20))),
        {"missing_fraction": 0.02, "classes": 0, "weighted": True},
    ),
    (
        add_linear_leaves(pc.cart(min_leaf=20, missing=pc.Fractional())),
        {"missing_fraction": 0.05, "classes": 0},
    ),
]


@pytest.mark.parametrize(("strategy", "options"), LINEAR_CASES)
def test_linear_tree_is_invariant_to_row_order_and_threads(strategy, options):
    data = make_dataset(0, 300, **options)
    assert pc.fit(strategy, data, threads=1) == pc.fit(strategy, shuffle_rows(data), threads=2)


@pytest.mark.parametrize(("strategy", "options"), LINEAR_CASES)
def test_linear_tree_exports_match_predictions(strategy, options):
    data = make_dataset(1, 300, **options)
    tree, names = (
        pc.grow(evolve(strategy, stop=(pc.is_pure, pc.MaxDepth(3))), data),
        data.schema.positions,
    )
    assert all(" * " in text for text in (str(tree), str(pc.rules(tree)), pc.to_dot(tree)))
    assert pc.to_svg(tree).startswith("<svg")
    assert pc.from_json(pc.to_json(tree)) == pc.refit(tree, data) == tree
    features = [[None if v != v else v for v in data[name].tolist()] for name in names]
    rows, expected = list(zip(*features, strict=True)), pc.predict(tree, data).tolist()
    expected = expected if data.classes else pytest.approx(expected)
    scope = {}
    exec(pc.to_python(tree), scope)
    assert [scope["predict"](dict(zip(names, row, strict=True))) for row in rows] == expected
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({', '.join(names)})")
    database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", rows)
    assert [v for (v,) in database.execute(f"SELECT {pc.to_sql(tree)} FROM t")] == expected
    database.close()


@pytest.mark.parametrize(("strategy", "options"), LINEAR_CASES[:5])
def test_linear_threshold_is_optimal_for_direction(strategy, options):
    data = make_dataset(2, 120, **options)
    strategy = evolve(strategy, select=(), propose=pc.LinearCuts())
    [actual] = pc.candidates(strategy, data)
    terms = actual.question.terms
    sums = sum(factor * data[name] for name, factor in terms)
    cuts = pc.Propose(lambda node: [pc.Linear(terms, cut) for cut in sums[~np.isnan(sums)]])
    best = pc.candidates(evolve(strategy, propose=cuts), data).best
    assert actual.gain == pytest.approx(best.gain)
    assert ((sums <= actual.question.cut) == (sums <= best.question.cut)).all()


def test_linear_cuts_reduce_leaves_and_error_on_oblique_boundary():
    x, unseen = sample_normal(0, 600, 4), sample_normal(1, 2000, 4)
    data, truth = pc.dataset(x, x @ [1, -2, 1, 0] > 0), unseen @ [1, -2, 1, 0] > 0
    plain, oblique_tree = pc.fit(pc.cart(), data), pc.fit(add_linear_cuts(pc.cart()), data)
    assert oblique_tree.n_leaves < plain.n_leaves / 2
    errors = [(pc.predict(tree, unseen) != truth).mean() for tree in (plain, oblique_tree)]
    assert errors[1] < errors[0] / 2


def test_partition_is_invariant_to_scale_copies_and_column_order():
    x, weights = sample_normal(3, 200, 3), np.arange(200) % 3 + 1
    y, strategy = (
        x.sum(1) + sample_normal(4, 200) > 0,
        add_linear_cuts(pc.cart(max_depth=3, ties=pc.by_name)),
    )
    tree = pc.grow(strategy, pc.dataset(x, y, weights))
    assert any(map(is_linear, list_questions(tree)))
    moved = x * [1e-9, 1, 3e7] + [0, 1e6, 0]
    rescaled = pc.grow(strategy, pc.dataset(moved, y, weights))
    assert (pc.apply(rescaled, moved) == pc.apply(tree, x)).all()
    copies = pc.dataset(x.repeat(weights, 0), y.repeat(weights))
    reversed_data = pc.dataset({f"x{j}": x[:, j] for j in (2, 1, 0)}, y, weights)
    assert list_questions(pc.grow(strategy, copies)) == list_questions(tree)
    assert list_questions(pc.grow(strategy, reversed_data)) == list_questions(tree)


def test_tie_prefers_single_column_question():
    table = pc.candidates(add_linear_cuts(pc.cart()), IRIS)
    assert is_linear(table[-1].question)
    assert table[-1].gain == pytest.approx(table.best.gain)
    assert table.best.column == "petallength"


def make_degenerate_tables():
    x = sample_normal(5, 80, 2)
    with_missing, with_infinity = x.copy(), x.copy()
    with_missing[::2, 0], with_missing[1::2, 1], with_infinity[:2, 0] = (
        np.nan,
        np.nan,
        (np.inf, -np.inf),
    )
    others = np.ones((80, 2)), x[:, [0, 0, 1]], np.column_stack([x, np.full(80, np.nan)])
    return [
        with_missing,
        with_infinity,
        x * 1e300,
        x * 1e-300,
        x[:1],
        x[:, :1],
        sample_normal(6, 80, 100),
        *others,
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("x", make_degenerate_tables())
def test_degenerate_columns_give_bounded_predictions(x):
    y = sample_normal(5, 80, 2).sum(1)[: len(x)]
    tree = pc.grow(add_linear_cuts(add_linear_leaves(pc.cart(max_depth=2))), pc.dataset(x, y))
    assert ((pc.predict(tree, x) - y) ** 2).mean() <= y.var() * (1 + 1e-9)


def test_multiple_targets_share_direction():
    x = sample_normal(7, 200, 3)
    y = np.column_stack([x[:, 0] + x[:, 1] > 0, x[:, 0] + x[:, 1] < 0]) * 1.0
    terms = dict(pc.grow(add_linear_cuts(pc.cart()), pc.dataset(x, y)).root.question.terms)
    assert (terms["x0"], terms["x1"], terms.get("x2", 0)) == pytest.approx((1, 1, 0), abs=0.2)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_linear_target_prunes_to_one_leaf(offset):
    x = np.rint(sample_normal(8, 300, 3) * 10)
    tree = pc.fit(add_linear_leaves(pc.cart()), pc.dataset(x + offset, x @ [2, 0, -0.5] + 7))
    assert tree.n_leaves == 1
    assert tree.root.summary.model == pc.LinearModel(7 - 1.5 * offset, {"x0": 2, "x2": -0.5})


def test_piecewise_linear_target_prunes_to_two_leaves():
    x = sample_normal(9, 600, 2)
    y = np.where(x[:, 0] > 0, 10 + x[:, 1], -2 * x[:, 1]) + sample_normal(10, 600) / 10
    tree = pc.fit(add_linear_leaves(pc.cart()), pc.dataset(x, y))
    slopes = [dict(leaf.summary.model.terms)["x1"] for leaf in tree.root.children]
    assert tree.n_leaves == 2
    assert slopes == pytest.approx([-2, 1], abs=0.03)


@pytest.mark.parametrize("missing", [pc.Surrogates(), pc.Fractional()])
def test_node_impurity_equals_model_error(missing):
    data = make_dataset(3, 400, classes=0, missing_fraction=0.05, weighted=True)
    tree = pc.grow(add_linear_leaves(pc.cart(max_depth=3, missing=missing)), data)
    assert sum(node.summary.model is not None for node in tree.nodes) > 7
    for path, node in pc.paths(tree.root):
        rows, leaf = pc.rows_at(tree, data, path), evolve(tree, root=pc.Leaf(node.summary))
        error = np.average((pc.predict(leaf, rows) - rows.y) ** 2, weights=rows.weights)
        assert node.summary.impurity == pytest.approx(error)


def test_large_node_model_matches_least_squares():
    x = sample_normal(11, 3000, 4) @ sample_normal(12, 4, 4)
    y = x @ [1, 2, 3, 4] + sample_normal(13, 3000) / 10
    model = pc.grow(add_linear_leaves(pc.cart(max_depth=4)), pc.dataset(x, y)).root.summary.model
    expected = np.linalg.lstsq(np.column_stack([x, np.ones(3000)]), y)[0]
    assert [*dict(model.terms).values(), model.intercept] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("min_leaf", [1, 3, 8, 20])
def test_small_leaf_extrapolation_is_bounded(min_leaf):
    x, unseen = np.exp(sample_normal(14, 500, 5)), np.exp(sample_normal(15, 2000, 5))
    data, truth = pc.dataset(x, np.log(x[:, 0]) + sample_normal(16, 500) / 2), np.log(unseen[:, 0])
    strategies = pc.cart(min_leaf=min_leaf), add_linear_leaves(pc.cart(min_leaf=min_leaf))
    plain, linear = (
        ((pc.predict(pc.grow(s, data), unseen) - truth) ** 2).mean() for s in strategies
    )
    assert linear < 1.5 * plain


@pytest.mark.parametrize(
    ("strategy", "classes", "message"),
    [
        (add_linear_leaves(pc.cart()), 2, "one numeric target"),
        (add_linear_leaves(pc.cart(pc.absolute_error)), 0, "squared_error"),
        (evolve(pc.cart(), finish=pc.LinearLeaves(["colour"])), 0, "nominal"),
        (evolve(pc.cart(), propose=pc.LinearCuts(["a", "z"])), 0, "no column 'z'"),
    ],
)
def test_invalid_settings_raise(strategy, classes, message):
    with pytest.raises(pc.PurecartError, match=message):
        pc.grow(strategy, make_dataset(0, classes=classes))
