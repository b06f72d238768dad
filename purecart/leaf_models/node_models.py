"""The result of fitting a model in every node, and its storage in a tree."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np
from attrs import evolve

from purecart._gc import pause_gc
from purecart.arrays import Floats
from purecart.data import Dataset
from purecart.errors import SettingError
from purecart.tree.arrays import TreeArrays
from purecart.tree.nodes import Leaf, Node
from purecart.tree.replace_nodes import replace_nodes
from purecart.tree.summary import Estimate, LinearModel, SummaryArrays
from purecart.tree.to_arrays import encode_routes
from purecart.tree.tree import Tree, create_trusted_tree


class NodeModels(NamedTuple):
    """The fitted model of each of `tree.nodes`.

    Attributes:
        values: A row of constant outputs per node.
        losses: Each node's weighted mean loss on its rows, which becomes its impurity.
        leaf_outputs: The names of the outputs; empty if they estimate the targets.
        linear_models: The nodes that have a linear model, by index.
    """

    values: Floats
    losses: Floats
    leaf_outputs: tuple[str, ...] = ()
    linear_models: Mapping[int, LinearModel] = frozendict()


class NodeFitter(Protocol):
    """A step for `Strategy.leaf`."""

    def fit_nodes(self, tree: Tree, data: Dataset) -> NodeModels:
        """Fit a model to the rows of `data` in every node. `data` has the schema of `tree`."""


def attach_models(tree: Tree, models: NodeModels) -> Tree:
    """Return `tree` with `models` in place of its summaries. Unchanged subtrees are shared."""
    routes, weights = tree._arrays.routes, tree._arrays.summaries.weight
    if tree._build_state.is_from_arrays and not (
        tree._build_state.built_nodes or models.linear_models
    ):
        arrays = TreeArrays(routes, SummaryArrays(models.values, weights, models.losses))
        template = evolve(tree, root=Leaf(), leaf_outputs=models.leaf_outputs)
        return create_trusted_tree(arrays, *template._metadata)
    values = models.values[:, 0] if models.values.shape[1] == 1 else models.values
    linear_models = map(models.linear_models.get, range(len(values)))
    fields = values.tolist(), weights.tolist(), models.losses.tolist(), linear_models
    with pause_gc():
        summaries = map(Estimate, *fields, strict=True)
        replacements: dict[int, Node] = {
            index: evolve(node, summary=summary)
            for index, (node, summary) in enumerate(zip(tree.nodes, summaries, strict=True))
            if summary != node.summary
        }
    root = replace_nodes(tree.nodes, routes.child_offsets, replacements)[0]
    return evolve(tree, root=root, leaf_outputs=models.leaf_outputs)


def inherit_parent_values(tree: Tree, function_name: str) -> Tree:
    """Return a regression tree in which each node whose value is not finite has its parent's."""
    # `tree._arrays` would reject such values in a tree that was built from nodes.
    summaries = [node.summary for node in tree.nodes if isinstance(node.summary, Estimate)]
    values = np.array([summary.value for summary in summaries]).reshape(len(summaries), -1)
    is_finite = np.isfinite(values).all(1)
    if is_finite.all():
        return tree
    if not is_finite[0]:
        raise create_root_value_error(function_name, values[0])
    weights, impurities = np.array([(each.weight, each.impurity) for each in summaries]).T.copy()
    routes = encode_routes(tree.nodes, tree.schema)
    arrays = TreeArrays(routes, SummaryArrays(values, weights, impurities))
    values[:] = values[arrays.find_nonempty_ancestors(is_finite.astype(float))]
    return create_trusted_tree(arrays, *tree._metadata)


def create_root_value_error(function_name: str, value: Floats) -> SettingError:
    """Return the error for a root whose fitted `value` is not finite."""
    return SettingError(
        f"{function_name} returned {value[~np.isfinite(value)][0]:g} for the root, which is not "
        "finite. Other nodes take their parent's value, but the root needs one of its own."
    )
