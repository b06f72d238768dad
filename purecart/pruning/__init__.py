"""Pruning: pure functions from a tree to a smaller one, and ways to choose the size."""

from purecart.pruning.chi_square import prune_chi_square
from purecart.pruning.collapsing import prune_collapse
from purecart.pruning.cost_complexity import (
    CostComplexity,
    cost_complexity_path,
    prune_cost_complexity,
)
from purecart.pruning.error_based import ErrorBased, prune_error_based
from purecart.pruning.mdl import prune_mdl
from purecart.pruning.pessimistic import prune_pessimistic
from purecart.pruning.reduced_error import prune_reduced_error
from purecart.pruning.same_class import prune_same_class
from purecart.pruning.shrinkage import shrink_leaves
from purecart.pruning.shrinkage_strength import CrossValidatedShrinkage
from purecart.pruning.siblings import prune_siblings
from purecart.pruning.size_limit import prune_to_size
from purecart.pruning.sizes import CrossValidated, choose_size

__all__ = [
    "CostComplexity",
    "CrossValidated",
    "CrossValidatedShrinkage",
    "ErrorBased",
    "choose_size",
    "cost_complexity_path",
    "prune_chi_square",
    "prune_collapse",
    "prune_cost_complexity",
    "prune_error_based",
    "prune_mdl",
    "prune_pessimistic",
    "prune_reduced_error",
    "prune_same_class",
    "prune_siblings",
    "prune_to_size",
    "shrink_leaves",
]
