"""A tree as rules, one for each leaf."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

from attrs import field, frozen

from purecart.data.frames import FrameLibrary, create_frame, unify_types
from purecart.data.schema import Column, Level
from purecart.export.abbreviation import MAX_SHOWN_LEAVES, SHOWN_LEAF_COUNT, abbreviate_lines
from purecart.export.conditions import (
    ColumnConstraint,
    Condition,
    build_condition,
    iter_child_constraints,
)
from purecart.export.formatting import format_subject, format_yes_no_question
from purecart.export.node_labels import NodeFormatter, format_significant
from purecart.export.notation import NumberFormats
from purecart.tree.nodes import Split
from purecart.tree.questions import Linear
from purecart.tree.tree import Tree


@frozen
class Rule:
    """The conditions under which a row reaches a leaf, and the prediction of that leaf.

    Attributes:
        conditions: One for each column on the path, in order of first use. All must hold.
        prediction: The class, the value, or a tuple of values. A linear model is in `outcome`.
        probabilities: One for each of the tree's classes.
        weight: The training weight of the leaf.
        support: That weight, as a fraction of the root's.
        confidence: The fraction of it that has the predicted class. None in regression, and for
            a leaf with no weight.
        leaf: The leaf's index in `tree.nodes`, which `apply` also returns.
        outcome: The prediction and the statistics, as text.
    """

    conditions: tuple[Condition, ...]
    prediction: Any
    probabilities: tuple[float, ...]
    weight: float
    support: float
    confidence: float | None
    leaf: int
    outcome: str = field(repr=False)

    @property
    def premise(self) -> str:
        """The conditions as text."""
        texts = [each.text for each in self.conditions]
        if len(texts) > 1:
            texts = [f"({text})" if " or " in text else text for text in texts]
        return " and ".join(texts) or "true"

    def to_text(self) -> str:
        """Return the rule in full. `print` abbreviates long level sets."""
        return f"if {self.premise} then {self.outcome}"

    def __str__(self) -> str:
        hint = "(Abbreviated. The method to_text() shows the rule in full.)"
        return abbreviate_lines([self.to_text()], hint)


@frozen(repr=False)
class Rules(Sequence[Rule]):
    """A tree's rules, in the order in which `to_text` lists the leaves.

    Attributes:
        rules: The rules.
        notes: By number, how surrogates decide the conditions that refer to them.
        loss: The loss matrix as text, if the tree has one.
    """

    rules: tuple[Rule, ...]
    notes: tuple[tuple[int, str], ...] = ()
    loss: str = ""

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Rule, ...]: ...
    def __getitem__(self, index: int | slice) -> Rule | tuple[Rule, ...]:
        return self.rules[index]

    def __len__(self) -> int:
        return len(self.rules)

    def __repr__(self) -> str:
        hint = f"(Abbreviated. The method to_text() shows all {len(self):,} rules in full.)"
        if len(self) <= MAX_SHOWN_LEAVES:
            return abbreviate_lines(self.to_text().split("\n"), hint)
        lines = [rule.to_text() for rule in self.rules[:SHOWN_LEAF_COUNT]]
        return abbreviate_lines([*lines, "…"], hint, is_partial=True)

    def to_text(self) -> str:
        """Return every rule and note in full. `print` abbreviates long lists and level sets."""
        lines = [rule.to_text() for rule in self.rules]
        if self.notes:
            lines += ["", "In a note, the first question that can be answered decides."]
            lines += [f"note {node_index}: {text}" for node_index, text in self.notes]
        return "\n".join([*lines, self.loss] if self.loss else lines)

    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """Return one row per rule, as a frame of "pandas", "polars" or "pyarrow"."""
        names = ["leaf", "premise", "prediction", "weight", "support"]
        names += ["confidence"] if self.rules[0].probabilities else []
        columns = {name: [getattr(rule, name) for rule in self.rules] for name in names}
        columns["prediction"] = unify_types(columns["prediction"])
        return create_frame(columns, library)


def rules(
    tree: Tree,
    *,
    digits: int | None = 4,
    missing_routes: bool | None = None,
    probability_of: Level | None = None,
    node_numbers: bool = False,
    number_format: NumberFormats | None = None,
) -> Rules:
    """Return a rule for each leaf, with its questions on each column merged into one condition.

    Where routes are shown, a missing value fails a condition unless that says "or missing". Where
    it says "or 5/14 of missing", the row partly satisfies several rules, and their outcomes are
    blended. Where surrogates decide, it names a note that lists them.

    Args:
        tree: The tree.
        digits: The significant digits of the printed weights, fractions and values; None for all.
        missing_routes: Whether to show where missing values go, as in `to_text`.
        probability_of: A class whose probability to show in every rule.
        node_numbers: Whether to show each leaf's index in `tree.nodes`.
        number_format: The format of thresholds and predictions, as in `to_text`.

    >>> import purecart as pc
    >>> found = pc.rules(pc.fit(pc.c45(), pc.dataset(pc.datasets.weather(), target="play")))
    >>> print(found[0])
    if outlook = overcast then play = yes [yes 4; support 0.2857, confidence 1]
    >>> len(found), found[0].confidence
    (5, 1.0)
    """
    formatter = NodeFormatter(
        tree, digits, missing_routes, probability_of, node_numbers, number_format
    )
    previous_nodes: dict[int, int | None] = {}
    leaf_rules = tuple(
        _build_rule(formatter, *each) for each in _iter_leaf_conditions(formatter, previous_nodes)
    )
    cited = {each.note for rule in leaf_rules for each in rule.conditions}
    return Rules(leaf_rules, _build_notes(formatter, cited, previous_nodes), formatter.loss_label)


def _iter_leaf_conditions(
    formatter: NodeFormatter, previous_nodes: dict[int, int | None]
) -> Iterator[tuple[int, tuple[Condition, ...]]]:
    """Yield the index and the conditions of each leaf in preorder.

    `previous_nodes` receives, for each node, the node that the previous question on the same
    column led to.
    """
    tree = formatter.tree
    child_offsets = tree._arrays.routes.child_offsets
    stack: list[tuple[int, dict[str, ColumnConstraint], dict[str, Condition]]] = [(0, {}, {})]
    while stack:
        node_index, constraints, conditions = stack.pop()
        node = tree.nodes[node_index]
        if not isinstance(node, Split):
            yield node_index, tuple(conditions.values())
            continue
        question, first_child = node.question, child_offsets.item(node_index)
        name = format_subject(question)
        column = (
            Column(name) if isinstance(question, Linear) else tree.schema.column(question.column)
        )
        parent = constraints.get(name, ColumnConstraint())
        for child, constraint in list(
            enumerate(iter_child_constraints(parent, node, column, first_child), first_child)
        )[::-1]:
            previous_nodes[child] = parent.last_child
            merged = build_condition(formatter, column, question, constraint)
            stack.append((child, constraints | {name: constraint}, conditions | {name: merged}))


def _build_rule(formatter: NodeFormatter, leaf: int, conditions: tuple[Condition, ...]) -> Rule:
    tree, digits = formatter.tree, formatter.digits
    counts, weights, _ = tree._arrays.summaries
    weight, confidence = weights.item(leaf), None
    support = weight / weights.item(0)
    statistics = f"{formatter.format_details(leaf)}; support {format_significant(support, digits)}"
    if tree.classes and weight:
        confidence = counts.item(leaf, tree._predictions.labels.item(leaf)) / weight
        statistics += f", confidence {format_significant(confidence, digits)}"
    return Rule(
        conditions,
        formatter.get_prediction(leaf),
        tuple(tree._predictions.outputs[leaf].tolist()) if tree.classes else (),
        weight,
        support,
        confidence,
        leaf,
        f"{formatter.target_label} = {formatter.format_leaf_output(leaf)} [{statistics}]",
    )


def _build_notes(
    formatter: NodeFormatter, cited: set[int | None], previous_nodes: dict[int, int | None]
) -> tuple[tuple[int, str], ...]:
    """Return one note per question. Each cites its predecessor, so the total size is linear."""
    tree = formatter.tree
    parents, child_offsets = tree._arrays.parents, tree._arrays.routes.child_offsets
    notes: dict[int, str] = {}
    for node in cited:
        while node is not None and node not in notes:
            split, branch = tree.nodes[parents[node]], node - child_offsets.item(parents[node])
            assert isinstance(split, Split)
            questions = [
                format_yes_no_question(tree.schema, split.question, branch, formatter.notation),
                *formatter.format_surrogates(split, branch),
            ]
            fraction = split.fallback[branch]
            fallback_text = {0.0: "no", 1.0: "yes"}.get(fraction) or formatter.format_fraction(
                fraction, split.summary.weight
            )
            prefix = "" if previous_nodes[node] is None else f"note {previous_nodes[node]}, and "
            notes[node] = f"{prefix}{' '.join(questions)} else {fallback_text}"
            node = previous_nodes[node]
    return tuple(sorted(notes.items()))
