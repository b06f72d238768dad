"""Minimal cost-complexity pruning (Breiman, Friedman, Olshen and Stone, 1984)."""

from typing import Any

import numpy as np
from attrs import field, frozen

from purecart.arrays import TOLERANCE, Floats, set_read_only
from purecart.data import Dataset
from purecart.errors import SettingError, check_number
from purecart.kernels.pruning.skew_heap import EMPTY_HEAP, SkewHeaps
from purecart.kernels.pruning.weakest_link import compute_link_alphas
from purecart.pruning.collapse_nodes import collapse_nodes
from purecart.pruning.risk import Risk, check_risk, compute_risks
from purecart.pruning.steps import Grow, PruneStep, declare_pruner
from purecart.pruning.subtree_sums import merge_near_ties, sum_children
from purecart.tree.arrays import TreeArrays
from purecart.tree.tree import Tree
lazy from purecart.pruning.sizes import CrossValidated


@frozen
class CostComplexityPath:
    """The nested trees that are optimal as alpha rises from 0; `path[i]` builds member i.

    Attributes:
        alphas: The least alpha at which each member is the smallest optimal tree.
        leaves: Each member's number of leaves, falling to 1.
        risks: Each member's risk, per unit of the root's weight.
        tree: The tree that was pruned.
        node_alphas: For each of `tree.nodes`, the alpha from which it is collapsed or removed.
    """

    alphas: tuple[float, ...]
    leaves: tuple[int, ...]
    risks: tuple[float, ...]
    tree: Tree
    node_alphas: Floats = field(eq=False, repr=False)

    def __len__(self) -> int:
        return len(self.alphas)

    def __getitem__(self, member: int) -> Tree:
        return collapse_nodes(self.tree, self.node_alphas <= self.alphas[member])


def cost_complexity_path(tree: Tree, *, risk: Risk = "loss") -> CostComplexityPath:
    """Return every tree that `prune_cost_complexity` can give, in O(n log n) for n nodes.

    Links whose alphas agree within 1e-10 are cut together, so no alpha is listed twice.

    >>> import purecart as pc
    >>> data = pc.dataset({"x": [0, 1, 2, 3]}, [0.0, 1.0, 10.0, 11.0])
    >>> path = pc.cost_complexity_path(pc.grow(pc.cart(), data))
    >>> path.alphas, path.leaves, path.risks
    ((0.0, 0.125, 25.0), (4, 2, 1), (0.0, 0.25, 25.25))
    >>> path[1].n_leaves
    2
    """
    leaf_risks, arrays = compute_risks(tree, risk), tree._arrays
    risk_decreases = _compute_risk_decreases(arrays, leaf_risks)
    node_alphas, is_leaf = _compute_node_alphas(arrays, risk_decreases), arrays.branch_counts == 0
    # Every leaf has alpha 0, so the path starts there.
    alphas, members = np.unique(node_alphas, return_inverse=True)
    leaves = tree.n_leaves - np.bincount(members, np.maximum(arrays.branch_counts - 1, 0)).cumsum()
    risks = leaf_risks[is_leaf].sum() + np.bincount(members, risk_decreases).cumsum()
    risks[-1] = leaf_risks[0]
    return CostComplexityPath(
        tuple(alphas.tolist()),
        tuple(leaves.astype(int).tolist()),
        tuple(risks.tolist()),
        tree,
        set_read_only(node_alphas),
    )


def compute_node_alphas(tree: Tree, risk: Risk) -> Floats:
    """Return the `node_alphas` of `cost_complexity_path`, without the rest of the path."""
    arrays = tree._arrays
    return _compute_node_alphas(arrays, _compute_risk_decreases(arrays, compute_risks(tree, risk)))


def compute_subtree_alphas(tree: Tree, risk: Risk, root_weights: Floats) -> Floats:
    """Return the node alphas of each child of the root as a tree of its own; infinity at the root.

    The root must have the weight 1, and `root_weights` is that of each node's own tree. Near ties
    are not merged.
    """
    risk_decreases = _compute_risk_decreases(tree._arrays, compute_risks(tree, risk) / root_weights)
    risk_decreases[0] = np.inf
    return _compute_link_alphas(tree._arrays, risk_decreases)


