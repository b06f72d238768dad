"""The alpha at which cost-complexity pruning removes each split."""

from purecart.arrays import Floats, Ints
from purecart.kernels.intrinsics import minimum
from purecart.kernels.jit import kernel
from purecart.kernels.pruning.skew_heap import (
    EMPTY_HEAP,
    SkewHeaps,
    meld_heaps,
    pop_heap,
    push_heap,
)


@kernel
def compute_link_alphas(
    child_offsets: Ints,
    risk_decreases: Floats,
    added_leaves: Floats,
    heaps: SkewHeaps,
    subtree_heaps: Ints,
) -> None:
    """Write to `heaps.keys` the alpha at which each split is removed.

    `subtree_heaps[node]`, initially empty, holds the groups of splits in that subtree that are
    removed together, keyed by risk decrease per added leaf. A split absorbs each group whose key is
    at least its own, which raises its key. `risk_decreases` and `added_leaves` are overwritten.
    """
    for node in range(len(risk_decreases) - 1, -1, -1):
        if child_offsets[node] == child_offsets[node + 1]:
            continue
        heap = subtree_heaps[node]
        for child in range(child_offsets[node], child_offsets[node + 1]):
            heap = meld_heaps(heaps, heap, subtree_heaps[child])
        while heap != EMPTY_HEAP and heaps.keys[heap] >= risk_decreases[node] / added_leaves[node]:
            risk_decreases[node] += risk_decreases[heap]
            added_leaves[node] += added_leaves[heap]
            heap = pop_heap(heaps, heap)
        alpha = risk_decreases[node] / added_leaves[node]
        subtree_heaps[node] = push_heap(heaps, heap, node, alpha)
    for node in range(len(risk_decreases)):
        for child in range(child_offsets[node], child_offsets[node + 1]):
            heaps.keys[child] = minimum(heaps.keys[child], heaps.keys[node])
