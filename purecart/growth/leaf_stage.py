"""The stage between growth and `finish`, which gives each node its model."""

from purecart.criteria import Criterion, RowStatistics, get_recorded_name
from purecart.data import Dataset
from purecart.errors import DataError, SettingError
from purecart.growth.start import resolve_criterion
from purecart.growth.strategy import Strategy
from purecart.leaf_models.leaf_model import LeafModel
from purecart.leaf_models.node_models import attach_models, inherit_parent_values
from purecart.tree import Node, Tree


def apply_leaf(strategy: Strategy, tree: Tree, data: Dataset) -> Tree:
    """Return `tree`, grown on `data`, with the models of `strategy.leaf`, if any.

    The values of `RowStatistics(value=)` need only sums, so growth has already computed them.
    """
    statistics = resolve_criterion(strategy, tree.schema).statistics
    if isinstance(statistics, RowStatistics) and statistics.value is not None:
        tree = inherit_parent_values(tree, statistics.value.name)
    if strategy.leaf is None:
        return tree
    if not len(data):
        raise DataError(f"data has no rows to fit leaf={strategy.leaf!r} to.")
    return attach_models(tree, strategy.leaf.fit_nodes(tree, data))


def apply_leaf_to_subtree(strategy: Strategy, root: Node, data: Dataset) -> Node:
    """Return the root of `apply_leaf` for a subtree."""
    criterion_name = get_recorded_name(resolve_criterion(strategy, data.schema))
    return apply_leaf(strategy, Tree(root, data.schema, criterion_name), data).root


def has_own_values(criterion: Criterion | None) -> bool:
    """Return whether `criterion` gives the nodes values that do not estimate the target."""
    statistics = criterion and criterion.statistics
    return (
        isinstance(statistics, RowStatistics)
        and statistics.value is not None
        and not statistics.estimates_target
    )


def check_predicts_target(strategy: Strategy) -> None:
    """Raise SettingError if the leaves' values cannot be compared with the target."""
    criterion = strategy.criterion
    if criterion and has_own_values(criterion) and not isinstance(strategy.leaf, LeafModel):
        raise SettingError(
            f"Cross-validation measures errors against the target, but the leaves of "
            f"{criterion.name} hold a value of their own. If that estimates the target, set "
            "estimates_target=True in RowStatistics; if not, give the strategy a LeafModel."
        )
