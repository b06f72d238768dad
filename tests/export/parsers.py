"""Parsers that evaluate exported text and rules as documented, using only the schema."""

import ast
import math
import operator
import re
from datetime import UTC, datetime, time
from fractions import Fraction

import numpy as np
import pandas as pd

import purecart as pc
from purecart.data.encoding import encode_features

LITERAL = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\"""")
SIGNS = {"<=": operator.le, "<": operator.lt, ">": operator.gt, ">=": operator.ge}


class ConditionEvaluator:
    """Evaluates printed conditions for one row. None means that a condition cannot route it."""

    def __init__(self, schema, row):
        self.schema, self.row, self.literals = schema, row, []

    def mask_literals(self, text):
        """Replace quoted names with placeholders, so that the text can be split on its syntax."""

        def replace_literal(match):
            self.literals.append(ast.literal_eval(match.group()))
            return f"\0{len(self.literals) - 1}"

        return LITERAL.sub(replace_literal, text)

    def unmask(self, text):
        return self.literals[int(text[1:])] if text.startswith("\0") else text

    def parse_level(self, column, text):
        [level] = [level for level in column.levels if str(level) == self.unmask(text)]
        return level

    def parse_levels(self, subject, text):
        column = self.schema.column(self.unmask(subject))
        return [self.parse_level(column, each) for each in text.strip("{}").split(", ") if each]

    def evaluate_sum(self, text):
        cells = encode_features(self.schema, self.row, range(len(self.schema.columns)))[0].tolist()
        total = 0.0
        for term in text.replace(" - ", " + -").split(" + "):
            factor, _, name = term.partition(" * ")
            total += float(factor) * (cells[self.schema.position(self.unmask(name))] if name else 1)
        return total

    def get_value(self, subject):
        if " * " in subject:
            value = self.evaluate_sum(subject)
        else:
            column = self.schema.column(self.unmask(subject))
            value = self.row[column.name]
            if column.levels and value not in column.levels:
                return None
        return None if value != value else value

    def compare(self, subject, sign, text):
        value = self.get_value(subject)
        if value is None:
            return None
        column = pc.Column("") if " * " in subject else self.schema.column(self.unmask(subject))
        if column.kind == "ordinal":
            value, bound = map(column.levels.index, (value, self.parse_level(column, text)))
        elif column.kind == "datetime":
            assert text.endswith(" UTC") == column.utc
            bound = datetime.fromisoformat(text.removesuffix(" UTC"))
            bound = bound.replace(tzinfo=UTC if column.utc else None)
        elif column.kind == "duration":
            bound = pd.Timedelta(text.lstrip("-")) * (-1 if text.startswith("-") else 1)
        else:
            bound = time.fromisoformat(text) if column.kind == "time" else float(text)
        return SIGNS[sign](value, bound)

    def evaluate_condition(self, text):
        if match := re.fullmatch(r"(.*) is (known|missing)", text):
            return (self.get_value(match[1]) is None) == (match[2] == "missing")
        if match := re.fullmatch(r"(.*?) (?:=|in) (.*?)(?: rather than (.*))?", text):
            subject, yes, no = match.groups()
            if self.get_value(subject) in self.parse_levels(subject, yes):
                return True
            return (
                False if no and self.get_value(subject) in self.parse_levels(subject, no) else None
            )
        parts = re.split(r" (<=|<|>=|>) ", text)
        if len(parts) == 3:
            return self.compare(*parts)
        low, above, subject, below, high = parts
        return self.compare(subject, above.replace("<", ">"), low) and self.compare(
            subject, below, high
        )

    def evaluate_first_routable(self, questions):
        results = (self.evaluate_condition(text.strip()) for text in questions.split("?")[:-1])
        return next((prediction for prediction in results if prediction is not None), None)

    def compute_branch_fractions(self, branches, surrogates):
        """Return the fraction of the row that each of a split's printed branches receives."""
        parsed = [
            re.fullmatch(r"(.*?)( or (?:(\S+) of )?(?:still )?missing)?", b) for b in branches
        ]
        passed = [self.evaluate_condition(match[1]) for match in parsed]
        if any(passed):
            return [float(bool(each)) for each in passed]
        if (first := self.evaluate_first_routable(surrogates)) is not None:
            return [float(first), float(not first)]
        return [parse_fraction(match[3]) if match[2] else 0.0 for match in parsed]

    def parse_output(self, prediction, counts):
        """Return a printed leaf's probabilities or values."""
        target = self.schema.targets[0]
        if not target.levels:
            model, _, constant = prediction.rpartition(", else ")
            if model and math.isfinite(self.evaluate_sum(model)):
                return np.array([self.evaluate_sum(model)])
            return np.array(constant.strip("()").split(", "), float)
        weights = np.zeros(len(target.levels))
        for item in counts.split("; p: ")[-1].split(", "):
            label, weight = item.rsplit(" ", 1)
            weights[target.codes[self.parse_level(target, label)]] = float(weight)
        return weights / weights.sum()


