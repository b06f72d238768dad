"""Fingerprints of datasets and strategies. They are cited, so their definitions must not change."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
lazy import scipy.sparse

from purecart import export
from purecart.arrays import Array, Floats
from purecart.data import Column, Dataset
from purecart.data.sparse import SparseMatrix, is_sparse
from purecart.errors import WrongTypeError
from purecart.growth import Strategy
from purecart.provenance.encoding import Json, StepEncoder
from purecart.tree import Tree
lazy from purecart.export.json.writer import FINGERPRINT_LENGTH

#: A non-zero element of a row, as it is hashed.
_ELEMENT = np.dtype([("column", "<u4"), ("value", "<f8")])
#: Rows are converted in blocks of about this many stored elements, which bounds the memory.
_BLOCK_SIZE = 2**18


def fingerprint(tree: Tree | Dataset | Strategy) -> str:
    """Return 16 hexadecimal digits, the start of a SHA-256, for a tree, a dataset or a strategy.

    Equal values have the same fingerprint in every process.

    - A tree's covers its JSON, without the provenance.
    - A dataset's covers its schema, features, targets, weights and extras. It does not depend on
      the order of the rows, the frame library, or sparse or dense storage.
    - A strategy's covers its steps and their settings. A user's function counts by name only.

    >>> import purecart as pc
    >>> pc.fingerprint(pc.Tree(pc.Leaf(pc.Estimate(1.5)), pc.Schema([], [pc.Column("y")])))
    '853ac386fcc8900e'
    >>> data = pc.dataset({"x": [1, 2, 3]}, ["a", "b", "a"])
    >>> pc.fingerprint(data) == pc.fingerprint(data.take([2, 0, 1]))
    True
    """
    match tree:
        case Tree():
            return export.fingerprint(tree)
        case Dataset():
            return _fingerprint_dataset(tree)
        case Strategy():
            return _compute_digest(StepEncoder(is_canonical=True).encode(tree))
    raise WrongTypeError(
        f"fingerprint takes a Tree, a Dataset or a Strategy, not {type(tree).__name__}; convert a "
        "table with `dataset`."
    )


def _compute_digest(header: Json, body: Iterable[bytes] = ()) -> str:
    hasher = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for chunk in body:
        hasher.update(chunk)
    return hasher.hexdigest()[:FINGERPRINT_LENGTH]


def _fingerprint_dataset(data: Dataset) -> str:
    """Hash the description of the columns, then the SHA-256 of each row in sorted order."""
    extras = {name: _encode_extra(data.extras[name]) for name in sorted(data.extras)}
    header: Json = {
        "columns": list(map(_describe_column, data.schema.columns)),
        "targets": list(map(_describe_column, data.schema.targets)),
        "extras": {name: description for name, (description, _) in extras.items()},
    }
    other_columns = [data.y, data.weights, *(values for _, values in extras.values())]
    blocks = _iter_row_blocks(data.stored, np.column_stack(other_columns))
    return _compute_digest(header, sorted(digest for b in blocks for digest in _hash_rows(b)))


def _describe_column(column: Column) -> Json:
    return [column.name, column.kind, StepEncoder().encode(column.levels), column.utc]


def _encode_extra(values: Array) -> tuple[Json, Floats]:
    """Return the shape and the levels of an extra, and a matrix of its numbers or level codes."""
    matrix = values.reshape(len(values), np.prod(values.shape[1:], dtype=int))
    if values.dtype.kind in "biuf":
        return [list(values.shape[1:]), []], matrix.astype(np.float64)
    levels, codes = np.unique(list(map(repr, matrix.ravel().tolist())), return_inverse=True)
    return [list(values.shape[1:]), levels.tolist()], codes.reshape(matrix.shape).astype(np.float64)


def _iter_row_blocks(features: Floats | SparseMatrix, others: Floats) -> Iterator[SparseMatrix]:
    """Yield consecutive rows of `features` followed by `others`, as CSR arrays without zeros."""
    row_count = len(others)
    block_row_count = max(1, _BLOCK_SIZE * row_count // max(1, features.size + others.size))
    for start in range(0, row_count, block_row_count):
        rows = slice(start, start + block_row_count)
        if is_sparse(features):
            yield scipy.sparse.hstack([features[rows], scipy.sparse.csr_array(others[rows])], "csr")
        else:
            yield scipy.sparse.csr_array(np.hstack([features[rows], others[rows]]))


def _hash_rows(block: SparseMatrix) -> list[bytes]:
    elements = np.empty(block.nnz, _ELEMENT)
    # NaNs can differ in their sign and payload bits.
    elements["column"] = block.indices
    elements["value"] = np.where(np.isnan(block.data), np.nan, block.data)
    buffer, offsets = elements.tobytes(), block.indptr.astype(np.int64) * _ELEMENT.itemsize
    return [hashlib.sha256(buffer[start:end]).digest() for start, end in pairwise(offsets.tolist())]
