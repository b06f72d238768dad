"""Every built-in criterion, recipe and pruner obeys the laws."""

from functools import partial

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import purecart as pc
from purecart.criteria import BUILT_IN
from purecart.testing import (
    check_criterion,
    check_pruner,
    check_strategy,
    datasets,
    laws,
    strategies,
)

EXAMPLES = 10


@pytest.mark.parametrize("name", BUILT_IN)
def test_criterion_satisfies_laws(name):
    check_criterion(BUILT_IN[name], examples=EXAMPLES)


RECIPES = {
    "id3": pc.id3(),
    "c45": pc.c45(),
    "binary c45": pc.c45(binary=True, min_leaf=1),
    "cart": pc.cart(),
    "priors": pc.cart(priors=[0.2, 0.3, 0.5]),
    "loss": pc.cart(loss=[[0, 1], [3, 0]], missing=pc.Fractional()),
    "binned": evolve(pc.cart(), storage=pc.Binned()),
    "random columns": pc.random_columns(pc.cart(), 1),
    "learned side": pc.cart(missing=pc.LearnedSide(), min_leaf=2),
}


@pytest.mark.parametrize("name", RECIPES)
def test_recipe_satisfies_laws(name):
    check_strategy(RECIPES[name], examples=EXAMPLES)


def test_scale_dependent_strategy_satisfies_other_laws():
    linear = evolve(pc.cart(), propose=pc.Together(pc.Search(), pc.LinearCuts(size_per_column=1)))
    for strategy in linear, pc.random_cuts(pc.cart()):
        check_strategy(strategy, skip=[laws.monotone_map_keeps_the_partition], examples=EXAMPLES)


@pytest.mark.parametrize("task", ["classification", "regression"])
@given(data=st.data())
def test_generated_strategy_satisfies_laws(task, data):
    strategy, rows = data.draw(strategies(task)), data.draw(datasets(task=task))
    for law in laws.STRATEGY_LAWS:
        if law is not laws.threads_change_nothing:
            law(strategy, rows)


PRUNERS = {
    **{name: getattr(pc, name) for name in dir(pc) if name.startswith("prune_")},
    "prune_cost_complexity": partial(pc.prune_cost_complexity, cp=0.1),
    "prune_to_size": partial(pc.prune_to_size, max_leaves=3),
    "CostComplexity": pc.CostComplexity(alpha=0.02),
    "CrossValidated": pc.CrossValidated(),
    "ErrorBased": pc.ErrorBased(raising=False),
}


@pytest.mark.parametrize("name", PRUNERS)
def test_pruner_satisfies_laws(name):
    check_pruner(PRUNERS[name], examples=EXAMPLES)


def test_recipe_pruner_satisfies_laws():
    raising = [laws.pruned_tree_is_a_pruning]
    check_pruner(pc.c45().prune, pc.c45(min_leaf=1), skip=raising, examples=EXAMPLES)
    check_pruner(pc.cart().prune, pc.cart(pc.squared_error), examples=EXAMPLES)