def parse_fraction(text):
    if not text:
        return 1.0
    return float(text[:-1]) / 100 if text.endswith("%") else float(Fraction(text))


class ParsedNode:
    """A node parsed from exported text."""

    def __init__(self, prediction=None, counts=""):
        self.prediction, self.counts = prediction, counts
        self.surrogates, self.branches, self.children = "", [], []

    def iter_leaves(self, evaluator):
        pending = [(self, 1.0)]
        while pending:
            node, fraction = pending.pop()
            if node.prediction is not None:
                yield node.prediction, node.counts, fraction
            else:
                fractions = evaluator.compute_branch_fractions(node.branches, node.surrogates)
                assert math.isclose(sum(fractions), 1, rel_tol=1e-3)
                pending += [
                    (c, fraction * s) for c, s in zip(node.children, fractions, strict=True) if s
                ]


def iter_text_leaves(text, evaluator):
    """Yield the prediction, counts and fraction of each `to_text` leaf that the row reaches."""
    root, subtrees = None, {}
    for section in evaluator.mask_literals(text).partition("\nloss[")[0].split("\n\n"):
        path = []
        for line in section.split("\n"):
            if match := re.fullmatch(r"[│ ]*if missing: (.*) \(yes: first branch\)", line):
                path[-1].surrogates = match[1]
                continue
            pattern = r"([│ ]*[├└]─ )?(.*?)(?: → (.*)| … (subtree \d+))? \[(.*)\]"
            indent, head, prediction, subtree_name, counts = re.fullmatch(pattern, line).groups()
            node = ParsedNode(prediction, counts) if indent or root is None else subtrees[head]
            root, subtrees[subtree_name] = root or node, node
            del path[len(indent or "") // 3 :]
            if path:
                path[-1].branches.append(head)
                path[-1].children.append(node)
            path.append(node)
    return root.iter_leaves(evaluator)


def iter_rule_leaves(text, evaluator):
    """Yield the prediction, counts and fraction of each printed rule that the row satisfies."""
    lines = evaluator.mask_literals(text).split("\n")
    notes = {}
    for line in lines:
        if match := re.fullmatch(r"note (\d+): (?:note (\d+), and )?(.*) else (\S+)", line):
            number, earlier, questions, otherwise = match.groups()
            prediction = evaluator.evaluate_first_routable(questions)
            fallback = parse_fraction({"yes": "1", "no": "0"}.get(otherwise, otherwise))
            notes[number] = (notes[earlier] if earlier else 1) * (
                fallback if prediction is None else prediction
            )
    for line in lines:
        if match := re.fullmatch(r"if (.*) then .*? = (.*) \[(.*); support .*\]", line):
            conditions = [] if match[1] == "true" else match[1].split(" and ")
            if fraction := math.prod(
                _evaluate_rule_condition(each, evaluator, notes) for each in conditions
            ):
                yield match[2], match[3], fraction


def _evaluate_rule_condition(condition, evaluator, notes):
    known, *others = (condition[1:-1] if condition.startswith("(") else condition).split(" or ")
    subject, _, rest = known.partition(" is ")
    if rest and rest != "known":
        others.append(rest)
    elif evaluator.evaluate_condition(known):
        return 1.0
    elif not rest:
        parts = re.split(r" (?:<=|<|>=|>|=|in) ", known)
        subject = parts[len(parts) == 3]
    value = evaluator.get_value(subject)
    for other in others:
        fraction, values_text, note = re.fullmatch(
            r"(?:(\S+) of )?(missing|\{.*\})(?: by note (\d+))?", other
        ).groups()
        if (
            value is None
            if values_text == "missing"
            else value in evaluator.parse_levels(subject, values_text)
        ):
            return notes[note] if note else parse_fraction(fraction)
    return 0.0


def assert_agrees_with_predict(tree, rows, printed, read):
    """Assert that evaluating the exported text gives the tree's prediction for each row."""
    for row in rows:
        evaluator = ConditionEvaluator(tree.schema, row)
        leaves = list(read(printed, evaluator))
        assert math.isclose(sum(fraction for *_, fraction in leaves), 1)
        blend = sum(
            evaluator.parse_output(prediction, counts) * fraction
            for prediction, counts, fraction in leaves
        )
        expected = (pc.predict_proba if tree.classes else pc.predict)(tree, row)
        np.testing.assert_allclose(blend, expected.ravel(), 1e-9, 1e-9)
        if tree.classes and len(leaves) == 1:
            assert (
                evaluator.parse_level(tree.schema.targets[0], leaves[0][0])
                == pc.predict(tree, row)[0]
            )
