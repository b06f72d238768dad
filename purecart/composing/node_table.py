"""A tree as a data frame with a row for each node."""

from typing import Any

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.data import Dataset
from purecart.data.frames import FrameLibrary, create_frame, import_frame_library, unify_types
from purecart.errors import SettingError
from purecart.export.node_labels import NodeFormatter
from purecart.growth import Strategy
from purecart.leaf_models.leaf_model import LeafModel
from purecart.leaf_models.lookup import resolve_leaf_model
from purecart.leaf_models.node_rows import iter_node_rows
from purecart.pruning.risk import get_class_weights
from purecart.pruning.validation_error import iter_leaf_assignments
from purecart.tree import Split, Tree
from purecart.tree.precision import conform_to_tree
from purecart.tree.predict import compute_node_outputs
from purecart.tree.traversal import Path


def to_frame(
    tree: Tree | Dataset,
    data: Any = None,
    *,
    library: FrameLibrary = "pandas",
    strategy: Strategy | None = None,
) -> Any:
    """Return a frame with a row for each of `tree.nodes`; or for a dataset, `Dataset.to_frame`.

    | Column | Meaning |
    | --- | --- |
    | `node`, `path`, `depth`, `is_leaf` | The node's position. Edits accept `node` and `path`. |
    | `condition` | The branch that leads to it, as in `to_text`; missing for the root. |
    | `weight`, `impurity` | Of its training rows. |
    | `prediction`, `count_<class>`, `probability_<class>` | In classification. |
    | `value`, or `value_<target>` for each of several | In regression, without linear models. |
    | `rows` | The number of rows of `data` that reach it. A divided row counts in part. |
    | `error` | Their weighted mean error if the node were a leaf; NaN if there are none. |

    The error is the misclassification rate under the tree's priors and loss, the squared error
    averaged over the targets, or the loss of a `LeafModel`, whose outputs count as targets.

    Args:
        tree: The tree, or a dataset.
        data: A dataset, or a table that holds the target. It adds `rows` and `error`.
        library: "pandas", "polars" or "pyarrow".
        strategy: Gives the `LeafModel` whose loss is the error, if the tree was grown with one.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.weather(), target="play")
    >>> frame = pc.to_frame(pc.grow(pc.id3(max_depth=1), data), data)
    >>> frame.loc[2, ["path", "condition", "prediction"]].tolist(), frame["error"].tolist()[2]
    ([(1,), 'outlook = rainy', 'yes'], 0.4)
    """
    if isinstance(tree, Dataset):
        if data is not None:
            raise SettingError(
                f"data applies only to a tree, but the first argument is {tree!r}; write "
                "to_frame(tree, data), or to_frame(dataset, library=...)."
            )
        return tree.to_frame(library)
    import_frame_library(library)
    formatter = NodeFormatter(tree, missing_routes=None)
    columns = _build_position_columns(formatter) | _build_summary_columns(formatter)
    if data is not None:
        leaf_model, rows = resolve_leaf_model(tree, strategy), conform_to_tree(tree, data)
        columns["rows"], columns["error"] = (
            _measure_errors(tree, rows)
            if leaf_model is None
            else _measure_losses(tree, rows, leaf_model)
        )
    return create_frame(columns, library)


def _build_position_columns(formatter: NodeFormatter) -> dict[str, Any]:
    tree = formatter.tree
    paths: list[Path] = [()]
    conditions: list[str | None] = [None]
    for node_index, node in enumerate(tree.nodes):
        if isinstance(node, Split):
            paths += [(*paths[node_index], branch) for branch in range(len(node.children))]
            conditions += formatter.format_branch_labels(node)
    return {
        "node": np.arange(len(paths)),
        "path": paths,
        "depth": list(map(len, paths)),
        "is_leaf": tree._predictions.is_leaf.copy(),
        "condition": conditions,
    }


def _build_summary_columns(formatter: NodeFormatter) -> dict[str, Any]:
    tree = formatter.tree
    (counts, weights, impurities), outputs = tree._arrays.summaries, tree._predictions.outputs
    columns: dict[str, Any] = {"weight": weights.copy(), "impurity": impurities.copy()}
    if not tree.classes:
        targets = tree.schema.targets
        names = ["value"] if len(targets) == 1 else [f"value_{each.name}" for each in targets]
        if tree.leaf_outputs:
            # The prefix keeps a user's name from replacing another column.
            names = [
                name if name.startswith("value") else f"value_{name}" for name in tree.leaf_outputs
            ]
        return columns | dict(zip(names, outputs.T.copy(), strict=True))
    labels = list(map(str, tree.classes))
    if len(set(labels)) < len(labels):
        labels = formatter.class_labels
    classes = unify_types(list(tree.classes))
    columns["prediction"] = [classes[index] for index in tree._predictions.labels.tolist()]
    for prefix, table in ("count", counts), ("probability", outputs):
        columns |= zip((f"{prefix}_{label}" for label in labels), table.T.copy(), strict=True)
    return columns


def _measure_errors(tree: Tree, data: Dataset) -> tuple[Floats, Floats]:
    """Return the number of rows of `data` at each node, and their mean error if it were a leaf."""
    parents = tree._arrays.parents
    row_counts, weights, errors = np.zeros((3, len(parents)))
    row_weights = data.weights * (get_class_weights(tree)[data.y] if tree.classes else 1)
    for rows, nodes, fractions in iter_leaf_assignments(tree, data):
        while len(rows):
            sample_weights = row_weights[rows] * fractions
            np.add.at(row_counts, nodes, fractions)
            np.add.at(weights, nodes, sample_weights)
            np.add.at(errors, nodes, sample_weights * _compute_errors(tree, data, rows, nodes))
            has_parent = nodes > 0
            rows, nodes, fractions = (
                rows[has_parent],
                parents[nodes[has_parent]],
                fractions[has_parent],
            )
    return row_counts, errors / np.where(weights > 0, weights, np.nan)


def _measure_losses(tree: Tree, data: Dataset, leaf_model: LeafModel) -> tuple[Floats, Floats]:
    """Return `_measure_errors` with the loss of `leaf_model` as the error."""
    outputs = tree._predictions.outputs
    row_counts, losses = np.zeros(len(outputs)), np.full(len(outputs), np.nan)
    for node, rows, row_indices in iter_node_rows(tree, data):
        row_counts[node] = (rows.weights / data.weights[row_indices]).sum()
        row_losses = leaf_model.compute_losses(outputs[node], rows)
        losses[node] = np.average(row_losses, weights=rows.weights)
    return row_counts, losses


def _compute_errors(tree: Tree, data: Dataset, rows: Ints, nodes: Ints) -> Floats:
    """Return the error of `nodes[i]`, as a leaf, on `rows[i]`."""
    predictions, targets = tree._predictions, data.y[rows]
    errors: Floats
    if not tree.classes:
        outputs = compute_node_outputs(tree, data.stored, rows, nodes)
        errors = np.square(outputs - targets.reshape(outputs.shape)).mean(1)
    elif predictions.loss is None:
        errors = (predictions.labels[nodes] != targets).astype(float)
    else:
        errors = predictions.loss[targets, predictions.labels[nodes]]
    return errors
