"""A sparse matrix gives the trees of its dense form, and stays sparse meanwhile."""

import pickle
import tracemalloc

import numpy as np
import pytest
from attrs import evolve
from scipy import sparse

import purecart as pc
from purecart.data import sparse as sparse_module
from purecart.data.hashing import compute_row_hashes
from purecart.growth import sparse_batches
from purecart.kernels import thread_pool
from purecart.sklearn import DecisionTreeClassifier
from tests.growth.test_invariance import each_case
from tests.tree.test_sparse import each_form


def make_table(target=2, rows=600, missing_rate=0.01):
    """Return columns that are mostly 0, but for one that never is and one that always is."""
    rng = np.random.default_rng(0)
    x = np.round(rng.normal(size=(rows, 60)), 1) * (rng.random((rows, 60)) < 0.05)
    x[:, 3], x[:, 4], x[:, 5] = rng.normal(size=rows), 0, -abs(x[:, 5])
    y = x @ rng.normal(size=60) + 0.2 * rng.normal(size=rows)
    x[rng.random(x.shape) < missing_rate], x[:2, 6] = np.nan, (np.inf, -np.inf)
    if isinstance(target, int):
        return x, y.argsort().argsort() * target // rows
    return x, {"real": y, "count": np.round(abs(3 * y)), "several": np.c_[y, y**2]}[target]


def make_sparse_and_dense(x, y, weights=None):
    weights = weights and np.random.default_rng(1).integers(0, 4, len(x)) / (
        1 + 0.1 * (weights == "real")
    )
    sparse_data = pc.dataset(sparse.csr_array(x), y, weights)
    assert sparse.issparse(sparse_data.stored)
    return sparse_data, pc.dataset(x, y, weights)


@pytest.fixture
def _forbid_densifying(monkeypatch):
    monkeypatch.setattr(sparse_module, "MAX_DENSIFIED_ELEMENTS", 0)


@each_case
@pytest.mark.usefixtures("_forbid_densifying")
@pytest.mark.parametrize("threads", [1, 4])
def test_sparse_fit_matches_dense(strategy, target, weights, threads, monkeypatch):
    monkeypatch.setattr(thread_pool, "MIN_JOB_COST", 500)
    monkeypatch.setattr(thread_pool, "THREAD_START_COST", 1000)
    sparse_data, dense_data = make_sparse_and_dense(*make_table(target), weights)
    tree = pc.grow(strategy, sparse_data, threads)
    assert tree == pc.grow(strategy, dense_data)
    assert tree.n_leaves > 10
    assert pc.fit(strategy, sparse_data, threads) == pc.fit(strategy, dense_data)


@pytest.mark.usefixtures("_forbid_densifying")
@pytest.mark.parametrize(
    ("strategy", "target"),
    [
        (pc.cart(), "several"),
        (pc.cart(pc.twoing, min_leaf=4), 6),
        (pc.random_columns(pc.cart(), 3), 2),
        (pc.random_columns(pc.random_cuts(pc.cart(missing=pc.LearnedSide())), 5), 3),
        (pc.random_cuts(pc.c45()), 2),
        (pc.monotonic(pc.cart(), {"x0": 1, "x1": -1}), "real"),
        (pc.best_first(pc.cart(), 12), 2),
        (evolve(pc.cart(), stop=pc.StopIf(lambda node: np.nanvar(node["x3"]) < 0.1)), 2),
    ],
)
def test_sparse_matches_dense_for_wrapped_strategies(strategy, target):
    sparse_data, dense_data = make_sparse_and_dense(*make_table(target))
    assert pc.grow(strategy, sparse_data) == pc.grow(strategy, dense_data)


@pytest.mark.parametrize(
    "strategy",
    [
        pc.cart(pc.absolute_error, 4),
        pc.random_cuts(pc.cart(pc.absolute_error, 4)),
        evolve(pc.cart(max_depth=4), storage=pc.Binned(8)),
        evolve(pc.cart(max_depth=2), finish=pc.LinearLeaves()),
    ],
)
def test_densifying_strategy_matches_dense_or_names_limit(strategy, monkeypatch):
    sparse_data, dense_data = make_sparse_and_dense(*make_table("real"))
    assert pc.grow(strategy, sparse_data) == pc.grow(strategy, dense_data)
    monkeypatch.setattr(sparse_module, "MAX_DENSIFIED_ELEMENTS", 1000)
    with pytest.raises(pc.DataError, match="needs dense, has 36,000 cells"):
        pc.grow(strategy, make_sparse_and_dense(*make_table("real"))[0])


@pytest.mark.usefixtures("_forbid_densifying")
def test_sparse_dataset_matches_dense_in_all_functions():
    sparse_data, dense_data = make_sparse_and_dense(*make_table())
    tree = pc.grow(pc.c45(), dense_data)
    for call in (
        lambda data: pc.predict_proba(tree, data).tolist(),
        lambda data: pc.prune_reduced_error(tree, data),
        lambda data: pc.refit(tree, data),
        lambda data: compute_row_hashes(data).tolist(),
        lambda data: [pc.measures.gain_ratio(data, name) for name in ("x0", "x3")],
        lambda data: data.take([5, 3, 5])["x3"].tobytes(),
        lambda data: pc.grow(pc.c45(), pickle.loads(pickle.dumps(data))),
    ):
        assert call(sparse_data) == call(dense_data)


