"""The objects in `fixtures/`, built with the public API that purecart 0.1.0 also has.

To write the fixtures, run this file with that version (commit 55934d8) on `PYTHONPATH`.
"""

import json
import pickle
from pathlib import Path

import joblib
import numpy as np
from attrs import evolve

import purecart as pc
from purecart import sklearn as estimators

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"
CRITERION_NAMES = [
    "absolute_error", "entropy", "gini", "misclassification", "ordered_twoing", "phi",
    "phi_of_parent", "poisson", "squared_error", "twoing", "variance_impurity",
]  # fmt: skip
PRUNER_NAMES = [
    "chi_square", "collapse", "cost_complexity", "error_based", "mdl", "pessimistic",
    "reduced_error", "same_class", "siblings",
]  # fmt: skip


def create_table():
    """Return 40 rows of features with missing values, their classes and their numeric targets."""
    index = np.arange(40.0)
    features = np.stack([index % 7, index * 11 % 13, index // 4], axis=1)
    values = features @ [1.0, 0.5, 0.25] + index % 3
    features[::9, 0] = np.nan
    return features, np.where(values > 8, "high", "low"), values


def create_columns():
    features, _, _ = create_table()
    return dict(zip("abc", features.T, strict=True)) | {"k": list("pqrrq" * 8)}


def create_trees():
    _, classes, values = create_table()
    data, numeric_data = (pc.dataset(create_columns(), y) for y in (classes, values))
    shallow = pc.cart(max_depth=2)
    grown = pc.grow(pc.cart(max_depth=3), data)
    oblique = evolve(shallow, propose=pc.Together(pc.Search(), pc.LinearCuts()))
    leaves = [pc.Leaf(pc.Counts([1, 3], shares=[0.5, 0.5])), pc.Leaf(pc.Counts([2, 0]))]
    trees = {
        "grown": grown,
        "pruned": pc.prune_cost_complexity(grown, leaves=3),
        "fractional": pc.fit(pc.c45(), data),
        "multiway": pc.grow(pc.id3(), pc.dataset({"k": create_columns()["k"]}, classes)),
        "edited": pc.snip(grown, (0,)),
        "costs": pc.grow(pc.cart(max_depth=2, priors=[0.3, 0.7], loss=[[0, 2], [1, 0]]), data),
        "signs": pc.grow(pc.monotonic(shallow, {"b": 1}), numeric_data),
        "linear_cuts": pc.grow(oblique, data),
        "linear_leaves": pc.grow(evolve(shallow, finish=pc.LinearLeaves()), numeric_data),
        "two_targets": pc.grow(shallow, pc.dataset(create_columns(), np.c_[values, -values])),
        "hand_built": pc.Tree(pc.Split(pc.IsMissing("a"), leaves, pc.Counts([3, 3])), data.schema),
        "single_leaf": pc.Tree(leaves[1], data.schema),
    }
    return trees | {"loaded": pc.from_json(pc.to_json(grown))}


def create_strategies():
    """Return strategies that together contain every step and criterion of release 0.1.0."""
    base = pc.Strategy(stop=(pc.is_pure, pc.MaxDepth(2), pc.MinSize(2), pc.MinPercent(1)))
    c45_steps = pc.enough_rows_to_cut, pc.charge_for_cuts, pc.at_least_average_gain
    return {
        "id3": pc.id3(ties=pc.by_name),
        "c45": evolve(pc.c45(binary=True), select=(*c45_steps, pc.gain_ratio, pc.MinGain(0))),
        "cls": pc.cls(),
        "cross_validated": evolve(base, prune=pc.CrossValidated(3), missing=pc.Surrogates()),
        "best_first": pc.best_first(base, 3),
        "monotonic": pc.monotonic(evolve(base, missing=pc.Surrogates()), {"b": 1}),
        "random": pc.random_columns(pc.random_cuts(base, seed=1), 2, seed=2),
        "binned": evolve(base, storage=pc.Binned(4), missing=pc.LearnedSide()),
        "refined": evolve(base, refine=(pc.Significant(0.5), pc.shortens_description)),
        "selected": evolve(base, select=(pc.on_known_rows, pc.MinDecrease(0.01))),
        "linear": evolve(
            base,
            propose=pc.Together(pc.Search(), pc.LinearCuts()),
            finish=pc.LinearLeaves(),
            prune=pc.CostComplexity(leaves=2),
        ),
        "pruners": evolve(base, finish=[getattr(pc, f"prune_{name}") for name in PRUNER_NAMES]),
        **{name: evolve(base, criterion=getattr(pc, name)) for name in CRITERION_NAMES},
    }


def create_estimators():
    """Return unfitted estimators, some of which hold functions that are pickled by value."""
    cubic = pc.from_impurity(lambda shares: 1 - (shares**3).sum())
    custom = evolve(pc.cart(cubic), stop=pc.StopIf(lambda node: len(node) < 15), prune=None)
    return {
        "classifier": estimators.DecisionTreeClassifier(max_depth=3, class_weight="balanced"),
        "best_first": estimators.DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=6),
        "regressor": estimators.DecisionTreeRegressor(
            splitter="random", max_depth=3, max_features=2, monotonic_cst=[0, 1, 0], random_state=0
        ),
        "default": estimators.TreeClassifier(),
        "c45": estimators.TreeClassifier(pc.c45()),
        "custom": estimators.TreeClassifier(custom),
        "median": estimators.TreeRegressor(pc.cart(pc.absolute_error, max_depth=2)),
    }


def fit_estimator(estimator):
    features, classes, values = create_table()
    return estimator.fit(features, classes if hasattr(estimator, "predict_proba") else values)


def describe_tree(tree):
    predict = pc.predict_proba if tree.classes else pc.predict
    predictions = predict(tree, create_columns()).round(9).tolist()
    return {"fingerprint": pc.fingerprint(tree), "predictions": predictions}


def describe_estimator(estimator):
    features, _, _ = create_table()
    return {
        "fingerprint": pc.fingerprint(estimator.tree_),
        "predictions": estimator.predict(features).tolist(),
        "leaves": estimator.apply(features).tolist(),
    }


def write_fixtures():
    trees = create_trees()
    fitted = {name: fit_estimator(estimator) for name, estimator in create_estimators().items()}
    expected = {
        "trees": {name: describe_tree(tree) for name, tree in trees.items()},
        "estimators": {name: describe_estimator(estimator) for name, estimator in fitted.items()},
        "json": {name: pc.to_json(tree) for name, tree in trees.items()},
    }
    _, classes, _ = create_table()
    objects = {
        "trees": trees,
        "root": trees["grown"].root,
        "strategies": create_strategies(),
        "estimators": fitted,
        "size_choice": pc.cross_validate(pc.cart(), pc.dataset(create_columns(), classes)),
    }
    (FIXTURE_DIRECTORY / "expected.json").write_text(json.dumps(expected) + "\n")
    (FIXTURE_DIRECTORY / "objects.pickle").write_bytes(pickle.dumps(objects))
    joblib.dump(objects, FIXTURE_DIRECTORY / "objects.joblib", compress=9)


if __name__ == "__main__":
    write_fixtures()
