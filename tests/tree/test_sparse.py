"""A sparse matrix gets the predictions of its dense form, without being densified."""

import numpy as np
import pytest
from attrs import evolve
from scipy import sparse

import purecart as pc
from purecart.tree import leaf_assignment

SHALLOW = pc.cart(max_depth=6)


def make_table(rows=700, missing_fraction=0.0):
    rng = np.random.default_rng(0)
    x = rng.integers(-3, 4, (rows, 7)) * (rng.random((rows, 7)) < 0.4)
    y = x[:, 0] * x[:, 1] + x[:, 6] + rng.normal(size=rows)
    return np.where(rng.random(x.shape) < missing_fraction, np.nan, x), y


@pytest.mark.parametrize("block_size", [1, 40, leaf_assignment.SPARSE_BLOCK_SIZE])
@pytest.mark.parametrize(
    ("strategy", "classes", "missing_fraction", "kinds"),
    [
        (pc.cart(), True, 0, None),
        (pc.cart(), False, 0.1, None),
        (pc.c45(), True, 0.1, None),
        (pc.cart(), True, 0, {"x6": "nominal"}),
        (evolve(SHALLOW, finish=pc.LinearLeaves()), False, 0, None),
        (evolve(SHALLOW, propose=pc.Together(pc.Search(), pc.LinearCuts())), True, 0, None),
    ],
)
def test_sparse_prediction_equals_dense(
    monkeypatch, block_size, strategy, classes, missing_fraction, kinds
):
    monkeypatch.setattr(leaf_assignment, "SPARSE_BLOCK_SIZE", block_size)
    x, y = make_table(missing_fraction=missing_fraction)
    tree = pc.grow(strategy, pc.dataset(x, y > 0 if classes else y, kinds=kinds))
    for predict in pc.predict, pc.apply, *[pc.predict_proba] * classes:
        for rows in x, x[:1], x[:0]:
            actual = predict(tree, sparse.csr_array(rows))
            np.testing.assert_array_equal(actual, predict(tree, rows), strict=True)


def to_csr_with_duplicates(x):
    canonical = sparse.csr_array(x)
    return sparse.csr_array(
        (canonical.data.repeat(2) / 2, canonical.indices.repeat(2), 2 * canonical.indptr)
    )


def to_read_only_csr(x):
    matrix = sparse.csr_array(x)
    matrix.data.flags.writeable = matrix.indices.flags.writeable = False
    return matrix


def to_unsorted_csr_with_zeros(x):
    rows, columns = np.nonzero((x != 0) | (np.arange(x.size).reshape(x.shape) % 97 == 0))
    order = np.lexsort((-columns, rows))
    starts = np.searchsorted(rows, np.arange(len(x) + 1))
    return sparse.csr_array((x[rows, columns][order], columns[order], starts), x.shape)


each_form = pytest.mark.parametrize(
    "form",
    [
        sparse.csc_matrix,
        sparse.coo_array,
        sparse.dok_array,
        sparse.lil_array,
        lambda x: sparse.csr_array(x.astype(np.int8)),
        lambda x: sparse.csr_array(x.astype(np.float32)),
        to_csr_with_duplicates,
        to_unsorted_csr_with_zeros,
        to_read_only_csr,
    ],
)


@each_form
def test_sparse_formats_give_equal_leaves(form):
    x, y = make_table()
    tree = pc.grow(pc.cart(), pc.dataset(x, y))
    assert (pc.apply(tree, form(x)) == pc.apply(tree, x)).all()


def test_sparse_prediction_supports_threads():
    x, y = make_table(60_000)
    tree = pc.grow(SHALLOW, pc.dataset(x, y))
    assert (pc.apply(tree, sparse.csr_array(x), threads=2) == pc.apply(tree, x)).all()


@pytest.mark.parametrize(("rows", "value"), [(200_000, 1.0), (3000, np.nan)])
def test_sparse_prediction_does_not_densify_large_matrix(rows, value):
    columns = 3000
    tree = pc.grow(pc.c45(), pc.dataset(np.eye(1, columns) * [[0], [0], [1], [1], [1]], [*"aabbb"]))
    matrix = sparse.coo_array(([value, value], ([7, rows - 1], [0, 0])), (rows, columns))
    assert (pc.predict(tree, matrix) == "b").nonzero()[0].tolist() == [7, rows - 1]


def test_duplicate_elements_are_summed_in_matrix_dtype():
    tree = pc.grow(pc.cart(), pc.dataset([[-50.0], [50.0]], ["below", "above"]))
    matrix = sparse.csr_array((np.array([100, 100], np.int8), [0, 0], [0, 2]), (1, 1))
    assert pc.predict(tree, matrix) == pc.predict(tree, matrix.toarray()) == ["below"]
    assert matrix.nnz == 2


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((3, 6), "has 6 columns, but the tree has 7"), ((3, 2**50), "columns"), ((2**50, 7), "rows")],
)
def test_invalid_shape_raises_before_allocation(shape, cause):
    with pytest.raises(pc.DataError, match=cause):
        pc.predict(pc.grow(SHALLOW, pc.dataset(*make_table())), sparse.coo_array(shape))
