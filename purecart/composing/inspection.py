"""The candidates of a node in a grown tree, and why the node is a split or a leaf."""

from typing import Any, Literal

import numpy as np
from attrs import frozen

from purecart.composing.listing import Candidate, CandidateTable
from purecart.composing.steps import candidates
from purecart.data import Dataset
from purecart.editing.paths import resolve_path, rows_at
from purecart.growth import Candidates, Choices, Frontier, Strategy
from purecart.growth.capabilities import get_step_name
from purecart.growth.pipeline import StepResult, choose_splits
from purecart.growth.start import start_serial_growth
from purecart.growth.stop import is_too_small_to_split
from purecart.tree import Node, Split, Tree
from purecart.tree.traversal import PathOrNumber, node_at

type Outcome = Literal[
    "split", "empty", "stopped", "no candidate", "ruled out", "withdrawn", "pruned"
]

_REASONS: dict[Outcome, str] = {
    "split": "The node is split.",
    "empty": "No row reaches the node.",
    "stopped": "Growth stopped by the rule {}.",
    "no candidate": "No question that the search tries splits the rows within the size limits.",
    "ruled out": "The last candidate was ruled out by {}.",
    "withdrawn": "The best question was withdrawn by {}.",
    "pruned": "The strategy would split the node, so it was pruned, snipped or left by a budget.",
}

#: The outcome of a leaf, by the field of the step that closed it.
_OUTCOMES: dict[str, Outcome] = {"stop": "stopped", "select": "ruled out", "refine": "withdrawn"}


@frozen(repr=False)
class Inspection:
    """A node's candidates, and its outcome.

    Attributes:
        node: The node.
        candidates: What the strategy proposes for its rows, whether or not growth got that far.
        outcome: "split"; or why it is a leaf: it is "empty", a rule "stopped" it, there is
            "no candidate", all were "ruled out", the best was "withdrawn", or it was "pruned".
        step: The stopping rule, select step or refine step that made it a leaf, if one did.
    """

    node: Node
    candidates: CandidateTable
    outcome: Outcome
    step: Any = None

    @property
    def runners_up(self) -> tuple[Candidate, ...]:
        """The candidates other than the best, by falling merit."""
        return tuple(c for c in self.candidates.ranked if c is not self.candidates.best)

    @property
    def reason(self) -> str:
        """The outcome as a sentence."""
        return _REASONS[self.outcome].format(get_step_name(self.step))

    def __repr__(self) -> str:
        return f"{self.reason}\n{self.candidates}" if self.candidates else self.reason


def inspect_node(tree: Tree, data: Any, path: PathOrNumber, strategy: Strategy) -> Inspection:
    """Repeat the steps of `strategy` at one node of the tree that it grew from `data`.

    `path` is the node's path or its number.

    >>> import purecart as pc
    >>> data, strategy = pc.dataset(pc.datasets.iris(), target="class"), pc.cart(max_depth=1)
    >>> tree = pc.grow(strategy, data)
    >>> pc.inspect_node(tree, data, (), strategy).runners_up[0].question
    Threshold(column='petalwidth', cut=0.8)
    >>> pc.inspect_node(tree, data, (1,), strategy).reason
    'Growth stopped by the rule MaxDepth(limit=1).'
    """
    path = resolve_path(tree, path)
    node, rows = node_at(tree, path), rows_at(tree, data, path)
    table = candidates(strategy, rows)
    if isinstance(node, Split):
        return Inspection(node, table, "split")
    return Inspection(node, table, *_explain_leaf(strategy, rows))


def _explain_leaf(strategy: Strategy, rows: Dataset) -> tuple[Outcome, object]:
    """Return the outcome of a leaf, and the first step after which it could not be split."""
    frontier = start_serial_growth(strategy, rows)
    if not len(frontier):
        return "empty", None
    results: list[StepResult] = []
    choose_splits(strategy, frontier, results.append)
    for field, step, remaining in results:
        if _is_exhausted(remaining):
            # The size check is no step of the strategy; it only saves a search that must fail.
            if field == "propose" or step is is_too_small_to_split:
                return "no candidate", None
            return _OUTCOMES[field], step
    return "pruned", None


def _is_exhausted(remaining: Frontier | Candidates | Choices) -> bool:
    if isinstance(remaining, Candidates):
        return not (remaining.merit > -np.inf).any()
    return not len(remaining.frontier if isinstance(remaining, Choices) else remaining)
