"""Exported code agrees with `predict` for each column type, collation and session setting."""

import math
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import purecart as pc
from tests.codegen.databases import ENGINES, get_database
from tests.codegen.helpers import (
    assert_agrees,
    make_leaf,
    make_schema,
    make_split,
    make_stump,
    predict_labels,
)

FLOAT32_TYPES = {"python": None, "duckdb": "FLOAT", "postgres": "REAL", "mariadb": "FLOAT"}
WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x110000))))


def build_level_tree(levels, classes=None):
    """Return a tree that predicts class k for level k, and the last class for an unseen level."""
    count = len(levels) + 1
    column = pc.Column("x", "nominal", [*levels, "unused"])
    leaves = [make_leaf(k, count) for k in range(count)]
    root = make_split(
        pc.Groups("x", [[level] for level in column.levels]), leaves, [0] * len(levels) + [1]
    )
    return pc.Tree(root, make_schema(column, classes=classes or range(count)))


@pytest.mark.parametrize("engine", ["python", *ENGINES])
@pytest.mark.parametrize("levels", [["Oslo", "à b"], [" Oslo\t", "à b  "]])
def test_surrounding_whitespace_is_ignored(engine, levels):
    cells = [f"{char}Oslo{char}" for char in WHITESPACE] + [f"{WHITESPACE}à b{WHITESPACE}"]
    cells += ["àb", "à  b", "Os lo", " ", None]
    expected = [0] * len(WHITESPACE) + [1, 2, 2, 2, 2, 2]
    tree = build_level_tree(levels)
    assert predict_labels(engine, tree, {"x": cells}) == expected
    assert pc.predict(tree, {"x": cells}).tolist() == expected
    if engine != "python":
        # A zero-width space is not whitespace. `predict` and exported Python raise an error for it.
        assert predict_labels(engine, tree, {"x": ["Oslo\u200b"]}) == [2]


@pytest.mark.parametrize("engine", ["python", *ENGINES])
def test_an_exact_match_takes_precedence_over_a_stripped_match(engine):
    levels = [" a", "a", "a ", "b ", " b", "", " "]
    tree = build_level_tree(levels)
    assert predict_labels(engine, tree, {"x": [*levels, None]}) == list(range(8))
    assert_agrees(engine, tree, {"x": ["a\t", "a  ", "b", "\tb", "\t"]})


@pytest.mark.parametrize("levels", [["ab", "cd"], ["ab  ", "cd  "], ["ab  ", " ab "]])
def test_postgres_char_padding_is_ignored(levels):
    tree = build_level_tree(levels)
    assert predict_labels("postgres", tree, {"x": [*levels, "ef"]}, "CHAR(4)") == [0, 1, 2]


@pytest.mark.parametrize(
    ("engine", "column_type"),
    [
        ("sqlite", "TEXT COLLATE NOCASE"),
        ("duckdb", "TEXT COLLATE NOCASE.NOACCENT"),
        ("duckdb", "ENUM('a', 'A', 'e', 'é', 'E')"),
        ("postgres", "TEXT COLLATE insensitive"),
        ("mariadb", "VARCHAR(4) COLLATE utf8mb4_bin"),
        ("mariadb", "VARCHAR(4) COLLATE utf8mb4_unicode_ci"),
        ("mariadb", "CHAR(4) CHARACTER SET latin1"),
        ("mariadb", "VARBINARY(4)"),
    ],
)
def test_case_and_accents_matter_under_any_collation(engine, column_type):
    if engine == "postgres":
        get_database(engine).execute(
            "CREATE COLLATION insensitive "
            "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
    cells = ["a", "A", "e", "é", "E"]
    tree = build_level_tree(cells[:4])
    assert predict_labels(engine, tree, {"x": cells}, column_type) == [0, 1, 2, 3, 4]


TEXTS = ["a\\", "\\'; --", "\\n", "'", '"', "%", "%s", "%(x)s", "?", "$1", "{0}", "a\nb", "\x1a🌳"]


@pytest.mark.parametrize("engine", ENGINES)
def test_levels_and_classes_stay_text(engine):
    classes = [*TEXTS, "unseen"]
    cells = [*TEXTS, "other" if engine == "postgres" else "%\0"]
    assert predict_labels(engine, build_level_tree(TEXTS, classes), {"x": cells}) == classes


@pytest.mark.parametrize(
    ("engine", "setting", "reset"),
    [
        ("postgres", "standard_conforming_strings = off", "standard_conforming_strings = on"),
        ("mariadb", "sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'", "sql_mode = DEFAULT"),
        ("mariadb", "NAMES utf8mb4 COLLATE utf8mb4_unicode_ci", "NAMES utf8mb4"),
    ],
)
def test_text_is_independent_of_session_settings_and_parameter_binding(engine, setting, reset):
    database, classes = get_database(engine), [*TEXTS, "unseen"]
    tree = build_level_tree(TEXTS, classes)
    database.select(tree.schema, {"x": classes}, ["x"])
    query = f"SELECT {pc.to_sql(tree, engine)} FROM t WHERE row_index >= %s ORDER BY row_index"
    database.execute(f"SET {setting}")
    try:
        assert [label for (label,) in database.execute(query, [0])] == classes
    finally:
        database.execute(f"SET {reset}")


@pytest.mark.parametrize("engine", FLOAT32_TYPES)
def test_float32_training_values_agree_with_predict(engine):
    table, classes = {"x": [0.1] * 3 + [0.2] * 3}, list("aaabbb")
    tree = pc.grow(pc.c45(), pc.dataset(table, classes))
    if engine == "python":
        table = {"x": np.float32(table["x"])}
    assert predict_labels(engine, tree, table, FLOAT32_TYPES[engine]) == classes


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "mariadb"])
@pytest.mark.parametrize("strategy", [pc.c45(), pc.cart()], ids=["c45", "cart"])
def test_float32_columns_trained_as_the_driver_returns_them(engine, strategy):
    cells = np.sort(np.random.default_rng(0).normal(size=60).astype(np.float32)).tolist()
    table, column_type = {"x": cells}, FLOAT32_TYPES[engine]
    rows = get_database(engine).select(make_schema(pc.Column("x")), table, ["x"], column_type)
    fetched = {"x": [cell for (cell,) in rows]}
    tree = pc.grow(strategy, pc.dataset(fetched, list("aaaaaabbbbbb" * 5)))
    expected = pc.predict(tree, fetched).tolist()
    assert set(expected) == {"a", "b"}
    assert predict_labels(engine, tree, table, column_type) == expected


