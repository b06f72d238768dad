"""Strategies round-trip through JSON and through their repr."""

import inspect
import json
import pickle
import sys
from functools import partial
from pathlib import Path

import attrs
import numpy as np
import pytest
from attrs import evolve
from sklearn.model_selection import KFold

import purecart as pc

#: A value for each required parameter of a step, recipe or wrapper, by name.
ARGUMENTS = {
    "count": 2,
    "fit": pc.summarise,
    "function": pc.choose_first_column,
    "choose": pc.choose_first_column,
    "leaves": 4,
    "limit": 3,
    "loss": pc.summarise,
    "max_leaves": 4,
    "percent": 5,
    "policy": pc.Surrogates(2),
    "rows": pc.summarise,
    "search": pc.Search(),
    "seed": 1,
    "signs": (("x", 1),),
    "strategy": pc.cart(max_depth=3),
    "strength": 2.5,
}
SPECIAL_CASES = {
    "CostComplexity": pc.CostComplexity(alpha=float("inf")),
    "Partial": pc.Partial(pc.prune_cost_complexity, alpha=0.5),
    "Together": pc.Together(pc.Search(), pc.LinearCuts(["a", "b"])),
    "monotonic": pc.monotonic(pc.cart(), {"x": 1, "z": -1}),
}
#: The public classes that are not part of any strategy.
OTHER_CLASSES = {
    *pc.data.__all__,
    *pc.tree.__all__,
    *pc.errors.__all__,
    *("Candidates", "Choices", "Criterion", "Frontier", "Verification"),
}


def create_example(name):
    """Return an instance of a public class, the result of a recipe, or a public function."""
    value = getattr(pc, name)
    is_recipe = inspect.isfunction(value) and value.__annotations__.get("return") is pc.Strategy
    if name in SPECIAL_CASES or not (is_recipe or isinstance(value, type)):
        return SPECIAL_CASES.get(name, value)
    parameters = inspect.signature(value).parameters.values()
    return value(**{p.name: ARGUMENTS[p.name] for p in parameters if p.default is p.empty})


def embed_step(step):
    """Return a strategy that holds `step`. A `Partial` can hold steps of any field."""
    if isinstance(step, pc.Strategy):
        return step
    return pc.Strategy(prune=pc.Partial(pc.prune_mdl, step))


def assert_round_trips(strategy):
    text = pc.strategy_to_json(strategy)
    json.loads(text, parse_constant=pytest.fail)
    assert text.isascii()
    assert "purecart." not in text
    namespace = {name: getattr(pc, name) for name in pc.__all__}
    copies = pc.strategy_from_json(text), eval(repr(strategy), namespace)
    for copy in (*copies, pickle.loads(pickle.dumps(strategy))):
        assert copy == strategy
        assert pc.strategy_to_json(copy) == text
        assert pc.fingerprint(copy) == pc.fingerprint(strategy)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in pc.__all__
        if name not in {*OTHER_CLASSES, "strategy_from_json"}
        and not inspect.ismodule(getattr(pc, name))
    ],
)
def test_every_public_step_recipe_and_wrapper_round_trips(name):
    assert_round_trips(embed_step(create_example(name)))


CONFIGURED = [
    pc.c45(None, 5, False, True, max_depth=np.int64(4), ties=pc.by_name),
    pc.cart(pc.twoing, min_gain=np.float32(0.1), min_split=float("inf")),
    pc.cart(priors={"é": 0.25, 1: 0.75}, loss={True: {False: 2}, False: {True: 1}}),
    pc.cart(priors="balanced", loss=[[0, 1], [5, 0]], missing=pc.LearnedSide()),
    pc.best_first(pc.random_cuts(pc.random_columns(pc.monotonic(pc.cart(), {"x": 1}), 2)), 5),
    evolve(pc.best_first(pc.cart(), 5), stop=(), storage=pc.Binned(16)),
    evolve(pc.cart(), prune=pc.CrossValidated(folds=["a", "b", "a"], seed=2**70)),
    evolve(pc.cart(), prune=pc.CrossValidated(folds=[(np.arange(2), [2]), ([0, 1, 2], [3])])),
    evolve(pc.cart(), prune=pc.ErrorBased(criterion=pc.entropy)),
    evolve(pc.cart(), prune=partial(pc.prune_cost_complexity, cp=0.01)),
    evolve(pc.cart(), prune=pc.prune_mdl, finish=pc.LinearLeaves(["x"])),
]


@pytest.mark.parametrize("strategy", CONFIGURED)
def test_settings_round_trip(strategy):
    assert_round_trips(strategy)


def test_repr_of_single_step_evaluates_to_equal_step():
    for step in pc.Search(), pc.cls().select, SPECIAL_CASES["Together"]:
        assert eval(repr(step), dict(vars(pc))) == step


def test_different_strategies_have_different_fingerprints():
    assert len(set(map(pc.fingerprint, CONFIGURED))) == len(CONFIGURED)


def test_equal_strategies_have_equal_fingerprints():
    left = pc.cart(min_leaf=2, priors={"a": 0.25, "b": 0.75})
    right = pc.cart(min_leaf=np.float64(2), priors={"b": 0.75, "a": 0.25})
    assert pc.fingerprint(left) == pc.fingerprint(right)


