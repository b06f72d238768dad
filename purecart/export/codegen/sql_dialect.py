"""Identifiers, literals and values in one SQL dialect. sqlglot quotes names and spells types."""

import math
import re
import sys
from fractions import Fraction
from typing import Any

import numpy as np

from purecart.data.scalars import format_value
from purecart.data.schema import Column, Level
from purecart.errors import SettingError, check_type, require_extra
from purecart.export.codegen.sql_syntax import MYSQL_HAS_FLOAT_TYPE, SYNTAXES
from purecart.tree.precision import round_thresholds

#: SQLite takes at most 127 arguments in a call.
_MAX_ARGUMENTS = 100


class Dialect:
    """Writes the expressions whose text depends on the engine."""

    def __init__(self, name: str) -> None:
        check_type("dialect", name, str, "write dialect='sqlite'")
        sqlglot = require_extra("sqlglot", "sql")
        # sqlglot accepts settings after a comma; none affects this export.
        self.name = name.partition(",")[0].strip().replace("mariadb", "mysql")
        if self.name not in SYNTAXES:
            raise SettingError(
                f"dialect={name!r} is not supported; pass one of {[*SYNTAXES, 'mariadb']}, whose "
                "SQL is known to agree with `predict`, or use `to_python`."
            )
        self.syntax = SYNTAXES[self.name]
        self.generator, self.exp = sqlglot.Dialect.get_or_raise(self.name), sqlglot.exp
        self.is_sqlite = self.name == "sqlite"
        self.double_type = self._generate(self.exp.DataType.build("double"))

    def _generate(self, expression: Any) -> str:
        return str(self.generator.generate(expression))

    def normalize_identifier(self, name: str) -> str:
        """Return a quoted name as the engine compares it."""
        if self.name in ("sqlite", "duckdb"):
            # These ignore the case of ASCII letters only.
            return re.sub("[A-Z]", lambda match: match[0].lower(), name)
        return name.lower() if self.syntax.ignores_case else name

    def write_identifier(self, name: str) -> str:
        """Return a column name, quoted."""
        _check_encodable(name)
        if self.is_sqlite:
            # SQLite reads a "name" that the table lacks as a string, and raises no error.
            return "`{}`".format(name.replace("`", "``"))
        if self.syntax.has_identifier_escapes and re.search(r"\\|\$\{", name):
            raise SettingError(
                f"Column {name!r} has a backslash or '${{' in its name, which dialect="
                f"{self.name!r} may read as an escape; rename it."
            )
        return self._generate(self.exp.to_identifier(name, quoted=True))

    def write_number(self, value: float) -> str:
        """Return a literal that the engine parses as exactly this float64."""
        if math.isinf(value):
            return self._write_infinity(value)
        text = repr(value + 0.0)
        if not self.is_sqlite:
            # Without an exponent it would be a DECIMAL.
            return text if "e" in text else f"{text}e0"
        if 0 < abs(value) < 1e-250:
            # SQLite rounds twice in parsing the smallest numbers; a power of 2 scales exactly.
            return f"({self.write_number(value * 2.0**400)} * {self.write_number(2.0**-400)})"
        # It can also misround digits that lie nearly halfway between two floats.
        spacing = abs(value) - math.nextafter(abs(value), 0)
        is_safe = not value or abs(Fraction(text) - Fraction(value)) < 0.48 * spacing
        return text if is_safe else f"{value:#.18g}"

    def _write_infinity(self, value: float) -> str:
        if not self.syntax.has_infinity:
            raise SettingError(
                f"The tree has the level or value {value}, which dialect={self.name!r} cannot "
                "represent; use `to_python`."
            )
        sign = "-" if value < 0 else ""
        return f"{sign}9e999" if self.is_sqlite else f"CAST('{sign}Infinity' AS {self.double_type})"

    def write_literal(self, level: Level) -> str:
        """Return a level or a class as a literal of its own type."""
        if isinstance(level, str):
            _check_encodable(level)
            return self.syntax.quote_text(level)
        if isinstance(level, float):
            return self.write_number(level)
        if isinstance(level, bool):
            # To SQLite, TRUE is a column if the table has one of that name.
            return str(int(level)) if self.is_sqlite else str(level).upper()
        return str(level)

    def write_classes(self, target: Column) -> list[str]:
        """Return a literal for each class. Only SQLite returns mixed types; others return text."""
        as_text = not self.is_sqlite and str in map(type, target.levels)
        literals = [self.write_literal(str(level) if as_text else level) for level in target.levels]
        if self.name == "postgres" and not as_text and float in map(type, target.levels):
            # PostgreSQL reads even a literal with an exponent as a NUMERIC.
            return [f"CAST({literal} AS {self.double_type})" for literal in literals]
        return literals

    def write_float(self, column: Column) -> str:
        """Return a numeric or temporal value as the float64 that encodes it, NULL if missing."""
        identifier = self.write_identifier(column.name)
        if column.kind == "numeric":
            # SQLite imports an empty value as an empty string, which it would cast to 0.
            expression = f"NULLIF({identifier}, '')" if self.is_sqlite else identifier
            return self.write_null_if_nan(f"CAST({expression} AS {self.double_type})")
        templates = self.syntax.microseconds
        if not templates:
            supported = [name for name, syntax in SYNTAXES.items() if syntax.microseconds]
            raise SettingError(
                f"The tree reads the {column.kind} column {column.name!r} in microseconds, which "
                f"to_sql can write only for {', '.join(supported)}; make the column numeric."
            )
        key = "utc" if column.utc and "utc" in templates else column.kind
        return templates[key].format(identifier)

    def write_comparisons(self, value: str, threshold: float) -> list[str]:
        """Return the conditions `value <= threshold` and `value > threshold`."""
        if math.isinf(threshold) and not self.syntax.has_infinity:
            conditions = [f"{value} IS NOT NULL", "1 = 0"]
            return conditions if threshold > 0 else conditions[::-1]
        return [f"{value} {operator} {self.write_number(threshold)}" for operator in ("<=", ">")]

    def write_threshold_conditions(self, column: Column, threshold: float) -> list[str]:
        """Return the conditions for the two branches of a threshold on a numeric column."""
        identifier, expression = self.write_identifier(column.name), self.write_float(column)
        rounded = float(round_thresholds(np.array(threshold), np.float32))
        is_float32 = self.syntax.is_float32
        if self.name == "mysql":
            if _has_six_digits(threshold):
                # A client reads a FLOAT as six digits, so every value that it reads as the
                # threshold must go left. Other types convert to text exactly.
                return self.write_comparisons(f"CAST(CONCAT({identifier}) AS DOUBLE)", threshold)
            if _has_six_digits(rounded):
                is_float32 = MYSQL_HAS_FLOAT_TYPE
        if is_float32 is None or rounded == threshold:
            return self.write_comparisons(expression, threshold)
        single, double = map(self.write_number, (rounded, threshold))
        bound = f"CASE WHEN {is_float32.format(identifier)} THEN {single} ELSE {double} END"
        return [f"{expression} <= {bound}", f"{expression} > {bound}"]

    def write_null_if_nan(self, value: str) -> str:
        """Return a float64, with NULL instead of NaN."""
        return self.syntax.null_if_nan.format(value, double=self.double_type)

    def write_if_finite(self, value: str, default: str) -> str:
        """Return `value` if it is finite, and otherwise `default`."""
        largest = self.write_number(sys.float_info.max)
        return f"CASE WHEN ABS({value}) <= {largest} THEN {value} ELSE {default} END"

    def write_timestamp(self, column: Column, timestamp: object) -> str:
        """Return a datetime as a literal of the column's type."""
        type_name = "timestamptz" if column.utc else "timestamp"
        return self._generate(self.exp.cast(self.exp.Literal.string(str(timestamp)), type_name))

    def write_maximum(self, values: list[str]) -> str:
        """Return the maximum of some numbers."""
        if len(values) > _MAX_ARGUMENTS:
            starts = range(0, len(values), _MAX_ARGUMENTS)
            maxima = [self.write_maximum(values[i : i + _MAX_ARGUMENTS]) for i in starts]
            return self.write_maximum(maxima)
        function = "MAX" if self.is_sqlite else "GREATEST"
        return f"{function}({', '.join(values)})" if len(values) > 1 else values[0]


def _has_six_digits(value: float) -> bool:
    return float(f"{value:.6g}") == value


def _check_encodable(text: str) -> None:
    if re.search("[\0\ud800-\udfff]", text):
        raise SettingError(
            f"SQL cannot represent the NUL or lone surrogate in {format_value.repr(text)}; "
            "rename it."
        )