# The first two lie midway between float32 values; the next round up to values with few digits.
THRESHOLDS = [1 + 2**-24, 1 + 3 * 2**-24, 3 - 1e-9, 0.5 - 1e-12, -1e-60, 2 - 2**-24]
THRESHOLDS += [0.1, -0.1, 0.7, -0.7, 2.45, 1e-40, 1e30, 16_777_219.5]


@pytest.mark.parametrize("engine", FLOAT32_TYPES)
@pytest.mark.parametrize("threshold", THRESHOLDS)
def test_only_float32_cells_are_compared_with_the_rounded_threshold(engine, threshold):
    tree, rounded = make_stump(pc.Column("x"), pc.Threshold("x", threshold)), np.float32(threshold)
    singles = np.array([rounded, *np.nextafter(rounded, np.float32([-np.inf, np.inf]))])
    table = {"x": singles if engine == "python" else singles.tolist()}
    expected = pc.predict(tree, {"x": singles}).tolist()
    if engine == "mariadb" and float(f"{threshold:.6g}") == threshold:
        # Its clients read six digits, and so see the threshold itself in all three cells.
        expected = pc.predict(tree, {"x": [float(f"{cell:.6g}") for cell in singles]}).tolist()
    assert predict_labels(engine, tree, table, FLOAT32_TYPES[engine]) == expected
    doubles = [*singles.tolist(), threshold, math.nextafter(threshold, math.inf)]
    expected = ["a" if cell <= threshold else "b" for cell in doubles]
    assert predict_labels(engine, tree, {"x": doubles}) == expected


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("column_type", ["SMALLINT", "BIGINT", "DECIMAL(5, 2)"])
def test_exact_numeric_types_are_not_float32(engine, column_type):
    tree = make_stump(pc.Column("x"), pc.Threshold("x", 3 - 1e-9))
    assert predict_labels(engine, tree, {"x": [2, 3]}, column_type) == ["a", "b"]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("zone", [None, UTC])
def test_fractions_of_a_second_and_the_session_time_zone(engine, zone):
    """Both servers run in +09:00."""
    start = datetime(2024, 1, 1, 10, tzinfo=zone)
    table = {"x": [start + k * timedelta(seconds=0.2) for k in range(4)]}
    tree = pc.grow(pc.cart(), pc.dataset(table, list("abab")))
    assert predict_labels(engine, tree, table) == list("abab")


@pytest.mark.parametrize("engine", ENGINES)
def test_three_class_c45_tree_agrees_with_predict(engine):
    iris = pc.datasets.iris()
    tree = pc.grow(pc.c45(), pc.dataset(iris, target="class"))
    table = {
        column.name: [None if (i >> k) & 1 else float(v) for i, v in enumerate(iris[column.name])]
        for k, column in enumerate(tree.schema.columns)
    }
    assert_agrees(engine, tree, table)


@pytest.mark.parametrize(
    "text",
    [
        *(f"2024-01-01 10:00:00{zone}" for zone in ("+00", "+0000", "+00:00", "Z", " +0000")),
        *("2024-01-01 09:00:00-01", "2024-01-01T15:30:00.25+0530", "2024-01-01 15:30+0530"),
        *("2024-01-01 09:30:00.000001-0030", "1890-01-01 10:53:28+00:53:28"),
    ],
)
def test_sqlite_parses_every_form_of_utc_offset(text):
    elapsed = datetime.fromisoformat(text) - datetime(1970, 1, 1, tzinfo=UTC)
    microseconds = elapsed // timedelta(microseconds=1)
    column = pc.Column("x", "datetime", utc=True)
    for threshold, fallback, expected in (
        (microseconds, (0, 1), "a"),
        (microseconds - 1, (1, 0), "b"),
    ):
        tree = make_stump(column, pc.Threshold("x", threshold), fallback)
        assert predict_labels("sqlite", tree, {"x": [text]}) == [expected]


def test_sqlite_matches_numbers_stored_beside_text():
    tree = build_level_tree(["more", 2, 2.5])
    cells = [" more", 2, 2.0, "2", 2.5, 3]
    assert predict_labels("sqlite", tree, {"x": cells}, "BLOB") == [0, 1, 1, 1, 2, 3]
    tree = build_level_tree(["01", "A1"])
    assert predict_labels("sqlite", tree, {"x": ["01", "A1", "2"]}, "NUMERIC") == [0, 1, 2]
