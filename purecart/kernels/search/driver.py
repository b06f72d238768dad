"""The search kernel: a loop over nodes, and a call for each storage mode."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Array, Floats, Ints
from purecart.kernels.callbacks import callback_kernel
from purecart.kernels.intrinsics import get_pointer, select, to_pointers
from purecart.kernels.jit import PlainTuple
from purecart.kernels.search.histogram_items import HistogramStorage, search_histogram_columns
from purecart.kernels.search.presorted import PresortedStorage, search_presorted_columns
from purecart.kernels.search.sort_on_demand import UnsortedStorage, search_unsorted_columns
from purecart.kernels.search.sparse import SparseStorage, search_sparse_columns
from purecart.kernels.search.types import CategoryBuffer, SearchConstraints, SplitRules
from purecart.kernels.search.workspace import ColumnBuffers, JobContext, NodeContext, Workspace
from purecart.kernels.types import RowContributions


class SearchArguments(NamedTuple):
    """The arguments that all jobs of a search share, whatever the storage mode.

    `rows` and `sample_offsets` are those of `NodeSamples`, and `nodes` selects among its nodes.
    `candidates` is the output. The other fields are those of `SearchInput` and `SearchConfig`.
    """

    nodes: Ints
    rows: Ints
    sample_offsets: Ints
    contributions: PlainTuple
    sizes: Floats
    column_order: Ints
    column_ranks: Ints
    sorted_column_count: int
    rules: PlainTuple
    constraints: PlainTuple
    rounding_tolerance: Floats
    candidates: Array


class JobRange(NamedTuple):
    """The part of a search that one job does: half-open ranges of nodes and of options.

    An option is an index into a node's `SearchConstraints.columns`, or else into `column_order`.
    """

    first_node: int
    stop_node: int
    first_option: int
    stop_option: int


@callback_kernel
def search_nodes(
    callbacks: tuple[int, int],
    plain_arguments: PlainTuple,
    presorted: PlainTuple | None,
    unsorted: PlainTuple | None,
    histograms: PlainTuple | None,
    sparse: PlainTuple | None,
    categories: CategoryBuffer | None,
    plain_workspace: PlainTuple,
    plain_buffers: PlainTuple,
    plain_range: PlainTuple,
) -> bool:
    """Write the candidates of a `JobRange`, and return whether the criterion succeeded.

    The four storage arguments have the fields of `PresortedStorage`, `UnsortedStorage`,
    `HistogramStorage` and `SparseStorage`. numba compiles no code for an argument that is None.
    """
    arguments, job_range = to_pointers(SearchArguments(*plain_arguments)), JobRange(*plain_range)
    # The constraints stay arrays, for their shapes. The state is an array of one record.
    constraints = SearchConstraints(*SearchArguments(*plain_arguments).constraints)
    workspace = Workspace(plain_workspace[0][0], *to_pointers(plain_workspace[1:]))
    buffers = ColumnBuffers(*to_pointers(plain_buffers))
    subset_size, (scorer, sweep) = constraints.columns.shape[1], callbacks
    job = JobContext(
        scorer=scorer,
        sweep=sweep,
        rules=SplitRules(*arguments.rules),
        rows=arguments.rows,
        contributions=RowContributions(*arguments.contributions),
        sizes=arguments.sizes,
        column_ranks=arguments.column_ranks,
        sorted_column_count=arguments.sorted_column_count,
        has_column_subsets=subset_size > 0,
        has_seeds=len(constraints.seeds) > 0,
        has_signs=len(constraints.signs) > 0,
        signs=get_pointer(constraints.signs, 0),
        first_option=job_range.first_option,
        stop_option=job_range.stop_option,
        candidates=arguments.candidates,
    )
    for index in range(job_range.first_node, job_range.stop_node):
        node_id = arguments.nodes[index]
        width = job.contributions.widths[node_id]
        subset = get_pointer(constraints.columns, index * subset_size)
        bounds = get_pointer(constraints.bounds, 2 * index)
        node = NodeContext(
            output_row=index,
            node_id=node_id,
            start=arguments.sample_offsets[node_id],
            stop=arguments.sample_offsets[node_id + 1],
            columns=select(job.has_column_subsets, subset, arguments.column_order),
            width=width,
            is_paired=(width == 2) & (job.contributions.slot_width == 2),
            rounding_tolerance=arguments.rounding_tolerance[index],
            seed=get_pointer(constraints.seeds, index)[0] if job.has_seeds else 0,
            lower_bound=bounds[0] if job.has_signs else 0.0,
            upper_bound=bounds[1] if job.has_signs else 0.0,
        )
        workspace.state.node_size = -1.0
        for option in range(job.first_option, job.stop_option):
            output_column = option if job.has_column_subsets else node.columns[option]
            job.candidates[index, output_column].gain = -np.inf
        if presorted is not None:
            search_presorted_columns(job, node, PresortedStorage(*presorted), workspace, categories)
        if unsorted is not None:
            search_unsorted_columns(
                job, node, UnsortedStorage(*unsorted), buffers, workspace, categories
            )
        if histograms is not None:
            search_histogram_columns(
                job, node, HistogramStorage(*histograms), buffers, workspace, categories
            )
        if sparse is not None:
            search_sparse_columns(job, node, SparseStorage(*sparse), buffers, workspace, categories)
        if workspace.state.has_failed:
            return False
    return True
