"""The `tree_` of the drop-in estimators: a purecart tree with scikit-learn's attributes."""

from functools import cached_property
from typing import Any

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.data import Dataset
from purecart.kernels.tree_arrays import NodeNumbering
from purecart.pruning.subtree_sums import sum_subtrees
from purecart.sklearn._sklearn_compat import CategoryCountsMixin
from purecart.sklearn.node_arrays import NodeArrays, build_node_arrays
from purecart.sklearn.node_ids import IdFunction, build_path_matrix, get_node_numbering
from purecart.sklearn.parameters import get_impurity_scale
from purecart.tree import Tree, apply, importances
from purecart.tree.leaf_assignment import find_terminal_nodes
from purecart.tree.predict import predict_outputs, run_prediction


class TreeView(Tree, CategoryCountsMixin):
    """A proxy for a tree that adds the fields of `NodeArrays`, and the members below.

    Its `__class__` is `Tree`, so it equals the plain tree, and `attrs.evolve` returns a plain tree.
    So does unpickling, which therefore needs no scikit-learn.
    """

    _tree: Tree
    _compute_ids: IdFunction
    _row_counts: Ints | None

    def __init__(self, tree: Tree, compute_ids: IdFunction, row_counts: Ints | None) -> None:
        vars(self).update(_tree=tree, _compute_ids=compute_ids, _row_counts=row_counts)

    @property  # type: ignore[misc]
    def __class__(self) -> type[Tree]:  # type: ignore[override]
        return Tree

    def __getattr__(self, name: str) -> Any:
        if name in NodeArrays._fields:
            return getattr(self._node_arrays, name)
        # The inherited slots are empty, so the fields and caches of `Tree` arrive here.
        return getattr(self._tree, name)

    def __dir__(self) -> list[str]:
        return [*dir(TreeView), *NodeArrays._fields]

    @property
    def _numbering(self) -> NodeNumbering:
        return get_node_numbering(self._tree, self._compute_ids)

    @cached_property
    def _node_arrays(self) -> NodeArrays:
        return build_node_arrays(self._tree, self._numbering.numbers, self._row_counts)

    @property
    def node_count(self) -> int:
        """The number of nodes."""
        return len(self._numbering.numbers)

    capacity = node_count

    @property
    def max_depth(self) -> int:
        """The number of splits on the longest path from the root."""
        return self.depth

    @property
    def n_features(self) -> int:
        """The number of columns."""
        return len(self.schema.columns)

    @property
    def n_outputs(self) -> int:
        """The number of targets."""
        return len(self._output_schema.targets)

    @property
    def max_n_classes(self) -> int:
        """The number of classes; 1 in regression."""
        return len(self.classes) or 1

    @property
    def n_classes(self) -> Ints:
        """`max_n_classes` for each target."""
        return np.full(self.n_outputs, self.max_n_classes, np.intp)

    def apply(self, X: Any) -> Ints:
        """Return the id of the leaf that each row reaches."""
        return self._numbering.numbers.take(apply(self._tree, X))

    def decision_path(self, X: Any) -> Any:
        """Return a sparse rows-by-nodes indicator matrix of the path to each row's leaf."""
        return build_path_matrix(self._numbering, apply(self._tree, X))

    def predict(self, X: Any) -> Floats:
        """Return each row's `value`, without the axis of targets if there is only one."""
        outputs = run_prediction(self._tree, X, predict_outputs)
        return outputs if self.n_outputs == 1 else outputs[:, :, None]

    def compute_node_depths(self) -> Ints:
        """Return the depth of each node, counting the root as 1."""
        node_ids, _, path_lengths = self._numbering
        return path_lengths[np.argsort(node_ids)]

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        """Return each column's fraction of the total gain, or its mean decrease in impurity."""
        gains = np.array(list(importances(self._tree, normalise=normalize).values()))
        if not normalize:
            gains /= self.weighted_n_node_samples[0] * get_impurity_scale(self.criterion)
        return gains


def count_node_rows(tree: Tree, data: Dataset) -> Ints:
    """Return the number of rows of `data` that reach each of `tree.nodes`."""
    leaf_indices = find_terminal_nodes(tree, data.stored)
    leaf_counts = np.bincount(leaf_indices, minlength=len(tree._arrays.branch_counts))
    return sum_subtrees(tree._arrays, leaf_counts).astype(np.intp)