def test_new_field_with_default_keeps_fingerprint_and_old_text_loads(monkeypatch):
    strategy = evolve(pc.cart(), stop=pc.MaxDepth(3))
    text, expected = pc.strategy_to_json(strategy), pc.fingerprint(strategy)
    fields = {"limit": attrs.field(), "is_strict": attrs.field(default=False)}
    extended = attrs.make_class("MaxDepth", fields, class_body={"__call__": id}, frozen=True)
    monkeypatch.setitem(pc.provenance.registry.get_step_classes(), "MaxDepth", extended)
    monkeypatch.setitem(pc.provenance.registry._get_names_by_id(), id(extended), "MaxDepth")
    assert pc.strategy_from_json(text).stop == (extended(3),)
    assert pc.fingerprint(evolve(strategy, stop=extended(3))) == expected
    assert pc.fingerprint(evolve(strategy, stop=extended(3, True))) != expected


def compute_cubic(shares):
    return 1 - (shares**3).sum()


def score_table(table):
    return table[0, 1]


def get_row_statistics(data):
    return [data.y]


@pc.StopIf
def is_small(node):
    return len(node) < 10


@attrs.frozen
class UserStop:
    limit: int

    def __call__(self, frontier):
        return frontier.size < self.limit


SPLITTER = KFold(3)
CUBIC = pc.from_impurity(compute_cubic)
ROW_SCORE = pc.from_table_score(score_table, pc.RowStatistics(get_row_statistics), binary=True)


@pytest.mark.parametrize(
    ("strategy", "functions", "name"),
    [
        (pc.cart(CUBIC), [compute_cubic], "compute_cubic"),
        (pc.cart(CUBIC), [CUBIC], "compute_cubic"),
        (pc.cart(ROW_SCORE), [score_table, get_row_statistics], "get_row_statistics"),
        (pc.cart(evolve(pc.gini, convex=False)), [pc.gini.formulas], "_square"),
        (pc.Strategy(stop=is_small), globals(), "is_small"),
        (pc.Strategy(stop=(UserStop(3), UserStop(4))), [UserStop(4), UserStop(3)], "limit=3"),
        (pc.cls(max), [max], "max"),
        (pc.Strategy(prune=pc.CrossValidated(SPLITTER)), [SPLITTER], "n_splits=3"),
    ],
)
def test_user_functions_must_be_passed_back(strategy, functions, name):
    text = pc.strategy_to_json(strategy)
    with pytest.raises(pc.SettingError, match=f"{name}.*functions="):
        pc.strategy_from_json(text)
    assert pc.strategy_from_json(text, functions) == strategy


def test_criterion_parameters_are_saved_in_order():
    criterion = pc.from_impurity(lambda p, q, c: c - (p**q).sum(), parameters={"q": 3, "c": 1})
    other = criterion.with_parameters(q=2)
    loaded = pc.strategy_from_json(pc.strategy_to_json(pc.cart(criterion)), [other])
    assert list(loaded.criterion.parameters.items()) == [("q", 3), ("c", 1)]
    assert pc.fingerprint(loaded) != pc.fingerprint(pc.cart(other))


def test_lambdas_get_distinct_names():
    first, second = lambda node: len(node) < 3, lambda node: node.depth > 3
    strategy = pc.Strategy(stop=map(pc.StopIf, (first, second, first)))
    text = pc.strategy_to_json(strategy)
    assert pc.strategy_from_json(text, [first, second]) == strategy
    assert pc.strategy_from_json(text, {"<lambda>#2": second, "<lambda>": first}) == strategy
    with pytest.raises(pc.SettingError, match="<lambda>#2"):
        pc.strategy_from_json(text, [first])


def test_user_function_with_built_in_name_is_not_replaced():
    def is_pure(frontier):
        return frontier.size < 3

    with pytest.raises(pc.SettingError, match="is_pure"):
        pc.strategy_from_json(pc.strategy_to_json(pc.Strategy(stop=is_pure)))


def create_document(**fields):
    strategy = {"class": "Strategy", "fields": fields}
    return json.dumps({"purecart": "strategy", "format": 1, "strategy": strategy})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (pc.strategy_to_json(pc.cart())[:-9], "truncated"),
        ("[]", "not a saved strategy"),
        ('{"purecart": "strategy", "format": 2}', "format 2.*upgrade"),
        ('{"purecart": "strategy", "format": 1, "strategy": 3}', "damaged"),
        (create_document(depth=3), "depth"),
        (create_document(min_leaf="3"), "min_leaf"),
        (create_document(priors={"mapping": [1]}), "damaged"),
        (create_document(stop={"builtin": "is_pure", "limit": 1}), "damaged"),
        (create_document(stop={"builtin": "this.s"}), "this.s"),
        (create_document(stop={"user": "this.s"}), "this.s"),
        (create_document(stop={"class": "grow", "fields": {}}), "'grow'"),
        (create_document(stop={"class": "MaxDepth", "fields": {"limit": -1}}), "limit.*-1"),
    ],
)
def test_invalid_text_raises_setting_error(text, message):
    with pytest.raises(pc.SettingError, match=message):
        pc.strategy_from_json(text)
    assert "this" not in sys.modules


def test_recorded_strategies_keep_their_meaning_and_fingerprints():
    """A renamed step or field, or a changed default, would invalidate published files."""
    lines = (Path(__file__).parent / "strategies.jsonl").read_text().splitlines()
    assert lines
    for expected, document in map(json.loads, lines):
        assert pc.fingerprint(pc.strategy_from_json(json.dumps(document))) == expected
