"""Poisson deviance with levels that have no events, and with large counts."""

import numpy as np
import pytest
from attrs import evolve

import purecart as pc


def test_level_without_events_joins_best_level():
    data = pc.dataset({"x": list("aaaabbc")}, [0, 0, 0, 0, 4, 4, 5], task="regression")
    root = pc.grow(pc.cart(pc.poisson), data).root
    assert root.question.groups == (("a", "c"), ("b",))
    assert root.gain == pytest.approx(6.09, abs=0.005)


@pytest.mark.parametrize("seed", range(20))
def test_ordered_search_equals_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(8, size=40)
    y = rng.poisson(rng.choice([0, 4], 8)[codes]).astype(float)
    data = pc.dataset({"x": codes}, y, task="regression", kinds={"x": "nominal"})
    criteria = pc.poisson, evolve(pc.poisson, convex=False)
    ordered, exhaustive = (pc.best_split(pc.cart(criterion), data) for criterion in criteria)
    assert ordered.gain == pytest.approx(exhaustive.gain)


@pytest.mark.parametrize("offset", [1e3, 1e5, 1e7, 1e9, 1e11])
def test_small_step_in_large_counts_is_found(offset):
    x = np.arange(200)
    tree = pc.fit(pc.cart(pc.poisson), pc.dataset({"x": x}, offset + (x >= 100), task="regression"))
    assert (tree.root.question.cut, tree.n_leaves) == (99.5, 2)
    assert tree.root.gain == pytest.approx(50 / offset, rel=1e-3, abs=0)
    assert tree.root.summary.impurity == pytest.approx(0.25 / offset, rel=1e-3, abs=0)
