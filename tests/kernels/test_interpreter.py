"""Kernels give the same results interpreted and compiled, and interpreting checks bounds."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import purecart as pc
from purecart import testing
from purecart.kernels import jit
from purecart.kernels.interpreter import interpret
from purecart.kernels.intrinsics import get_pointer


def is_jit_disabled():
    return jit.IS_JIT_DISABLED


@pytest.fixture(scope="module")
def interpreted_process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("NUMBA_DISABLE_JIT", "1")
            assert executor.submit(is_jit_disabled).result()
        yield executor


def compute_results(strategy, data):
    """Return the exact results of growth, pruning and prediction."""
    tree = pc.grow(strategy, data)
    trees = [tree, pc.fit(strategy, data) if len(data) > 1 else tree]
    trees.append(pc.prune_reduced_error(tree, data))
    trees.append(pc.prune_cost_complexity(tree, cp=0.05))
    if data.classes:
        trees.append(pc.prune_error_based(tree, data))
    predict = pc.predict_proba if data.classes else pc.predict
    return [
        (pc.to_json(each), predict(each, data).tobytes(), pc.apply(each, data).tolist())
        for each in trees
    ]


@pytest.mark.parametrize("task", ["classification", "regression"])
@settings(max_examples=30)
@given(draws=st.data())
def test_interpreted_results_equal_compiled(interpreted_process, task, draws):
    strategy = draws.draw(testing.strategies(task))
    data = draws.draw(testing.datasets(task=task, min_rows=8))
    interpreted = interpreted_process.submit(compute_results, strategy, data)
    assert compute_results(strategy, data) == interpreted.result()


def create_dataset(class_count, *, is_sparse=False):
    """Return 300 rows, enough for histograms and for the bounded threshold scan."""
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.normal(size=(300, 2)), rng.integers(0, 4, (300, 2))])
    signal = abs(features[:, 0] + features[:, 2] + rng.normal(size=300)).round(1)
    target = signal.astype(int) % class_count if class_count else signal
    if is_sparse:
        padded = np.hstack([features * (rng.random(features.shape) < 0.3), np.zeros((300, 20))])
        return pc.dataset(sparse.csr_array(padded), target)
    return pc.dataset(np.where(rng.random(features.shape) < 0.05, np.nan, features), target)


STUMPS = evolve(pc.cart(max_depth=2), prune=pc.CrossValidated(folds=2))
SEARCH_MODES = {
    "two classes": (STUMPS, create_dataset(2)),
    "class sweep": (evolve(STUMPS, criterion=pc.entropy), create_dataset(5)),
    "running median": (evolve(STUMPS, criterion=pc.absolute_error), create_dataset(0)),
    "poisson": (evolve(STUMPS, criterion=pc.poisson), create_dataset(0)),
    "binned": (evolve(STUMPS, storage=pc.Binned(16)), create_dataset(3)),
    "sparse": (STUMPS, create_dataset(2, is_sparse=True)),
    "random": (pc.random_cuts(pc.random_columns(STUMPS, 1, seed=2**63 - 1)), create_dataset(2)),
    "monotonic": (pc.monotonic(STUMPS, {"x0": 1}), create_dataset(0)),
    "linear": (
        evolve(STUMPS, propose=pc.LinearCuts(), finish=pc.LinearLeaves()),
        create_dataset(0),
    ),
}


@pytest.mark.parametrize("mode", SEARCH_MODES)
def test_interpreted_search_mode_equals_compiled(interpreted_process, mode):
    interpreted = interpreted_process.submit(compute_results, *SEARCH_MODES[mode])
    assert compute_results(*SEARCH_MODES[mode]) == interpreted.result()


@pytest.mark.parametrize("index", [-2, 2])
def test_pointer_access_outside_the_array_raises(index):
    with pytest.raises(IndexError, match="outside size=3"):
        interpret(lambda values: get_pointer(values, 1)[index], np.zeros(3))


def test_narrow_integers_widen_on_read_and_truncate_on_write():
    def shift(values):
        shifted = values[0] << 4
        values[0] = shifted
        return shifted

    values = np.array([0xFF], np.uint8)
    assert interpret(shift, values) == 0xFF0
    assert values.tolist() == [0xF0]
