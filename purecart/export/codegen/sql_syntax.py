"""The SQL templates that differ between engines. In each, `{0}` is a column or an expression."""

from collections.abc import Callable, Mapping

from attrs import frozen

#: The code points that `str.strip` removes.
_WHITESPACE = [code for code in range(0x3001) if chr(code).isspace()]
_WHITESPACE_ESCAPES = "".join(f"\\u{code:04x}" for code in _WHITESPACE)
_WHITESPACE_CLASS = r"[\p{Z}\t-\r\x1c-\x1f\x85]"
_PADDING_PATTERN = f"^{_WHITESPACE_CLASS}+|{_WHITESPACE_CLASS}+$"
_NULL_IF_NAN = "NULLIF({0}, CAST('NaN' AS {double}))"


@frozen(kw_only=True)
class Syntax:
    """What one engine needs in order to compare values as `predict` does.

    Attributes:
        quote_text: Returns a string literal that is the same under any session settings.
        stripped_text: A value as text without surrounding whitespace, under a binary collation.
        text_equals: Tests whether a value is the literal `{1}`, including its whitespace.
        null_if_nan: A float64, with NULL instead of NaN.
        is_float32: Tests whether a column is float32; None if the engine has no such type.
        microseconds: A value as a float64 count of microseconds, by column kind. The key "utc"
            overrides "datetime" for a column with a time zone.
        compares_timestamps: Whether a datetime threshold is written as a timestamp literal.
        has_lateral_subqueries: Whether a derived table can read the outer query's columns.
        has_identifier_escapes: Whether a backslash in a quoted name may be an escape.
        has_infinity: Whether a float64 can be infinite.
        ignores_case: Whether quoted column names are case-insensitive.
    """

    quote_text: Callable[[str], str]
    stripped_text: str
    text_equals: str
    null_if_nan: str = _NULL_IF_NAN
    is_float32: str | None = None
    microseconds: Mapping[str, str] = {}
    compares_timestamps: bool = True
    has_lateral_subqueries: bool = False
    has_identifier_escapes: bool = False
    has_infinity: bool = True
    ignores_case: bool = True


