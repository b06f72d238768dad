"""A tree: its root, and the metadata that applies to all its nodes."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import Converter, define, field, frozen

from purecart.arrays import Array
from purecart.data.schema import Column, Level, Schema
from purecart.errors import TreeError, check_type
from purecart.tree.arrays import TreeArrays
from purecart.tree.costs import align_class_weights, align_loss, convert_loss
from purecart.tree.from_arrays import build_nodes
from purecart.tree.node_predictions import NodePredictions
from purecart.tree.nodes import Leaf, Node
from purecart.tree.questions import create_field_error
from purecart.tree.summary import to_floats
from purecart.tree.to_arrays import list_breadth_first, to_tree_arrays
from purecart.tree.validation import check_tree_arrays
lazy from purecart.export.svg.document import render_preview
lazy from purecart.export.text import format_preview
lazy from purecart.tree import pickling

type Signs = tuple[tuple[str, int], ...]


def _to_signs(pairs: Iterable[tuple[str, int]]) -> Signs:
    with suppress(KeyError, TypeError, ValueError):
        return tuple(sorted((name, {1: 1, -1: -1}[sign]) for name, sign in dict(pairs).items()))
    raise TreeError(f"signs must pair columns with 1 or -1, but are {pairs!r}.")


def to_output_names(names: str | Iterable[str]) -> tuple[str, ...]:
    """Return one name, or an iterable of distinct names, as a tuple."""
    items = tuple(names) if np.iterable(names) and not isinstance(names, str) else (names,)
    if not all(isinstance(name, str) for name in items) or len(set(items)) < len(items):
        raise TreeError(f"The names of leaf outputs must be distinct strings, but are {names!r}.")
    return tuple(map(str, items))


def to_float_matrix(rows: Iterable[Iterable[float]]) -> tuple[tuple[float, ...], ...]:
    """Return a tuple of tuples of plain floats."""
    if not np.iterable(rows):
        raise create_field_error("rows of numbers", rows)
    return tuple(map(to_floats, rows))


def _to_class_weights(weights: Any, tree: Any) -> tuple[float, ...] | None:
    if hasattr(weights, "items"):
        return align_class_weights(weights, _get_schema_classes(tree))
    return None if weights is None else to_floats(weights)


def _to_loss(loss: Any, tree: Any) -> tuple[tuple[float, ...], ...] | None:
    rows = loss if isinstance(loss, list | tuple) else [loss]
    if any(hasattr(row, "items") or hasattr(row, "columns") for row in rows):
        return align_loss(convert_loss(loss) or (), _get_schema_classes(tree))
    return None if loss is None else to_float_matrix(loss)


def _get_schema_classes(tree: Any) -> tuple[Level, ...]:
    check_type("schema", tree.schema, Schema, "take it from a dataset")
    schema: Schema = tree.schema
    return schema.classes


@define
class BuildState:
    """How a tree was constructed. This is not part of its value.

    Attributes:
        is_from_arrays: It was built from arrays, so no node has shares or a model of its own.
        is_temporary: It will be discarded, so its prunings need not share unbuilt nodes.
        built_nodes: Its nodes, once built. If several threads build them, all use the first.
    """

    is_from_arrays: bool = False
    is_temporary: bool = False
    built_nodes: list[tuple[Node, ...]] = field(factory=list)


@frozen(repr=False, getstate_setstate=False)
class Tree:
    """A decision tree, as a value.

    Attributes:
        root: The top node.
        schema: The columns and the target.
        criterion: The name of the criterion whose impurities the summaries hold.
        class_weights: What each class's counts are multiplied by to meet the priors, if any.
        loss: `loss[true][predicted]`, if errors differ in cost. Predictions minimise it.
            Both are stored in class order; a mapping, Series or frame is matched by label.
        signs: The (column, 1 or -1) of each monotonic constraint, which pruning and editing keep.
        leaf_outputs: If a `LeafModel` gave the nodes their values, a name for each element. The
            tree then predicts those numbers, whatever the target, and an impurity is a mean loss.
    """

    root: Node
    schema: Schema
    criterion: str = ""
    class_weights: tuple[float, ...] | None = field(
        default=None,
        converter=Converter(_to_class_weights, takes_self=True),  # type: ignore[misc]
    )
    loss: tuple[tuple[float, ...], ...] | None = field(
        default=None,
        converter=Converter(_to_loss, takes_self=True),  # type: ignore[misc]
    )
    signs: Signs = field(default=(), converter=_to_signs)
    leaf_outputs: tuple[str, ...] = field(default=(), converter=to_output_names)

    def __attrs_post_init__(self) -> None:
        check_type("schema", self.schema, Schema, "take it from a dataset")
        if not isinstance(self.criterion, str):
            raise TreeError(f"A tree's criterion must be a name, but it is {self.criterion!r}.")
        if self.leaf_outputs and self.signs:
            raise TreeError(
                f"Monotonic constraints (signs={self.signs}) cannot bound the values of a "
                "LeafModel; remove the constraints or the strategy's leaf."
            )
        class_count = len(self.classes)
        for name, shape in (
            ("class_weights", (class_count,)),
            ("loss", (class_count, class_count)),
        ):
            if (values := getattr(self, name)) is not None:
                check_costs(name, values, shape, TreeError)
        for name, _ in self.signs:
            if name not in self.schema.positions:
                raise TreeError(f"signs names {name!r}, which is not one of the columns.")

    @classmethod
    def _from_arrays(cls, arrays: TreeArrays, schema: Schema, *metadata: Any) -> Tree:
        """Return the tree that arrays describe; `metadata` are the fields after the schema.

        Its nodes are built when one is first read, which prediction and scoring never do.
        """
        check_tree_arrays(arrays, schema, cls(Leaf(), schema, *metadata)._output_schema)
        return create_trusted_tree(arrays, schema, *metadata)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            return self.nodes[0] if name == "root" else object.__getattribute__(self, name)

    def _set_cached_arrays(self, nodes: tuple[Node, ...], arrays: TreeArrays) -> Tree:
        """Fill the caches of a new tree with `nodes` and their valid `arrays`, and return it."""
        object.__setattr__(self, "nodes", nodes)
        object.__setattr__(self, "_arrays", arrays.set_read_only())
        return self

    @property
    def _metadata(self) -> tuple[Any, ...]:
        """The fields after the root."""
        costs = self.class_weights, self.loss
        return self.schema, self.criterion, *costs, self.signs, self.leaf_outputs

    @cached_property
    def _output_schema(self) -> Schema:
        """A schema whose targets are what the summaries hold and the tree predicts."""
        return Schema((), map(Column, self.leaf_outputs)) if self.leaf_outputs else self.schema

    @property
    def classes(self) -> tuple[Level, ...]:
        """The class labels in order; empty in regression, and under a `LeafModel`."""
        return () if self.leaf_outputs else self.schema.classes

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """Every node in breadth-first order. A node's index here is its number."""
        if not self._build_state.is_from_arrays:
            return list_breadth_first(self.root)
        nodes = build_nodes(self._arrays, self.schema, self._output_schema)
        self._build_state.built_nodes.append(nodes)
        return self._build_state.built_nodes[0]

    @cached_property
    def _build_state(self) -> BuildState:
        """How the tree was constructed."""
        return BuildState()

    @cached_property
    def _arrays(self) -> TreeArrays:
        """The nodes as read-only arrays. Reading this checks that the tree is well formed."""
        return to_tree_arrays(self.nodes, self.schema, self._output_schema)

    @cached_property
    def _predictions(self) -> NodePredictions:
        """What each node predicts as a leaf."""
        return NodePredictions.from_tree(self)

    @cached_property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return int(np.count_nonzero(self._arrays.branch_counts == 0))

    @cached_property
    def depth(self) -> int:
        """The number of splits on the longest path from the root."""
        return len(self._arrays.depth_offsets) - 2

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.restore_tree, (pickling.get_version(self), pickling.encode_tree(self))

    def __deepcopy__(self, _: object) -> Tree:
        return self

    def __repr__(self) -> str:
        targets = ", ".join(repr(target.name) for target in self.schema.targets)
        return f"<Tree of {len(self.nodes):,} nodes for {targets}>"

    # Python and notebooks look up these two methods on the class, so it imports the exports.
    def __str__(self) -> str:
        return format_preview(self)

    def _repr_svg_(self) -> str:
        return render_preview(self)


