"""Replacement of nodes by index, with structural sharing."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

import numpy as np
from attrs import fields_dict

from purecart._gc import pause_gc
from purecart.arrays import Ints
from purecart.tree._bulk_init import create_instances, set_fields
from purecart.tree.nodes import Node, Split

_COPIED_FIELDS = fields_dict(Split).keys() - {"children"}


def replace_nodes(
    nodes: Sequence[Node], child_offsets: Ints, replacements: Mapping[int, Node]
) -> list[Node]:
    """Return `nodes` with `replacements` applied and their ancestors rebuilt; the root is first.

    `nodes` is in breadth-first order, and node i has the children `child_offsets[i]` to
    `child_offsets[i + 1]`. A replacement `Leaf` detaches those children; a replacement `Split`
    adopts them in place of its own. Subtrees without a replacement are shared.
    """
    result = list(nodes)
    parents = [0, *np.arange(len(nodes)).repeat(np.diff(child_offsets)).tolist()]
    is_stale = bytearray(len(nodes))
    for index, replacement in replacements.items():
        result[index] = replacement
        while not is_stale[index]:
            is_stale[index], index = True, parents[index]
    indices = [i for i in np.flatnonzero(is_stale).tolist() if type(result[i]) is Split]
    starts, stops = child_offsets[:-1][indices].tolist(), child_offsets[1:][indices].tolist()
    # Setting each field of all new splits at once is faster than `with_children`.
    with pause_gc():
        templates = [result[index] for index in indices]
        fields = {name: map(attrgetter(name), templates) for name in _COPIED_FIELDS}
        splits = create_instances(Split, len(indices), **fields)
        for index, split in zip(indices, splits, strict=True):
            result[index] = split
        children = [tuple(result[start:stop]) for start, stop in zip(starts, stops, strict=True)]
        set_fields(Split, splits, children=children)
    return result
