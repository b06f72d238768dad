"""Same data, same tree: whatever the row order, the threads and the way columns are stored."""

import attrs
import numpy as np
import pytest

import purecart as pc
from purecart.engine import histogram_cache
from purecart.engine.column_index import ColumnIndex
from purecart.kernels import thread_pool
from tests.growth.helpers import make_mixed_dataset

CASES = {
    "gini": (pc.cart(), 2, None),
    "classes": (pc.cart(pc.entropy, missing=pc.LearnedSide()), 7, "integer"),
    "priors": (pc.cart(priors=[0.2, 0.3, 0.5], loss=[[0, 1, 2], [3, 0, 1], [1, 1, 0]]), 3, None),
    "regression": (pc.cart(), "real", "real"),
    "fractional": (pc.cart(min_leaf=3, missing=pc.Fractional()), "real", None),
    "medians": (pc.cart(pc.absolute_error, 9, missing=pc.Fractional()), "count", "real"),
    "c45": (pc.c45(), 3, None),
    "c45-binary": (pc.c45(binary=True), 2, "real"),
    "id3": (pc.id3(), 4, None),
}
each_case = pytest.mark.parametrize(("strategy", "target", "weights"), CASES.values(), ids=CASES)


@attrs.frozen
class AllSorted:
    def build_column_index(self, data, supports_histograms, pool):
        return ColumnIndex.from_dense(data.cells, {}, pool)


@each_case
def test_tree_ignores_row_order(strategy, target, weights):
    data = make_mixed_dataset(3000, target, missing=0.1, weights=weights)
    shuffled = data.take(np.random.default_rng(1).permutation(len(data)))
    assert pc.grow(strategy, shuffled) == pc.grow(strategy, data)


@pytest.mark.parametrize("criterion", [pc.gini, pc.entropy])
@pytest.mark.parametrize("large_weight", [1e14, 1e20])
def test_tree_ignores_row_order_with_extreme_weights(criterion, large_weight):
    for rng in map(np.random.default_rng, range(60)):
        x = rng.normal(size=(40, 20)).round(1) * (rng.random((40, 20)) < 0.08)
        weights = np.where(rng.random(40) < 0.1, large_weight, 1) * (rng.random(40) + 0.5)
        data = pc.dataset(x, rng.integers(0, 4, 40), weights)
        shuffled = data.take(rng.permutation(40))
        assert pc.grow(pc.cart(criterion), shuffled) == pc.grow(pc.cart(criterion), data)


@each_case
def test_tree_ignores_thread_count(strategy, target, weights, monkeypatch):
    monkeypatch.setattr(thread_pool, "MIN_JOB_COST", 500)
    monkeypatch.setattr(thread_pool, "THREAD_START_COST", 1000)
    serial, parallel = (
        pc.grow(
            strategy,
            make_mixed_dataset(8000, target, missing=0.1, weights=weights),
            threads=threads,
        )
        for threads in (1, 5)
    )
    assert serial == parallel


@each_case
def test_exact_histograms_match_sorted_columns(strategy, target, weights, monkeypatch):
    monkeypatch.setattr(histogram_cache, "MIN_CACHED_SIZE", 100)
    data = make_mixed_dataset(12000, target, missing=0.1, weights=weights)
    data = attrs.evolve(data, cells=np.round(data.cells / [0.1, 0.1, 4, 1, 1, 1, 1]))
    storages = AllSorted(), pc.Exact(), pc.Binned()
    trees = [pc.grow(attrs.evolve(strategy, storage=storage), data) for storage in storages]
    assert trees[0] == trees[1] == trees[2]


@each_case
def test_subset_tree_ignores_cached_sort_order(strategy, target, weights):
    data = make_mixed_dataset(1000, target, missing=0.1, weights=weights)
    rows = np.random.default_rng(2).permutation(1000)[:700]
    expected = pc.grow(strategy, data.take(rows))
    pc.grow(strategy, data)
    assert pc.grow(strategy, data.take(rows)) == expected


@pytest.mark.parametrize("classes", [2, 5])
def test_high_cardinality_histograms_match_sorted_columns(classes):
    rng = np.random.default_rng(3)
    x = rng.integers(0, [200, 300], (40_000, 2))
    data = pc.dataset(x, (x.sum(1) // 40 + (rng.random(len(x)) < 0.05)) % classes)
    assert not len(
        pc.Exact().build_column_index(data, True, thread_pool.ThreadPool(1)).packed_indices
    )
    assert pc.grow(pc.cart(), data) == pc.grow(attrs.evolve(pc.cart(), storage=AllSorted()), data)


def test_binned_storage_uses_quantiles_and_keeps_accuracy():
    data, test = make_mixed_dataset(6000, 2), make_mixed_dataset(6000, 2, seed=1)
    exact = pc.cart(max_depth=4)
    binned = pc.grow(attrs.evolve(exact, storage=pc.Binned(16)), data)
    thresholds = {
        n.question.cut for n in binned.nodes if n.children and n.question.column == "smooth"
    }
    assert 3 < len(thresholds) <= 15
    scores = [(pc.predict(t, test) == test.y).mean() for t in (binned, pc.grow(exact, data))]
    assert scores[0] > scores[1] - 0.01
    shuffled = data.take(np.arange(6000)[::-1])
    assert pc.grow(attrs.evolve(exact, storage=pc.Binned(16)), shuffled) == binned


def test_adjacent_floats_are_sorted_exactly():
    x = np.random.default_rng(0).permutation(np.append(1 + np.arange(999) * 2.0**-52, -1e300))
    tree = pc.grow(pc.cart(), pc.dataset({"x": x}, x > 1 + 500 * 2.0**-52))
    assert (tree.n_leaves, tree.root.question.cut) == (2, 1 + 500 * 2.0**-52)


@pytest.mark.parametrize("range_count", [1, 2, 3, 8, 50])
def test_balanced_ranges_cover_all_items_evenly(range_count):
    rng = np.random.default_rng(range_count)
    for sizes in [0, 0, 0], [5], [900, 1, 1], [1, 1, 900], [0, 7, 0], rng.integers(0, 30, 40):
        ranges = thread_pool.compute_balanced_ranges(np.array(sizes), range_count)
        assert [i for bounds in ranges for i in range(*bounds)] == list(range(len(sizes)))
        assert len(ranges) <= range_count
        for start, stop in ranges:
            assert start < stop
            assert sum(sizes[start:stop]) <= sum(sizes) / range_count + max(sizes) + 1