def create_trusted_tree(arrays: TreeArrays, schema: Schema, *metadata: Any) -> Tree:
    """Return `Tree._from_arrays` of arrays that growth or pruning made, without validating them."""
    tree = Tree(Leaf(), schema, *metadata)
    object.__delattr__(tree, "root")
    object.__setattr__(tree, "_arrays", arrays.set_read_only())
    object.__setattr__(tree, "_build_state", BuildState(is_from_arrays=True))
    return tree


def replace_root(tree: Tree, root: Node) -> Tree:
    """Return a tree with `root` and the metadata of `tree`; `tree` itself if that is its root."""
    return tree if root is tree.root else Tree(root, *tree._metadata)


def check_tree(tree: object) -> None:
    """Raise WrongTypeError unless `tree` is a Tree."""
    check_type("tree", tree, Tree, "grow one with `grow` or `fit`")


def check_costs(name: str, values: Any, shape: tuple[int, ...], error: type[Exception]) -> Array:
    """Return one finite number of at least 0 for each class, or pair of classes, as an array."""
    rows = values if len(shape) == 2 else [values]
    if len(values) != shape[0] or any(len(row) != shape[-1] for row in rows) or not shape[0]:
        size = " by ".join(map(str, shape))
        raise error(
            f"There are {shape[0]} classes, so {name} must hold {size} numbers, in the order of "
            f"the classes; it is {values!r}."
        )
    costs = np.array(values)
    if not (np.isfinite(costs).all() and costs.min() >= 0 and costs.max() > 0):
        raise error(f"{name} must be finite, at least 0 and not all 0, but it is {values!r}.")
    return costs