@each_form
def test_every_sparse_format_gives_same_dataset_without_mutation(form):
    x = np.round(make_table(missing_rate=0)[0].clip(-9, 9))
    matrix = form(x)
    before = pickle.dumps(matrix.tocoo(copy=True))
    for target, weights in ("x3", None), (x[:, 0] + 1, abs(x[:, 3])):
        sparse_data, dense_data = (
            pc.dataset(matrix_like, target, weights, "regression") for matrix_like in (matrix, x)
        )
        assert sparse.issparse(sparse_data.stored)
        assert sparse_data.schema == dense_data.schema
        assert (sparse_data.cells.tobytes(), sparse_data.y.tobytes()) == (
            dense_data.cells.tobytes(),
            dense_data.y.tobytes(),
        )
    assert pickle.dumps(matrix.tocoo(copy=True)) == before


def test_sparse_dataset_is_independent_of_input_matrix():
    x, y = make_table()
    matrix = sparse.csr_array(x)
    data = pc.dataset(matrix, y)
    matrix.data[:], matrix.indices[:] = 7, 0
    np.testing.assert_array_equal(data.cells, x)
    for part in data, data.take([1, 2]):
        with pytest.raises(ValueError, match="read-only"):
            part.stored.data[0] = 1


def test_sparse_type_inference_matches_dense():
    x = np.eye(30, dtype=np.int64)
    for matrix_like, kinds in (x, {"x2": "nominal"}), (x > 0, None):
        sparse_data, dense_data = (
            pc.dataset(t, -x[0], kinds=kinds) for t in (sparse.csr_array(matrix_like), matrix_like)
        )
        assert sparse_data.schema == dense_data.schema
        assert sparse_data.schema.columns[2].kind == "nominal"
    x[:2, 0] = 2**53, 2**53 + 1
    with pytest.raises(pc.DataError, match="x0"):
        pc.dataset(sparse.csr_array(x), x[2])


@each_case
@pytest.mark.parametrize("has_random_thresholds", [False, True])
def test_node_batches_match_dense(strategy, target, weights, has_random_thresholds, monkeypatch):
    monkeypatch.setattr(sparse_batches, "MIN_BATCHED_CANDIDATES", -(2**40))
    x, y = make_table(target)
    sparse_data, dense_data = make_sparse_and_dense(
        np.hstack([np.zeros((len(x), 700)), x, -x]), y, weights
    )
    strategy = pc.random_cuts(strategy) if has_random_thresholds else strategy
    assert pc.grow(strategy, sparse_data) == pc.grow(strategy, dense_data)


def test_custom_select_step_receives_every_column(monkeypatch):
    monkeypatch.setattr(sparse_batches, "MIN_BATCHED_CANDIDATES", -(2**40))
    widths = set()
    strategy = evolve(
        pc.cart(), select=lambda candidates: widths.add(candidates.gain.shape[1]) or candidates
    )
    pc.grow(strategy, make_sparse_and_dense(*make_table("real"))[0])
    assert widths == {60}


@pytest.mark.parametrize("strategy", [pc.cart(), pc.random_columns(pc.cart(), 5)])
def test_small_nodes_allocate_nothing_for_absent_columns(strategy):
    rows, columns = 2048, 20_000
    bits = np.arange(rows)[:, None] >> np.arange(11) & 1
    x = sparse.hstack([sparse.csr_array((rows, columns - 11)), sparse.csr_array(bits)])
    data = pc.dataset(x, np.arange(rows) * 1.0)
    assert pc.grow(strategy, data).n_leaves == rows
    tracemalloc.start()
    pc.grow(strategy, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows * columns


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("indices", "offsets"), [([1, 10**8], [0, 1, 2]), ([1, -1], [0, 1, 2]), ([0, 1], [0, 9, 2])]
)
def test_out_of_range_sparse_indices_raise(form, indices, offsets):
    matrix = form((np.ones(2), indices, offsets), shape=(2, 2))
    tree = pc.grow(pc.cart(), pc.dataset(np.eye(2), ["a", "b"]))
    for call in (lambda: pc.dataset(matrix, [0, 1])), (lambda: pc.predict(tree, matrix)):
        with pytest.raises(pc.DataError, match="do not fit its shape"):
            call()


def test_sparse_row_is_explained_as_dense_row():
    x, y = make_table()
    tree, row = pc.grow(pc.cart(), pc.dataset(x, y)), sparse.csr_array(x)[9]
    assert str(pc.explain(tree, row)) == str(pc.explain(tree, x[9]))


def test_target_only_matrix_gives_leaf():
    assert pc.grow(pc.cart(), pc.dataset(sparse.csr_array(np.eye(30, 1)), "x0")).n_leaves == 1


def test_all_zero_matrix_gives_leaf():
    data = pc.dataset(sparse.csr_array((40, 3)), np.arange(40) % 2)
    assert pc.fit(pc.cart(), data).n_leaves == pc.fit(pc.c45(), data).n_leaves == 1


def test_matrix_above_dense_limit_is_fitted():
    rows, columns = 100_000, 5000
    x = sparse.random_array((rows, columns), density=4e-4, format="csr", rng=0)
    y = x[:, [7, 4000]].sum(1) > 0
    model = DecisionTreeClassifier().fit(x, y)
    assert rows * columns > sparse_module.MAX_DENSIFIED_ELEMENTS
    assert model.feature_importances_.nonzero()[0].tolist() == [7, 4000]
    assert (model.predict(x) == y).all()