def _create_step(keywords: dict[str, Any]) -> PruneStep | None:
    """Choose the size by cross-validation, unless `keywords` set it."""
    return CrossValidated(**keywords) if keywords.keys() <= {"risk"} else None


@declare_pruner(_create_step)
def prune_cost_complexity(
    tree: Tree,
    *,
    alpha: float | None = None,
    cp: float | None = None,
    leaves: int | None = None,
    risk: Risk = "loss",
) -> Tree:
    """Return the smallest subtree minimising risk + alpha * leaves (Breiman et al., 1984).

    Ties within 1e-10 prune, so even `alpha=0` removes the splits that lower no risk.

    Args:
        tree: The tree to prune.
        alpha: The cost of a leaf, in risk per unit of the root's weight.
        cp: Instead, that cost as a fraction of the root's risk, as in rpart.
        leaves: Instead, the most leaves: the result is the largest optimal tree that has no more.
        risk: For classes, "loss" is the cost of the errors under the tree's priors and loss, and
            "impurity" the criterion's, as in scikit-learn. In regression both are the impurity.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.cart(), pc.dataset(pc.datasets.iris(), target="class"))
    >>> tree.n_leaves, pc.prune_cost_complexity(tree, cp=0.05).n_leaves
    (9, 3)
    """
    _check_size(alpha, cp, leaves)
    path = cost_complexity_path(tree, risk=risk)
    if leaves is not None:
        return path[int(np.count_nonzero(np.greater(path.leaves, leaves)))]
    leaf_cost = float(alpha if alpha is not None else cp * abs(path.risks[-1]) if cp else 0)
    return path[int(np.searchsorted(path.alphas, leaf_cost * (1 + TOLERANCE), "right")) - 1]


@frozen(kw_only=True)
class CostComplexity:
    """A strategy's pruning step: `prune_cost_complexity` at one `alpha`, `cp` or `leaves`.

    >>> import attrs, purecart as pc
    >>> strategy = attrs.evolve(pc.cart(), prune=pc.CostComplexity(leaves=3))
    >>> pc.fit(strategy, pc.dataset(pc.datasets.iris(), target="class")).n_leaves
    3
    """

    alpha: float | None = None
    cp: float | None = None
    leaves: int | None = None
    risk: Risk = "loss"

    def __attrs_post_init__(self) -> None:
        _check_size(self.alpha, self.cp, self.leaves)
        check_risk(self.risk)

    def __call__(self, tree: Tree, data: Dataset, grow: Grow) -> Tree:
        return prune_cost_complexity(
            tree, alpha=self.alpha, cp=self.cp, leaves=self.leaves, risk=self.risk
        )


def _check_size(alpha: float | None, cp: float | None, leaves: int | None) -> None:
    sizes = {"alpha": alpha, "cp": cp, "leaves": leaves}
    specified = {name: size for name, size in sizes.items() if size is not None}
    if len(specified) != 1:
        description = " and ".join(f"{name}={size!r}" for name, size in specified.items()) or "none"
        raise SettingError(f"Give exactly one of alpha, cp and leaves, but got {description}.")
    [(name, size)] = specified.items()
    check_number(name, size, int(name == "leaves"), integer=name == "leaves")


def _compute_risk_decreases(arrays: TreeArrays, leaf_risks: Floats) -> Floats:
    """Return each node's risk minus its children's; 0 for a leaf or within rounding error."""
    risk_decreases = leaf_risks - sum_children(arrays, leaf_risks)
    is_nonzero = (arrays.branch_counts > 0) & (abs(risk_decreases) > TOLERANCE * abs(leaf_risks))
    return np.where(is_nonzero, risk_decreases, 0.0)


def _compute_node_alphas(arrays: TreeArrays, risk_decreases: Floats) -> Floats:
    return merge_near_ties(_compute_link_alphas(arrays, risk_decreases))


def _compute_link_alphas(arrays: TreeArrays, risk_decreases: Floats) -> Floats:
    heaps = SkewHeaps.allocate(len(risk_decreases))
    added_leaves = arrays.branch_counts.astype(np.float64) - 1
    subtree_heaps = np.full(len(heaps.keys), EMPTY_HEAP)
    compute_link_alphas(
        arrays.routes.child_offsets, risk_decreases.copy(), added_leaves, heaps, subtree_heaps
    )
    return np.maximum(heaps.keys, 0)
