"""Every built-in pruner as a strategy's `prune` step."""

from functools import partial, wraps

import numpy as np
import pytest
from attrs import evolve

import purecart as pc
from purecart.pruning.folds import make_folds

DATA = pc.dataset(pc.datasets.labor(), "class")
PRUNERS = [
    getattr(pc, name)
    for name in pc.pruning.__all__
    if name.startswith("prune_") and name != "prune_to_size"
]


def fit_with(prune, data=DATA):
    return pc.fit(evolve(pc.cart(), prune=prune), data)


@pytest.mark.parametrize("prune", [*PRUNERS, pc.choose_size])
def test_pruner_step_equals_direct_call(prune):
    tree = pc.grow(pc.cart(), DATA)
    training, held_out = make_folds(DATA, 3, 0).split(DATA, 0)
    special_cases = {
        pc.choose_size: pc.fit(pc.cart(), DATA),
        pc.prune_cost_complexity: pc.fit(pc.cart(), DATA),
        pc.prune_error_based: pc.prune_error_based(tree, DATA),
        pc.prune_reduced_error: pc.prune_reduced_error(pc.grow(pc.cart(), training), held_out),
    }
    assert fit_with(prune) == (special_cases.get(prune) or prune(tree))


def test_partial_pruner_keeps_its_keywords():
    tree = pc.grow(pc.cart(), DATA)
    for prune in (
        partial(pc.prune_cost_complexity, leaves=2),
        partial(pc.prune_siblings, merges=2),
        partial(pc.prune_reduced_error, validation=DATA.take(range(20))),
    ):
        assert fit_with(prune) == prune(tree) != tree
    expected = pc.prune_error_based(tree, DATA, 0.01)
    assert fit_with(partial(pc.prune_error_based, confidence=0.01)) == expected


def test_reduced_error_holdout_excludes_duplicate_rows():
    rng = np.random.default_rng(0)
    data = pc.dataset(rng.normal(size=(200, 3)).repeat(10, 0), rng.integers(0, 2, 200).repeat(10))
    assert fit_with(pc.prune_reduced_error, data).n_leaves < pc.grow(pc.cart(), data).n_leaves / 2


def test_wrapper_of_a_pruner_is_called_as_a_step():
    @wraps(pc.prune_mdl)
    def prune(tree, data, grow):
        return pc.prune_mdl(grow(data))

    assert fit_with(prune) == fit_with(pc.prune_mdl)


def test_choose_size_step_accepts_a_validation_set():
    validation = DATA.take(range(20))
    expected = pc.choose_size(pc.grow(pc.cart(), DATA), validation=validation).tree
    assert fit_with(partial(pc.choose_size, validation=validation)) == expected
