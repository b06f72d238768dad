"""The inner folds of `TreeClassifier` and `TreeRegressor` hold out whole `groups`."""

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, cross_validate

import purecart as pc
from purecart.pruning.folds import make_folds
from purecart.sklearn import TreeClassifier, TreeRegressor

# The target is noise that is constant within a group, so only leakage justifies a large tree.
rng = np.random.default_rng(0)
groups = np.repeat(np.arange(30), 6)
X = rng.random((30, 2))[groups] + rng.normal(0, 1e-4, (180, 2))
y = rng.integers(0, 2, 30)[groups]


def make_model(estimator_class=TreeRegressor, **settings):
    return estimator_class(attrs.evolve(pc.cart(), prune=pc.CrossValidated(**settings)))


@pytest.mark.parametrize("estimator_class", [TreeClassifier, TreeRegressor])
def test_groups_prevent_leakage(estimator_class):
    model = estimator_class()
    assert model.fit(X, y, groups=groups).get_n_leaves() <= 3 < model.fit(X, y).get_n_leaves()


@pytest.mark.parametrize(
    ("settings", "fold_count"),
    [
        ({}, 10),
        ({"folds": 4}, 4),
        ({"folds": 3, "repeats": 2}, 6),
        ({"folds": LeaveOneGroupOut()}, 30),
    ],
)
def test_inner_folds_keep_their_count_and_split_no_group(settings, fold_count):
    labels, weights = [f"g{group}" for group in groups], np.arange(180) % 6 > 0
    model = make_model(**settings).fit(X, y, weights, groups=labels)
    data = pc.dataset(X, y * 1.0, weights * 1.0, extras={"groups": labels})
    prune = model.strategy_.prune
    folds = make_folds(data, prune.folds, prune.seed, repeats=prune.repeats)
    parts = [
        [frozenset(part["groups"]) for part in folds.split(data, i)] for i in range(folds.count)
    ]
    assert len({held_out for _, held_out in parts}) == fold_count
    assert all(training.isdisjoint(held_out) for training, held_out in parts)


@pytest.mark.parametrize("folds", [None, 4])
def test_tree_does_not_depend_on_row_order(folds):
    order, target = rng.permutation(180), y + 3 * X[:, 0]
    expected = make_model(folds=folds, rule="min").fit(X, target, groups=groups)
    actual = make_model(folds=folds, rule="min").fit(X[order], target[order], groups=groups[order])
    assert actual.tree_ == expected.tree_


def test_outer_cross_validation_passes_groups_to_the_inner_folds():
    options = {"cv": GroupKFold(2), "return_estimator": True}
    extras = pd.DataFrame({"groups": groups})
    results = [
        cross_validate(make_model(), X, y, groups=groups, params={"extras": extras}, **options)
    ]
    with config_context(enable_metadata_routing=True):
        model = make_model().set_fit_request(groups=True)
        results.append(cross_validate(model, X, y, params={"groups": groups}, **options))
    for result in results:
        assert [model.strategy_.prune.folds for model in result["estimator"]] == ["groups"] * 2


def test_invalid_groups_are_refused():
    with pytest.raises(pc.DataError, match="'groups' has 179 values, but X has 180 rows"):
        make_model().fit(X, y, groups=groups[1:])
    with pytest.raises(pc.DataError, match="none missing"):
        make_model().fit(X, y, groups=[None, *groups[1:]])
    with pytest.raises(pc.SettingError, match="folds=4 needs at least 4 groups, but groups has 2"):
        make_model(folds=4).fit(X, y, groups=groups % 2)
    strategy = attrs.evolve(pc.cart(), prune=pc.prune_reduced_error)
    with pytest.raises(pc.SettingError, match="prune_reduced_error holds out single rows"):
        TreeClassifier(strategy).fit(X, y, groups=groups)


def test_groups_reach_shrinkage_and_its_nested_step():
    prune = pc.CrossValidatedShrinkage(pc.CrossValidated(folds=3))
    model = TreeRegressor(attrs.evolve(pc.cart(), prune=prune)).fit(X, y, groups=groups)
    assert model.strategy_.prune.folds == "groups"
    assert model.get_n_leaves() <= 3 < model.fit(X, y).get_n_leaves()
