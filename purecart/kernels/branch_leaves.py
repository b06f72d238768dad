"""The leaf that each sample would reach through either branch of a split."""

from purecart.arrays import Ints
from purecart.kernels.intrinsics import get_pointer, to_int64, to_pointers
from purecart.kernels.jit import kernel
from purecart.kernels.predict import Transitions, find_next_node, follow_transition
from purecart.kernels.questions import RoutingTable
from purecart.kernels.types import FeatureMatrix, NodeSamples


@kernel
def find_branch_leaves(
    transitions: Transitions,
    routing_table: RoutingTable,
    matrix: FeatureMatrix,
    samples: NodeSamples,
    leaves: Ints,
) -> None:
    """Write to `leaves[branch, sample]` where a sample of root i ends if it takes that branch.

    That is a leaf, or the split that first divides it. Samples descend a depth at a time, so that
    their reads overlap.
    """
    routes, features = to_pointers((routing_table, matrix))
    rows, _, offsets = to_pointers(samples)
    for root in range(len(samples.offsets) - 1):
        for branch in range(2):
            nodes = get_pointer(leaves, branch * leaves.shape[1])
            start_node = routes.child_offsets[root] + branch
            for sample in range(offsets[root], offsets[root + 1]):
                nodes[sample] = start_node
            # The nodes of the subtree at one depth are consecutive.
            start, stop = routes.child_offsets[start_node], routes.child_offsets[start_node + 1]
            while start < stop:
                for sample in range(offsets[root], offsets[root + 1]):
                    node, row = nodes[sample], to_int64(rows[sample])
                    child = follow_transition(transitions, node, features, row)
                    nodes[sample] = (
                        child if child >= 0 else find_next_node(routes, node, features, row)
                    )
                start, stop = routes.child_offsets[start], routes.child_offsets[stop]
