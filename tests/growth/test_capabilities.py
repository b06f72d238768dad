"""Steps declare their capabilities, and the results of users' steps are validated."""

from functools import partial, wraps

import pytest
from attrs import evolve, frozen

import purecart as pc
from purecart.growth.capabilities import is_trusted, iter_steps
from tests.composing.helpers import IRIS


class BrokenMinGain(pc.MinGain):
    def __call__(self, candidates):
        return None


@wraps(pc.gain_ratio)
def broken_gain_ratio(candidates):
    return None


def test_built_in_step_is_trusted_only_in_its_field():
    assert is_trusted(pc.MinGain(), "select")
    assert is_trusted(pc.gain_ratio, "select")
    assert not is_trusted(pc.gain_ratio, "refine")


@pytest.mark.parametrize("step", [BrokenMinGain(), broken_gain_ratio])
def test_subclass_or_wrapper_of_built_in_step_is_validated(step):
    with pytest.raises(pc.SettingError, match="must return Candidates"):
        pc.grow(evolve(pc.cart(), select=step), IRIS)


def test_iter_steps_finds_nested_steps_with_paths():
    inner = pc.MaxDepth(2)
    strategy = evolve(pc.cart(), stop=partial(inner), propose=pc.Together(pc.Search()))
    steps = dict(iter_steps(strategy))
    assert steps["stop", "0", "func"] is inner
    assert steps["propose", "proposers", "0"] == pc.Search()


def test_proposer_function_with_declaration_receives_constraints():
    def propose(criterion, frontier, *constraints):
        return pc.Search()(criterion, frontier, *constraints)

    strategy = evolve(pc.cart(), propose=propose)
    assert pc.grow(strategy, IRIS) == pc.grow(pc.cart(), IRIS)
    with pytest.raises(pc.WrongTypeError, match="accepts_constraints = True"):
        pc.random_columns(strategy, 1)
    propose.accepts_constraints = True
    actual, expected = (pc.grow(pc.random_columns(s, 1), IRIS) for s in (strategy, pc.cart()))
    assert actual == expected != pc.grow(pc.cart(), IRIS)


def test_proposer_inside_built_in_wrapper_is_validated():
    @frozen
    class Broken:
        accepts_constraints = True

        def __call__(self, criterion, frontier, constraints):
            return None

    with pytest.raises(pc.SettingError, match=r"propose step .*Broken.* must return Candidates"):
        pc.grow(pc.random_cuts(evolve(pc.cart(), propose=Broken())), IRIS)


@pytest.mark.parametrize("get_result", [lambda tree: None, lambda tree: tree.root])
def test_prune_step_must_return_tree(get_result):
    def prune_badly(tree, data, grow):
        return get_result(tree)

    with pytest.raises(pc.SettingError, match="prune step prune_badly must return a Tree"):
        pc.fit(evolve(pc.cart(), prune=prune_badly), IRIS)


@pytest.mark.parametrize(
    "ties",
    [
        lambda column: None,
        lambda column: float("nan"),
        lambda column: 0 if column.name == "petalwidth" else column.name,
    ],
)
def test_tie_keys_must_be_sortable(ties):
    with pytest.raises(pc.SettingError, match=r"ties key <lambda> must return values that can be"):
        pc.grow(pc.cart(ties=ties), IRIS)
