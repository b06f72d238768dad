"""Finding the `LeafModel` of a tree, which stores values and mean losses but no functions."""

from functools import partial

from purecart.errors import SettingError
from purecart.leaf_models.leaf_model import LeafModel
from purecart.tree.tree import Tree


def resolve_leaf_model(tree: Tree, source: object) -> LeafModel | None:
    """Return the leaf model that `tree` needs, or None if it needs none.

    Args:
        tree: The tree.
        source: A strategy, an object with one as its `strategy`, a `partial` of a function whose
            first argument is one, or None.

    Raises:
        SettingError: If `tree` was grown with a leaf model and `source` has none.
    """
    if not tree.leaf_outputs:
        return None
    strategy = source.args[0] if isinstance(source, partial) and source.args else source
    strategy = getattr(strategy, "strategy", strategy)
    if not isinstance(leaf_model := getattr(strategy, "leaf", None), LeafModel):
        raise SettingError(
            "The tree's values come from a LeafModel, whose fit and loss a tree does not store; "
            "pass strategy=, with that model as its leaf."
        )
    return leaf_model
