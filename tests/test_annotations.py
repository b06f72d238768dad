"""Users' functions may be annotated with names that only a type checker imports."""

import pickle
from typing import TYPE_CHECKING

import purecart as pc
from purecart.testing import check_pruner

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from purecart import Tree

IRIS = pc.dataset(pc.datasets.iris(), "class")


def test_annotated_impurity_compiles_and_pickles():
    @pc.from_impurity
    def gini(shares: NDArray, one=1.0) -> float:
        return one - shares[0] ** 2 - shares[1] ** 2 - shares[2] ** 2

    assert pickle.loads(pickle.dumps(gini)) == gini
    assert pc.grow(pc.cart(gini), IRIS).n_leaves == pc.grow(pc.cart(), IRIS).n_leaves


def test_check_pruner_accepts_annotated_pruner():
    received_trees = []

    def record_tree(tree: Tree) -> Tree:
        received_trees.append(tree)
        return tree

    check_pruner(record_tree, examples=1)
    assert received_trees
