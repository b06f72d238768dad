"""Trees as values, and their predictions."""

from purecart.tree.importance import importances
from purecart.tree.nodes import Leaf, Node, Split, walk
from purecart.tree.pickling import restore_node as restore_node
from purecart.tree.pickling import restore_tree as restore_tree
from purecart.tree.predict import apply, predict, predict_proba
from purecart.tree.questions import Groups, IsMissing, Linear, Question, Surrogate, Threshold
from purecart.tree.summary import Counts, Estimate, LinearModel
from purecart.tree.traversal import fold, fold_down, node_at, paths, rewrite
from purecart.tree.tree import Tree

__all__ = [
    "Counts",
    "Estimate",
    "Groups",
    "IsMissing",
    "Leaf",
    "Linear",
    "LinearModel",
    "Node",
    "Question",
    "Split",
    "Surrogate",
    "Threshold",
    "Tree",
    "apply",
    "fold",
    "fold_down",
    "importances",
    "node_at",
    "paths",
    "predict",
    "predict_proba",
    "rewrite",
    "walk",
]
