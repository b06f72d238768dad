"""ID3's windowing: growth from a subset of the rows that expands with the errors."""

import numpy as np

from purecart.data import Dataset
from purecart.data.hashing import compute_row_hashes
from purecart.editing.refit import refit
from purecart.errors import SettingError, check_number
from purecart.growth import Strategy, grow
from purecart.growth.start import check_data
from purecart.tree import Tree, predict


def grow_windowed(
    strategy: Strategy, data: Dataset, size: int | None = None, *, seed: int = 0
) -> Tree:
    """Grow from a random window of rows, adding misclassified rows until none is outside.

    This is ID3's windowing (Quinlan, 1986). Each round adds at most `size` misclassified rows, or
    half the window if that is more. Equal rows count as one and enter together, so row order does
    not matter. The last tree's counts are taken from all the rows.

    Args:
        strategy: How each round's tree grows.
        data: The training rows, which must have classes.
        size: The rows of the first window; by default a fifth, or twice the square root if more.
        seed: The seed of the random sampling.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.weather24(), target="class")
    >>> bool((pc.predict(pc.grow_windowed(pc.id3(), data, 6), data) == data["class"]).all())
    True
    """
    check_data(data)
    check_number("seed", seed, integer=True)
    if not data.classes:
        raise SettingError("Windowing adds misclassified rows, but the target is numeric.")
    distinct_hashes, group_indices = np.unique(compute_row_hashes(data), return_inverse=True)
    if size is None:
        size = max(len(distinct_hashes) // 5, int(2 * len(distinct_hashes) ** 0.5), 1)
    check_number("size", size, 1, integer=True)
    permute, labels = np.random.default_rng(seed).permutation, data[data.schema.targets[0].name]
    in_window = np.zeros(len(distinct_hashes), bool)
    pending_groups = np.arange(len(distinct_hashes))
    while True:
        in_window[permute(pending_groups)[: max(size, in_window.sum() // 2)]] = True
        tree = grow(strategy, data.take(in_window[group_indices]))
        pending_groups = np.unique(
            group_indices[(predict(tree, data) != labels) & ~in_window[group_indices]]
        )
        if not len(pending_groups):
            return refit(tree, data, strategy)
