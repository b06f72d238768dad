"""The named tuples of arrays that several kernels share."""

from typing import NamedTuple

from purecart.arrays import Array, Floats, Ints

#: A sorted column is an array of packed indices, `sample << INDEX_SHIFT | flags`, in ascending
#: order of value within each node. MISSING_FLAG marks a missing value, and NEW_VALUE_FLAG a value
#: that differs from the previous one.
INDEX_SHIFT, MISSING_FLAG, NEW_VALUE_FLAG = 2, 2, 1


class FeatureMatrix(NamedTuple):
    """A matrix of rows by columns: C order, Fortran order or CSR, as one type for kernels.

    Attributes:
        values: The flattened elements; of a sparse matrix, the stored ones.
        row_stride: The distance in `values` between consecutive rows; 0 if sparse.
        column_stride: The distance in `values` between consecutive columns; 0 if sparse.
        sparse_index: The `indptr` and `indices` of a CSR matrix; None if dense.
    """

    values: Array
    row_stride: int
    column_stride: int
    sparse_index: tuple[Ints, Ints] | None = None


class NodeSamples(NamedTuple):
    """The samples of one depth, grouped by node. A sample is a row with a weight in a node.

    A row that was divided among branches is a sample of several nodes.

    Attributes:
        rows: The dataset row of each sample.
        weights: The weight of each sample.
        offsets: Node i has the samples from `offsets[i]` up to `offsets[i + 1]`.
    """

    rows: Ints
    weights: Floats
    offsets: Ints


class RowContributions(NamedTuple):
    """What each sample adds to its branch's row of a contingency table.

    Attributes:
        slots: Sample s adds to the table columns from `slots[s] * slot_width` on.
        values: Sample s adds the `slot_width` numbers from `values[s * slot_width]` on.
        widths: The number of table columns for each node.
        slot_width: The number of values per sample.
        weight_count: How many of a sample's leading values are weights.
    """

    slots: Ints
    values: Floats
    widths: Ints
    slot_width: int
    weight_count: int


class PartitionMap(NamedTuple):
    """The mapping from the samples of one depth to those of the next.

    Attributes:
        parent_offsets: `NodeSamples.offsets` of the parent depth.
        nodes: The parent nodes that were split.
        child_offsets: `nodes[i]` has the children from `child_offsets[i]` up to the next offset.
        fallback_fractions: The fraction of a divided sample that each child receives.
        branches: The branch of each parent sample, or NO_BRANCH if it was divided.
        new_indices: The index of each parent sample at the next depth. Divided samples come last
            in every child with a positive fraction; for them, this is the distance from that end.
    """

    parent_offsets: Ints
    nodes: Ints
    child_offsets: Ints
    fallback_fractions: Floats
    branches: Ints
    new_indices: Ints
