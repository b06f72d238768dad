"""Skew max-heaps (Sleator and Tarjan, 1986), which meld in amortised O(log n) time."""

from typing import NamedTuple

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.kernels.jit import jit_helper

#: The heap without items. Any other heap is identified by the index of its root item.
EMPTY_HEAP = -1


class SkewHeaps(NamedTuple):
    """The key and child links of each item. An item is in at most one heap at a time."""

    keys: Floats
    left: Ints
    right: Ints

    @classmethod
    def allocate(cls, item_count: int) -> SkewHeaps:
        """Return storage for `item_count` items."""
        left, right = np.empty((2, item_count), np.int64)
        return cls(np.zeros(item_count), left, right)


@jit_helper
def meld_heaps(heaps: SkewHeaps, first: int, second: int) -> int:
    """Return the heap that contains the items of the heaps `first` and `second`."""
    root = tail = EMPTY_HEAP
    while first != EMPTY_HEAP or second != EMPTY_HEAP:
        if first == EMPTY_HEAP or (second != EMPTY_HEAP and heaps.keys[second] > heaps.keys[first]):
            first, second = second, first
        if tail == EMPTY_HEAP:
            root = first
        else:
            heaps.left[tail] = first
        if second == EMPTY_HEAP:
            break
        tail, first = first, heaps.right[first]
        heaps.right[tail] = heaps.left[tail]
    return root


@jit_helper
def push_heap(heaps: SkewHeaps, heap: int, item: int, key: float) -> int:
    """Return `heap` with `item` inserted at `key`."""
    heaps.keys[item], heaps.left[item], heaps.right[item] = key, EMPTY_HEAP, EMPTY_HEAP
    return meld_heaps(heaps, heap, item)


@jit_helper
def pop_heap(heaps: SkewHeaps, heap: int) -> int:
    """Return `heap` without its root, which is the item of greatest key."""
    return meld_heaps(heaps, heaps.left[heap], heaps.right[heap])
