"""A strategy's settings are an estimator's parameters."""

import pytest
from attrs import evolve

import purecart as pc
from purecart.sklearn import TreeClassifier


@pytest.mark.parametrize(
    ("start", "changes", "expected"),
    [
        (None, {"max_depth": 3, "min_split": 5}, pc.cart(max_depth=3, min_split=5)),
        (pc.cart(max_depth=3), {"max_depth": None, "min_gain": 0.1}, pc.cart(min_gain=0.1)),
        (pc.cart(), {"criterion": pc.entropy, "min_leaf": 4}, pc.cart(pc.entropy, min_leaf=4)),
        (pc.cart(), {"missing__limit": 1}, pc.cart(missing=pc.Surrogates(1))),
        (pc.c45(), {"prune__confidence": 0.1, "prune__raising": False}, pc.c45(0.1, 2, False)),
        (pc.id3(max_depth=1), {"stop__maxdepth__limit": 4}, pc.id3(max_depth=4)),
        (
            pc.cart(),
            {"prune__alpha": None, "prune__cp": 0.1, "prune": pc.CostComplexity(alpha=1)},
            evolve(pc.cart(), prune=pc.CostComplexity(cp=0.1)),
        ),
    ],
)
def test_set_params_round_trips(start, changes, expected):
    named = {f"strategy__{name}": value for name, value in changes.items()}
    model = TreeClassifier().set_params(**named, strategy=start)
    assert model.strategy == expected
    assert all(model.get_params()[name] == named[name] for name in named if name[-5:] != "prune")


@pytest.mark.parametrize("strategy", [pc.cart(max_depth=2), pc.c45(), pc.id3(max_depth=2)])
def test_set_params_of_get_params_is_identity(strategy):
    strategy = pc.best_first(pc.monotonic(pc.random_cuts(strategy), {"x0": 1}), 5)
    model = TreeClassifier(strategy)
    assert model.set_params(**model.get_params()).strategy == strategy


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("strategy__depth", 1, "no setting 'depth'; it has .*max_depth"),
        ("strategy__prune__alpha", 1, "strategy__prune has no setting 'alpha'"),
        ("strategy__prune__confidence", 7, "confidence"),
    ],
)
def test_invalid_nested_parameter_raises(name, value, message):
    with pytest.raises(pc.SettingError, match=message):
        TreeClassifier(pc.c45()).set_params(**{name: value})
