"""Feature importances."""

import numpy as np

from purecart.kernels.tree_arrays import accumulate_importances
from purecart.tree.tree import Tree, check_tree


def importances(tree: Tree, *, normalise: bool = True) -> dict[str, float]:
    """Return each column's share of the gains of a tree's splits, in the order of the columns.

    As in rpart, a split credits its own column with its gain, and each surrogate's column with
    that gain times the surrogate's adjusted agreement (after Breiman et al., 1984). The columns of
    a linear question get equal shares. If nothing is gained, all shares are 0.

    Args:
        tree: The tree.
        normalise: If false, return the totals instead of shares that add up to 1.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.id3(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> {name: round(share, 2) for name, share in pc.importances(tree).items()}
    {'outlook': 0.26, 'temperature': 0.0, 'humidity': 0.37, 'windy': 0.37}
    """
    check_tree(tree)
    totals = np.zeros(len(tree.schema.columns))
    routes = tree._arrays.routes
    accumulate_importances(routes.question_offsets, routes.questions, totals)
    if normalise and totals.sum() > 0:
        totals /= totals.sum()
    return dict(zip(tree.schema.positions, totals.tolist(), strict=True))
