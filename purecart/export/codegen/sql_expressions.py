"""A tree's questions and leaves as SQL expressions."""

import math
from collections import defaultdict
from collections.abc import Sequence

from purecart.data.limits import MAX_EXACT_INTEGER
from purecart.data.scalars import decode_value
from purecart.data.schema import CATEGORICAL_KINDS
from purecart.errors import SettingError
from purecart.export.codegen.ir import Program, RoutingStep, get_branch_levels
from purecart.export.codegen.sql_dialect import Dialect
from purecart.export.codegen.sql_levels import LevelMatcher
from purecart.tree.questions import IsMissing, Linear, Question, Terms, Threshold

#: A sum is as deep as it is long, and SQLite and DuckDB stop at a depth of 1,000.
MAX_TERMS = 400


class SqlTerms:
    """Writes the conditions and the leaves of one tree in one dialect."""

    def __init__(self, program: Program, dialect: Dialect) -> None:
        self.program, self.dialect, self.schema = program, dialect, program.tree.schema
        used_columns = [
            self.schema.columns[index] for index in program.tree._predictions.required_columns
        ]
        self.matchers = {
            column.name: LevelMatcher(column, dialect)
            for column in used_columns
            if column.kind in CATEGORICAL_KINDS
        }
        self.float_cache: dict[str, str] = {}
        names_by_identifier = defaultdict(list)
        for column in self.schema.columns:
            names_by_identifier[dialect.normalize_identifier(column.name)].append(column.name)
        for column in used_columns:
            if len(names := names_by_identifier[dialect.normalize_identifier(column.name)]) > 1:
                raise SettingError(
                    f"Columns {names[0]!r} and {names[1]!r} are the same to {dialect.name}, "
                    "which ignores case; rename one."
                )

    def write_branch_conditions(self, question: Question) -> list[str]:
        """Return a condition for each branch. None is true of a row that cannot be routed."""
        if isinstance(question, IsMissing):
            return self._write_presence_conditions(question.column)
        if isinstance(question, Linear):
            total = self.dialect.write_null_if_nan(self._write_sum(question.terms))
            return self.dialect.write_comparisons(total, question.cut)
        if matcher := self.matchers.get(question.column):
            return list(map(matcher.write_in, get_branch_levels(question, self.schema)))
        assert isinstance(question, Threshold)
        if (column := self.schema.column(question.column)).kind == "numeric":
            return self.dialect.write_threshold_conditions(column, question.cut)
        return self._write_temporal_conditions(question)

    def write_unroutable_condition(self, question: Question) -> str:
        """Return a condition that is true exactly when `question` cannot route a row."""
        if isinstance(question, IsMissing):
            return "1 = 0"
        if isinstance(question, Linear):
            return f"{self.dialect.write_null_if_nan(self._write_sum(question.terms))} IS NULL"
        if matcher := self.matchers.get(question.column):
            groups = get_branch_levels(question, self.schema)
            return matcher.write_not_in([level for group in groups for level in group])
        return self._write_presence_conditions(question.column)[1]

    def write_branch_case(self, step: RoutingStep, results: Sequence[str], default: str) -> str:
        """Return the result for the branch to which a question or surrogate routes a row."""
        cases = [
            f"WHEN {condition} THEN {result}"
            for question, flipped in step.questions
            for condition, result in zip(
                self.write_branch_conditions(question),
                results[:: -1 if flipped else 1],
                strict=True,
            )
        ]
        return f"CASE {' '.join(cases)} ELSE {default} END"

    def write_binary_fractions(self, step: RoutingStep) -> list[str]:
        """Return, for both branches of a binary split, the fraction of a row that it takes."""
        return [
            self.write_branch_case(step, results, self.dialect.write_number(fallback))
            for results, fallback in zip((("1", "0"), ("0", "1")), step.fractions, strict=True)
        ]

    def write_leaf_value(self, leaf: int, constant: float) -> str:
        """Return the value of a leaf: that of its linear model, or else `constant`."""
        default = self.dialect.write_number(constant)
        if (model := self.program.models.get(leaf)) is None:
            return default
        fitted = f"{self.dialect.write_number(model.cut)} + {self._write_sum(model.terms)}"
        return self.dialect.write_if_finite(fitted, default)

    def _write_float(self, name: str) -> str:
        if name not in self.float_cache:
            matcher, column = self.matchers.get(name), self.schema.column(name)
            expression = matcher.write_code() if matcher else self.dialect.write_float(column)
            self.float_cache[name] = expression
        return self.float_cache[name]

    def _write_temporal_conditions(self, question: Threshold) -> list[str]:
        dialect, column, cut = self.dialect, self.schema.column(question.column), question.cut
        if (
            column.kind == "datetime"
            and abs(cut) < MAX_EXACT_INTEGER
            and dialect.syntax.compares_timestamps
        ):
            expression = dialect.write_identifier(column.name)
            timestamp = dialect.write_timestamp(column, decode_value(column, cut))
            return [f"{expression} <= {timestamp}", f"{expression} > {timestamp}"]
        comment = f" /* {decode_value(column, cut)} */" if math.isfinite(cut) else ""
        conditions = dialect.write_comparisons(self._write_float(column.name), cut)
        return [condition + comment for condition in conditions]

    def _write_sum(self, terms: Terms) -> str:
        if len(terms) > MAX_TERMS:
            raise SettingError(
                f"The tree has a sum of {len(terms):,} terms, and SQL engines nest no more than "
                f"{MAX_TERMS} safely; use fewer columns, or `to_python`."
            )
        products = (
            f"{self.dialect.write_number(coefficient)} * {self._write_float(name)}"
            for name, coefficient in terms
        )
        return f"({' + '.join(products)})"

    def _write_presence_conditions(self, name: str) -> list[str]:
        column = self.schema.column(name)
        if matcher := self.matchers.get(name):
            return [matcher.write_in(column.levels), matcher.write_not_in(column.levels)]
        is_native = column.kind != "numeric" and self.dialect.syntax.compares_timestamps
        expression = self.dialect.write_identifier(name) if is_native else self._write_float(name)
        return [f"{expression} IS NOT NULL", f"{expression} IS NULL"]
