"""Selecting, batching and partitioning the samples of nodes."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from purecart.arrays import Ints, compute_offsets
from purecart.data.path import PathLink
from purecart.kernels.types import NodeSamples


class Roots(NamedTuple):
    """Nodes to grow subtrees from.

    Attributes:
        samples: Their samples.
        depth: The number of splits above them.
        path: The questions above them, if they share those and a step may read them.
    """

    samples: NodeSamples
    depth: int
    path: PathLink | None = None


def take_nodes(samples: NodeSamples, nodes: Ints) -> NodeSamples:
    """Return the samples of `nodes`, which may repeat. There must be at least one node."""
    starts, stops = samples.offsets[nodes], samples.offsets[nodes + 1]
    ranges = list(map(slice, starts.tolist(), stops.tolist(), strict=True))
    return NodeSamples(
        np.concatenate([samples.rows[each] for each in ranges]),
        np.concatenate([samples.weights[each] for each in ranges]),
        compute_offsets(stops - starts),
    )


def iter_node_batches(samples: NodeSamples, nodes: Ints, batch_size: int) -> Iterator[Ints]:
    """Yield runs of indices into `nodes`. Without its last node, a run is within `batch_size`."""
    sample_counts = samples.offsets[nodes + 1] - samples.offsets[nodes]
    batches = compute_offsets(sample_counts)[:-1] // batch_size
    bounds = [0, *((batches[1:] != batches[:-1]).nonzero()[0] + 1).tolist(), len(nodes)]
    return (np.arange(start, stop) for start, stop in pairwise(bounds) if start < stop)
