"""A tree's columns and questions as Python expressions."""

import builtins
import keyword
import math
import re
import unicodedata
from collections.abc import Iterable

from purecart.data.scalars import decode_value
from purecart.data.schema import CATEGORICAL_KINDS, Column, Level, Schema
from purecart.export.codegen import python_runtime
from purecart.export.codegen.ir import get_branch_levels
from purecart.tree.questions import Groups, IsMissing, Linear, Question, Terms, Threshold

_ORIGINS = {"datetime": "datetime(1970, 1, 1{zone})", "time": "time()", "duration": "timedelta()"}
_RESERVED = {
    *keyword.kwlist,
    *vars(python_runtime),
    *("row", "predict", "leaves", "share", "inf", "timezone"),
}
#: Without the names that `site` and notebooks add, so that the source is the same everywhere.
_BUILTINS = {
    name for name, value in vars(builtins).items() if getattr(value, "__module__", "") == "builtins"
}
#: A larger set of levels is written once, as a constant, or compared by code if it is ordinal.
_MAX_INLINE_LEVELS = 8


def write_literal(value: Level) -> str:
    """Return a level, a label or a number as source; `inf` comes from `math`."""
    return repr(str.__str__(value) if isinstance(value, str) else value)


def negate_condition(condition: str) -> str:
    """Return the opposite of a call, or of a condition of a variable's level."""
    variable, _, rest = condition.partition(" ")
    for operator, opposite in ("is not ", "is "), ("in ", "not in "), ("== ", "!= "):
        if rest.startswith(operator):
            return f"{variable} {opposite}{rest.removeprefix(operator)}"
    return f"not {condition}"


class PythonTerms:
    """Writes the conditions of one tree, and gathers the constants and functions that they use."""

    def __init__(self, schema: Schema, column_indices: Iterable[int]) -> None:
        self.schema = schema
        self.constants: dict[str, str] = {}
        self.codes: dict[str, str] = {}
        self.runtime_names: set[str] = set()
        self.variables: dict[str, str] = {}
        reserved = set(_RESERVED)
        for index in column_indices:
            name = schema.columns[index].name
            identifier = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name)).strip("_").lower()
            # Constants are in capitals, and shares are called share1, share2 and so on.
            if not (identifier.isidentifier() and unicodedata.is_normalized("NFKC", identifier)):
                identifier = f"column{index}"
            elif re.fullmatch(r"share\d+", identifier) or identifier in _BUILTINS:
                identifier += "_"
            while identifier in reserved:
                identifier += f"_{index}"
            reserved.add(identifier)
            self.variables[name] = identifier

    def write_call(self, function: str, *arguments: str) -> str:
        """Return a call of a function of the runtime."""
        self.runtime_names.add(function)
        return f"{function}({', '.join(arguments)})"

    def define_constant(self, prefix: str, source: str) -> str:
        """Return the name of a constant at the top of the module."""
        return self.constants.setdefault(source, f"{prefix}_{len(self.constants)}")

    def write_assignments(self) -> list[str]:
        """Return the statements that put each needed cell of `row` in a variable."""
        lines = []
        if any(name.lstrip("-").isdecimal() for name in self.variables):
            lines.append("row = {str(name): cell for name, cell in row.items()}")
        for name, variable in self.variables.items():
            column, expression = self.schema.column(name), f"row[{write_literal(name)}]"
            if column.kind == "numeric":
                value = self.write_call("read_number", expression)
            elif column.kind in CATEGORICAL_KINDS:
                value = self.write_call("read_level", expression, self._define_codes(column))
            else:
                zone = ", tzinfo=timezone.utc" if column.utc else ""
                value = self.write_call(
                    "read_microseconds", expression, _ORIGINS[column.kind].format(zone=zone)
                )
            lines.append(f"{variable} = {value}")
        return lines

    def _define_codes(self, column: Column) -> str:
        if column.name not in self.codes:
            pairs = (f"{write_literal(level)}: {code}" for code, level in enumerate(column.levels))
            self.codes[column.name] = self.define_constant("LEVELS", f"{{{', '.join(pairs)}}}")
        return self.codes[column.name]

    def _write_float(self, name: str) -> str:
        column, expression = self.schema.column(name), self.variables[name]
        return (
            f"{self._define_codes(column)}.get({expression}, nan)"
            if column.kind in CATEGORICAL_KINDS
            else expression
        )

    def write_sum(self, terms: Terms) -> str:
        """Return the sum of some terms, NaN if a cell is missing."""
        return self.write_call(
            "add_terms",
            *(f"{coefficient!r} * {self._write_float(name)}" for name, coefficient in terms),
        )

    def write_branch_conditions(self, question: Question) -> list[str]:
        """Return a condition for each branch. All are false of a row that cannot be routed."""
        if isinstance(question, IsMissing):
            is_known = self._write_is_known(question.column)
            return [is_known, negate_condition(is_known)]
        if isinstance(question, Linear):
            value = self.write_sum(question.terms)
        elif (
            isinstance(question, Groups)
            or 0 < len(self.schema.column(question.column).levels) <= _MAX_INLINE_LEVELS
        ):
            return [
                self._write_in(question.column, g) for g in get_branch_levels(question, self.schema)
            ]
        else:
            value = self._write_float(question.column)
        return [f"{value} <= {question.cut!r}", f"{value} > {question.cut!r}"]

    def write_routable_condition(self, question: Question) -> str:
        """Return the condition that a question can route a row."""
        if isinstance(question, IsMissing):
            return "True"
        if isinstance(question, Linear):
            return self.write_call("is_known", self.write_sum(question.terms))
        if isinstance(question, Groups):
            levels = [
                level for group in get_branch_levels(question, self.schema) for level in group
            ]
            if len(levels) < len(self.schema.column(question.column).levels):
                return self._write_in(question.column, levels)
        return self._write_is_known(question.column)

    def write_comment(self, question: Question) -> str:
        """Return a comment that gives a cut in microseconds as a date or a time, or nothing."""
        if isinstance(question, Threshold) and math.isfinite(question.cut):
            column = self.schema.column(question.column)
            if column.kind in _ORIGINS:
                return f"  # {decode_value(column, question.cut)}"
        return ""

    def _write_is_known(self, name: str) -> str:
        if self.schema.column(name).kind in CATEGORICAL_KINDS:
            return f"{self.variables[name]} is not None"
        return self.write_call("is_known", self.variables[name])

    def _write_in(self, name: str, levels: Iterable[Level]) -> str:
        literals = list(map(write_literal, levels))
        if len(literals) == 1:
            return f"{self.variables[name]} == {literals[0]}"
        group = f"{{{', '.join(literals)}}}" if literals else "()"
        container = (
            self.define_constant("GROUP", group) if len(literals) > _MAX_INLINE_LEVELS else group
        )
        return f"{self.variables[name]} in {container}"
