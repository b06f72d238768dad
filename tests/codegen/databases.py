"""One connection per process to each engine that executes exported SQL."""

import atexit
import sqlite3
from contextlib import ExitStack, closing
from datetime import datetime, time, timedelta, timezone
from functools import cache

import duckdb

from tests.codegen.servers import run_mariadb, run_postgres

ENGINES = ["sqlite", "duckdb", "postgres", "mariadb"]
_CONNECTORS = {
    "sqlite": lambda: closing(sqlite3.connect(":memory:")),
    "duckdb": lambda: duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}),
    "postgres": run_postgres,
    "mariadb": run_mariadb,
}
#: SQL types, by column kind or by the type of the levels.
_TYPES = {
    "numeric": "DOUBLE PRECISION",
    "datetime": "TIMESTAMP",
    "utc": "TIMESTAMPTZ",
    "time": "TIME",
    "duration": "INTERVAL",
    str: "TEXT",
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE PRECISION",
}
_MARIADB_TYPES = _TYPES | {
    "datetime": "DATETIME(6)",
    "utc": "TIMESTAMP(6) NULL",
    "time": "TIME(6)",
    "duration": "TIME(6)",
}
_MARIADB_SESSION_ZONE = timezone(timedelta(hours=9))
_OPEN_CONNECTIONS = ExitStack()
atexit.register(_OPEN_CONNECTIONS.close)


class Database:
    def __init__(self, engine):
        self.engine = engine
        self.connection = _OPEN_CONNECTIONS.enter_context(_CONNECTORS[engine]())

    def execute(self, statement, *parameters):
        """Execute one statement, and return its rows."""
        cursor = self.connection.cursor() if self.engine == "mariadb" else self.connection
        result = cursor.execute(statement, *parameters)
        cursor = cursor if self.engine == "mariadb" else result
        return list(cursor.fetchall()) if cursor.description else []

    def select(self, schema, table, expressions, column_type=None):
        """Store `table` as t, and return the rows of `SELECT expressions FROM t` in its order."""
        quote = "`" if self.engine == "mariadb" else '"'
        definitions = [
            f"{quote}{column.name.replace(quote, 2 * quote)}{quote} "
            + (column_type or self._get_type(column))
            for column in schema.columns
        ]
        self.execute("DROP TABLE IF EXISTS t")
        self.execute(f"CREATE TEMPORARY TABLE t (row_index INTEGER, {', '.join(definitions)})")
        rows = list(zip(*(table[column.name] for column in schema.columns), strict=True))
        cells = [self._adapt_cell(cell) for index, row in enumerate(rows) for cell in (index, *row)]
        placeholder = "?" if self.engine in ("sqlite", "duckdb") else "%s"
        row_placeholders = f"({', '.join([placeholder] * (1 + len(definitions)))})"
        self.execute(f"INSERT INTO t VALUES {', '.join([row_placeholders] * len(rows))}", cells)
        return self.execute(f"SELECT {', '.join(expressions)} FROM t ORDER BY row_index")

    def _get_type(self, column):
        types = _MARIADB_TYPES if self.engine == "mariadb" else _TYPES
        if column.levels:
            return types[type(column.levels[0])]
        return types["utc" if column.utc else column.kind]

    def _adapt_cell(self, cell):
        match self.engine, cell:
            case "sqlite", timedelta():
                return cell // timedelta(microseconds=1)
            case "sqlite", datetime() | time():
                return cell.isoformat()
            case "duckdb", float():
                return repr(cell)  # Bound as a float, NaN would become NULL.
            case "mariadb", float() if cell != cell:
                return None
            case "mariadb", datetime() if cell.tzinfo:
                return cell.astimezone(_MARIADB_SESSION_ZONE)
        return cell


@cache
def get_database(engine):
    """Connect on first use, starting the server if there is one. It stops when the process ends."""
    return Database(engine)
