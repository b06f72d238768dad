"""Cross-validation with many classes holds few matrices of nodes by classes at a time."""

import tracemalloc

import numpy as np

import purecart as pc
from purecart.kernels.tiering import start_compiling
from purecart.pruning import joined_trials, trials
from purecart.tree import row_batches


def test_folds_are_scored_in_batches_and_freed(monkeypatch):
    start_compiling()
    x = np.random.default_rng(0).normal(size=(1500, 3))
    y = (x @ [3, 1, 0.5] + np.sin(50 * x[:, 2])).argsort().argsort() // 3
    data = pc.dataset(x, y, task="classification")
    tree = pc.grow(pc.cart(), data)
    matrix_bytes = tree._arrays.summaries.values.nbytes

    def choose_size():
        return pc.choose_size(tree, data, lambda rows: pc.grow(pc.cart(), rows), folds=5)

    expected = choose_size()
    monkeypatch.setattr(row_batches, "MIN_BATCH_SIZE", 2**14)
    monkeypatch.setattr(joined_trials, "MAX_JOINED_SIZE", 0)
    monkeypatch.setattr(trials, "MAX_DEFERRED_SIZE", 0)
    tracemalloc.start()
    try:
        actual = choose_size()
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert actual == expected
    # Growth holds a fold's counts twice, while it concatenates the depths.
    assert peak_bytes < 2.2 * matrix_bytes
