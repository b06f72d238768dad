"""Each recipe of the cookbook is short, self-contained, right, and works with JSON and the laws."""

import numpy as np
import pytest
from scipy import stats

import purecart as pc
from purecart.testing import laws
from tests.cookbook import CLASSIFIERS, RECIPES, load_recipe

MAX_LINE_COUNT = 25


def make_data(name, row_count=600):
    rng = np.random.default_rng(1)
    features = rng.integers(30, size=(3, row_count)).astype(float)
    event, treated = rng.random((2, row_count)) < [[0.8], [0.5]]
    y = rng.gamma(4, 0.25 + (features[0] > 15) * (1 + 3 * treated) + features[1] / 40).round(1)
    features[rng.random(features.shape) < 0.05] = np.nan
    return pc.dataset(
        dict(zip(("age", "dose", "noise"), features, strict=True)),
        y > 3 if name in CLASSIFIERS else y,
        rng.integers(1, 4, row_count),
        extras={"event": event, "treated": treated},
    )


def test_every_recipe_is_within_the_line_limit():
    line_counts = [sum(map(bool, code.splitlines())) for code in RECIPES.values()]
    assert len(line_counts) == 6
    assert max(line_counts) <= MAX_LINE_COUNT


@pytest.mark.parametrize("name", RECIPES)
def test_fitted_tree_survives_json(name):
    data = make_data(name)
    tree = pc.fit(load_recipe(name)[name], data)
    loaded = pc.from_json(pc.to_json(tree))
    assert tree.n_leaves > 1
    assert loaded == tree
    np.testing.assert_array_equal(pc.predict(loaded, data), pc.predict(tree, data))


@pytest.mark.parametrize("name", RECIPES)
def test_strategy_obeys_the_laws(name):
    strategy, data = load_recipe(name)[name], make_data(name, 300)
    if strategy.criterion is not None:
        for law in laws.CRITERION_LAWS:
            law(strategy.criterion, data.take(slice(30)))
    for law in laws.STRATEGY_LAWS:
        law(strategy, data)
    for law in laws.PRUNER_LAWS:
        law(pc.CrossValidated(folds=2), strategy, data)


def test_survival_leaves_are_kaplan_meier_curves():
    recipe, data = load_recipe("survival_tree"), make_data("survival_tree")
    tree = pc.grow(recipe["survival_tree"], data)
    rows = pc.rows_at(tree, data, (1,))
    times, events = (each.repeat(rows.weights.astype(int)) for each in (rows.y, rows["event"] == 1))
    curve = stats.ecdf(stats.CensoredData(times[events], right=times[~events])).sf
    assert tree.root.children[1].summary.value == pytest.approx(curve.evaluate(recipe["TIMES"]))


def test_honest_effects_come_from_the_estimation_rows():
    data = make_data("causal_tree", 1200)
    estimation_rows = data.take(slice(600, None))
    tree = load_recipe("causal_tree")["fit_honest_tree"](data.take(slice(600)), estimation_rows)
    rows = pc.rows_at(tree, estimation_rows, (1,))
    slope, _ = np.polyfit(rows["treated"].astype(float), rows.y, 1, w=np.sqrt(rows.weights))
    assert tree.root.children[1].summary.value == pytest.approx(slope)


def test_constrained_paths_stay_within_a_group():
    recipe, data = load_recipe("constrained_tree"), make_data("constrained_tree")

    def obeys_groups(strategy):
        tree = pc.grow(strategy, data)
        column_sets = (pc.rows_at(tree, data, path).used_columns for path, _ in pc.paths(tree.root))
        return all(any(used <= group for group in recipe["GROUPS"]) for used in column_sets)

    assert obeys_groups(recipe["constrained_tree"])
    assert not obeys_groups(recipe["recipe"])


def test_boosting_lowers_the_log_loss_and_survives_json():
    recipe, data = load_recipe("boosted_tree"), make_data("tsallis_tree")
    trees = [pc.from_json(pc.to_json(tree)) for tree in recipe["fit_boosting"](data, 6)]
    probabilities = (recipe["predict_probability"](trees[:count], data) for count in range(1, 7))
    losses = [-data.weights @ np.log(np.where(data.y, p, 1 - p)) for p in probabilities]
    assert (np.diff(losses) < 0).all()
