"""SQL for rows that a split divides: a sum of each branch times the row's fraction in it.

Each subtree is written once, as in Horner's rule, and parentheses nest no deeper than SQLite's
parser allows: a subtree that would is added on by itself, times the fractions on its path.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from purecart.errors import SettingError
from purecart.export.codegen.ir import RoutingStep
from purecart.export.codegen.sql_expressions import SqlTerms
from purecart.tree.questions import Groups

#: A product is as deep as it is long, and SQLite and DuckDB stop at a depth of 1,000.
MAX_DEPTH = 256
#: Slots of SQLite's parser stack, of 100, for a sum. The rest is for conditions and queries.
_MAX_STACK = 30
_MAX_ADDENDS = 200


def check_divided_depth(depth: int) -> None:
    """Raise SettingError if a tree that divides rows is too deep for SQL."""
    if depth > MAX_DEPTH:
        raise SettingError(
            f"The tree divides rows with missing values and is over {MAX_DEPTH} deep, which "
            "SQL engines cannot nest; prune it, limit max_depth, or use `to_python`."
        )


class _BinarySplit(NamedTuple):
    """A binary split: its children, and the expression for a row's fraction in each."""

    children: tuple[int, int]
    fractions: tuple[str, str]


class _Sum(NamedTuple):
    text: str
    stack: int


class WeightedSumWriter:
    """A tree as binary splits, which can then blend any numbers that its leaves hold."""

    def __init__(self, terms: SqlTerms) -> None:
        self.terms = terms
        self.node_count = len(terms.program.tree.nodes)
        #: Parents come before their children.
        self.splits: dict[int, _BinarySplit] = {}
        self.parents: dict[int, tuple[int, str]] = {}
        self.depths = {0: 0}
        for node, step in terms.program.steps.items():
            self._add_split(node, step)

    def _add_split(self, node: int, step: RoutingStep) -> None:
        check_divided_depth(self.depths[node] + 1)
        halves: list[tuple[int, RoutingStep]] = []
        if len(step.children) == 2:
            children = step.children[0], step.children[1]
        else:
            step, children, halves = self._bisect_split(step)
        left, right = self.terms.write_binary_fractions(step)
        self.splits[node] = _BinarySplit(children, (left, right))
        for child, fraction in zip(children, (left, right), strict=True):
            self.parents[child], self.depths[child] = (node, fraction), self.depths[node] + 1
        for half in halves:
            self._add_split(*half)

    def _bisect_split(
        self, step: RoutingStep
    ) -> tuple[RoutingStep, tuple[int, int], list[tuple[int, RoutingStep]]]:
        """Divide a multiway split in two, so that not every branch has to list every level."""
        [(question, _)] = step.questions
        assert isinstance(question, Groups)
        middle, total = len(step.children) // 2, math.fsum(step.fractions) or 1
        groups, fractions, children, halves = [], [], [], []
        for part in slice(middle), slice(middle, None):
            groups.append([level for group in question.groups[part] for level in group])
            fractions.append(math.fsum(step.fractions[part]) / total)
            if len(step.children[part]) == 1:
                children.append(step.children[part][0])
                continue
            half_total = math.fsum(step.fractions[part]) or 1
            questions = ((Groups(question.column, question.groups[part]), False),)
            half_step = RoutingStep(
                questions, step.children[part], tuple(s / half_total for s in step.fractions[part])
            )
            children.append(self.node_count)
            halves.append((self.node_count, half_step))
            self.node_count += 1
        binary_step = RoutingStep(
            ((Groups(question.column, groups), False),), range(2), tuple(fractions)
        )
        return binary_step, (children[0], children[1]), halves

    def write_mean(self, values: Sequence[float]) -> str:
        """Return the mean of `values[leaf]` over the leaves that a row reaches."""
        program = self.terms.program
        sums = {
            leaf: _Sum(self.terms.write_leaf_value(leaf, value), 0)
            for leaf, value in enumerate(values)
            if leaf not in program.steps and (value or leaf in program.models)
        }
        addends = []
        for node, split in reversed(self.splits.items()):
            operands = [(sums.pop(c), s) for c, s in zip(*split, strict=True) if c in sums]
            if not operands:
                continue
            # The first addend needs one slot on the stack, and the second three.
            operands.sort(key=lambda pair: -pair[0].stack)
            text = "\n+ ".join(f"{part.text} * {fraction}" for part, fraction in operands)
            stack = max(part.stack + 1 + 2 * i for i, (part, _) in enumerate(operands))
            if stack < _MAX_STACK:
                sums[node] = _Sum(f"({text})", stack)
            else:
                addends.append(" * ".join([f"({text})", *self._get_path_fractions(node)]))
        addends += [root.text for root in sums.values()]
        while len(addends) > _MAX_ADDENDS:
            starts = range(0, len(addends), _MAX_ADDENDS)
            addends = ["({})".format("\n+ ".join(addends[i : i + _MAX_ADDENDS])) for i in starts]
        return "\n+ ".join(addends) or self.terms.dialect.write_number(0.0)

    def _get_path_fractions(self, node: int) -> list[str]:
        fractions = []
        while node:
            node, fraction = self.parents[node]
            fractions.append(fraction)
        return fractions
