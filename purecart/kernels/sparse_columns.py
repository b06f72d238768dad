"""The columns in which the rows of a node have stored values."""

from purecart.arrays import Ints
from purecart.kernels.intrinsics import get_pointer
from purecart.kernels.jit import kernel
from purecart.kernels.sort import bit_length, radix_sort
from purecart.kernels.types import NodeSamples


@kernel
def count_stored_values(
    samples: NodeSamples, nodes: Ints, row_offsets: Ints, _columns: Ints, counts: Ints
) -> None:
    """Add the number of stored values of each of `nodes` to `counts`."""
    for i in range(len(nodes)):
        for sample in range(samples.offsets[nodes[i]], samples.offsets[nodes[i] + 1]):
            counts[i] += row_offsets[samples.rows[sample] + 1] - row_offsets[samples.rows[sample]]


@kernel
def write_stored_columns(
    samples: NodeSamples,
    nodes: Ints,
    row_offsets: Ints,
    columns: Ints,
    last_nodes: Ints,
    scratch: Ints,
    output: Ints,
) -> None:
    """Write each node's stored columns in ascending order, padded with others to fill its row.

    `last_nodes` must be 0 for every column. It records the last node (from 1) that has the column.
    """
    subset_size = output.shape[1]
    for i in range(len(nodes)):
        count = padding_column = 0
        for sample in range(samples.offsets[nodes[i]], samples.offsets[nodes[i] + 1]):
            for k in range(
                row_offsets[samples.rows[sample]], row_offsets[samples.rows[sample] + 1]
            ):
                scratch[count] = columns[k]
                count, last_nodes[columns[k]] = count + (last_nodes[columns[k]] <= i), i + 1
        while count < subset_size:
            scratch[count] = padding_column
            count, padding_column = count + (last_nodes[padding_column] <= i), padding_column + 1
        radix_sort(get_pointer(scratch, 0), subset_size, 0, bit_length(len(last_nodes)))
        for option in range(subset_size):
            output[i, option] = scratch[option]