def _quote_standard(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def _is_plain(text: str) -> bool:
    """Return whether no session setting, driver or variable substitution can alter `text`."""
    return not any(char in "\\%$" or char < " " or char in "\x85\u2028\u2029" for char in text)


def _quote_with_escapes(text: str) -> str:
    escaped = (char if char != "'" and _is_plain(char) else f"\\u{ord(char):04x}" for char in text)
    return f"'{''.join(escaped)}'"


def _quote_postgres(text: str) -> str:
    return _quote_standard(text) if _is_plain(text) else f"E{_quote_with_escapes(text)}"


def _quote_mysql(text: str) -> str:
    if _is_plain(text):
        return _quote_standard(text)
    # NO_BACKSLASH_ESCAPES changes the meaning of every escape, but not of hexadecimal.
    return f"_utf8mb4 X'{text.encode().hex()}' COLLATE utf8mb4_bin"


def _escape_braces(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


# SQLite stores ISO 8601 text. Its date functions round to milliseconds and parse an offset only
# as +HH:MM, so the fraction and the offset are parsed here.
_SQLITE_ZONE = "LTRIM(SUBSTR({0}, 12), '0123456789:. ')"
_SQLITE_HHMMSS = f"SUBSTR(REPLACE({_SQLITE_ZONE}, ':', '') || '000000', 1, 7)"
# An offset hhmmss is hhmmss - 40 * hhmm - 2400 * hh seconds.
_SQLITE_SECONDS = (
    f"STRFTIME('%s', SUBSTR({{0}}, 1, MIN(19, LENGTH({{0}}) - LENGTH({_SQLITE_ZONE}))))"
    f" - {_SQLITE_HHMMSS} + {_SQLITE_HHMMSS} / 100 * 40 + {_SQLITE_HHMMSS} / 10000 * 2400"
)
_SQLITE_FRACTION = "CAST(ROUND((SUBSTR({0}, 20, 1) = '.') * SUBSTR({0}, 20, 7) * 1e6) AS INTEGER)"
_SQLITE = Syntax(
    quote_text=_quote_standard,
    stripped_text=f"TRIM({{0}}, CHAR({','.join(map(str, _WHITESPACE))}))",
    text_equals="{0} COLLATE BINARY = {1}",
    null_if_nan="{0}",
    microseconds={
        "datetime": (
            "(STRFTIME('%s', SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 20), '.0123456789')) * 1e6"
            " + ROUND(('0' || SUBSTR({0}, 20, 7)) * 1e6))"
        ),
        "utc": f"CAST(({_SQLITE_SECONDS}) * 1000000 + {_SQLITE_FRACTION} AS REAL)",
        "time": (
            "(STRFTIME('%s', '1970-01-01 ' || SUBSTR({0}, 1, 8)) * 1e6"
            " + ROUND(('0' || SUBSTR({0}, 9, 7)) * 1e6))"
        ),
        "duration": "CAST(NULLIF({0}, '') AS REAL)",
    },
    compares_timestamps=False,
    has_lateral_subqueries=True,
)
_DUCKDB = Syntax(
    quote_text=_quote_standard,
    stripped_text=(
        f"REGEXP_REPLACE(CAST({{0}} AS TEXT), '{_escape_braces(_PADDING_PATTERN)}', '', 'g')"
        " COLLATE C"
    ),
    text_equals="CAST({0} AS TEXT) COLLATE C = {1}",
    is_float32="TYPEOF({0}) = 'FLOAT'",
    microseconds=dict.fromkeys(("datetime", "time", "duration"), "CAST(EPOCH_US({0}) AS DOUBLE)"),
    has_lateral_subqueries=True,
)
_POSTGRES = Syntax(
    quote_text=_quote_postgres,
    stripped_text=f"BTRIM(CAST({{0}} AS TEXT), E'{_WHITESPACE_ESCAPES}') COLLATE \"C\"",
    # CONCAT keeps the padding of char(n), which a cast removes, but turns NULL into ''.
    text_equals='{0} IS NOT NULL AND CONCAT({0}) COLLATE "C" = {1}',
    # COALESCE resolves a domain to its base type.
    is_float32="PG_TYPEOF(COALESCE({0}, NULL)) = CAST('real' AS REGTYPE)",
    microseconds=dict.fromkeys(
        ("datetime", "time", "duration"),
        "CAST(EXTRACT(EPOCH FROM {0}) * 1000000 AS DOUBLE PRECISION)",
    ),
    has_lateral_subqueries=True,
    ignores_case=False,
)
_MYSQL_EPOCH = "TIMESTAMP '1970-01-01 00:00:00'"
_MYSQL_SINCE_EPOCH = f"CAST(TIMESTAMPDIFF(MICROSECOND, {_MYSQL_EPOCH}, {{0}}) AS DOUBLE)"
_MYSQL_TIME = _MYSQL_SINCE_EPOCH.format(f"ADDTIME({_MYSQL_EPOCH}, {{0}})")
_MYSQL = Syntax(
    quote_text=_quote_mysql,
    stripped_text=(
        "REGEXP_REPLACE(CONVERT({0} USING utf8mb4) COLLATE utf8mb4_bin, "
        f"{_quote_mysql(_PADDING_PATTERN)}, '')"
    ),
    # utf8mb4_bin ignores trailing spaces.
    text_equals="HEX(CONVERT({0} USING utf8mb4)) = HEX(CONVERT({1} USING utf8mb4))",
    null_if_nan="{0}",
    # There is no TYPEOF, but a FLOAT is the only type that loses digits as text.
    is_float32="CAST(CONCAT({0}) AS DOUBLE) <> CAST({0} AS DOUBLE)",
    microseconds={
        "datetime": _MYSQL_SINCE_EPOCH,
        # This reads a TIMESTAMP column without a conversion to the session's time zone.
        "utc": "CAST(UNIX_TIMESTAMP({0}) * 1000000 AS DOUBLE)",
        "time": _MYSQL_TIME,
        "duration": _MYSQL_TIME,
    },
    compares_timestamps=False,
    has_infinity=False,
)
#: `is_float32` for a value that loses no digits as text. The first test is true of FLOAT and the
#: small integer types, whose common type with FLOAT is FLOAT, and the second excludes the integers.
MYSQL_HAS_FLOAT_TYPE = (
    "CONCAT(COALESCE(CAST(0.1 AS FLOAT), {0})) = '0.1'"
    " AND {0} * 0 + 9007199254740993 = 9007199254740992"
)
_BIGQUERY = Syntax(
    quote_text=_quote_with_escapes,
    stripped_text=f"TRIM(COLLATE(CAST({{0}} AS STRING), ''), '{_WHITESPACE_ESCAPES}')",
    text_equals="COLLATE(CAST({0} AS STRING), '') = {1}",
    null_if_nan="IF(IS_NAN({0}), NULL, {0})",
    has_identifier_escapes=True,
)
_SNOWFLAKE = Syntax(
    quote_text=_quote_with_escapes,
    stripped_text=f"TRIM(COLLATE(CAST({{0}} AS VARCHAR), ''), '{_WHITESPACE_ESCAPES}')",
    text_equals="COLLATE(CAST({0} AS VARCHAR), '') = {1}",
    has_identifier_escapes=True,
    ignores_case=False,
)
_SPARK = Syntax(
    quote_text=_quote_with_escapes,
    stripped_text=f"TRIM(BOTH '{_WHITESPACE_ESCAPES}' FROM CAST({{0}} AS STRING))",
    text_equals="CAST({0} AS STRING) = {1}",
    is_float32="TYPEOF({0}) = 'float'",
    has_identifier_escapes=True,
)

#: The supported dialects, by their names in sqlglot.
SYNTAXES = {
    "sqlite": _SQLITE,
    "duckdb": _DUCKDB,
    "postgres": _POSTGRES,
    "mysql": _MYSQL,
    "bigquery": _BIGQUERY,
    "snowflake": _SNOWFLAKE,
    "spark": _SPARK,
    "databricks": _SPARK,
}
