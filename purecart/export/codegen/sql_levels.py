"""SQL that matches a categorical value to a level: exactly, or else after stripping whitespace."""

import re
from collections.abc import Sequence

from purecart.data.schema import Column, Level
from purecart.export.codegen.sql_dialect import Dialect


class LevelMatcher:
    """Writes the conditions on one categorical column.

    Attributes:
        key: The expression that is compared: the value, stripped if the levels include text.
        literals: For each level, the values of `key` that match it.
    """

    def __init__(self, column: Column, dialect: Dialect) -> None:
        self.dialect = dialect
        self.identifier = self.key = dialect.write_identifier(column.name)
        keys: dict[Level, list[Level]] = {level: [level] for level in column.levels}
        if str in map(type, column.levels):
            keys = self._match_text(column)
        self.literals = {level: list(map(dialect.write_literal, keys[level])) for level in keys}

    def _match_text(self, column: Column) -> dict[Level, list[Level]]:
        """Set `key` for a column with text levels, and return its values for each level."""
        dialect, syntax = self.dialect, self.dialect.syntax
        self.key = syntax.stripped_text.format(self.identifier)
        keys: dict[Level, list[Level]] = {}
        exact_cases = []
        for code, level in enumerate(column.levels):
            if not isinstance(level, str):
                is_ambiguous = str(level) in column.stripped_codes and dialect.is_sqlite
                keys[level] = [] if is_ambiguous else [str(level)]
            elif column.stripped_codes[level.strip()] == code:
                keys[level] = [level.strip()]
            else:
                # Another level is the same when stripped. No stripped value starts with a space.
                keys[level] = [f" {code}"]
                condition = syntax.text_equals.format(self.identifier, dialect.write_literal(level))
                exact_cases.append(f"WHEN {condition} THEN ' {code}'")
        # SQLite stores numbers beside text, and a numeric column stores the text '01' as 1.
        if dialect.is_sqlite and (numbers := _find_numeric_levels(column)):
            for level, number in numbers.items():
                keys[level].append(number)
            exact_cases.append(f"WHEN TYPEOF({self.identifier}) <> 'text' THEN {self.identifier}")
        if exact_cases:
            self.key = f"CASE {' '.join(exact_cases)} ELSE {self.key} END"
        return keys

    def write_in(self, levels: Sequence[Level]) -> str:
        """Return the condition that the value matches one of `levels`."""
        literals = self._get_literals(levels)
        if len(literals) == 1:
            return f"{self.key} = {literals[0]}"
        return f"{self.key} IN ({', '.join(literals)})" if literals else "1 = 0"

    def write_not_in(self, levels: Sequence[Level]) -> str:
        """Return the condition that the value is NULL or matches none of `levels`."""
        literals = ", ".join(self._get_literals(levels))
        return (
            f"({self.identifier} IS NULL OR {self.key} NOT IN ({literals}))" if levels else "1 = 1"
        )

    def write_code(self) -> str:
        """Return the index of the value's level as a float64, NULL if it matches none."""
        cases = " ".join(
            f"WHEN {literal} THEN {code}"
            for code, literals in enumerate(self.literals.values())
            for literal in literals
        )
        code = f"CASE {self.key} {cases} END" if cases else "NULL"
        return f"CAST({code} AS {self.dialect.double_type})"

    def _get_literals(self, levels: Sequence[Level]) -> list[str]:
        return [literal for level in levels for literal in self.literals[level]]


def _find_numeric_levels(column: Column) -> dict[Level, Level]:
    """Return the levels that a numeric value can match, each with that number."""
    numbers: dict[Level, Level] = {v: v for v in column.levels if not isinstance(v, str)}
    for (is_text, text), levels in column.spellings.items():
        if is_text and len(levels) == 1 and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text):
            number = float(text) if "." in text else int(text)
            if number not in column.codes:
                numbers[levels[0]] = number
    return numbers
