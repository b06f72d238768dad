"""`ctree()` against the partitions that partykit recorded, and against partykit itself."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import purecart as pc

REFERENCE = Path(os.environ.get("PURECART_REFERENCE", ""))
RECORDED = REFERENCE / "ctree.json"
CASES = json.loads(RECORDED.read_text())["cases"] if RECORDED.exists() else {}

#: Prints a line of leaf ids and a line of root p-values for each CSV file.
R_SCRIPT = """
if (!requireNamespace("partykit", quietly = TRUE)) quit(status = 77)
for (path in commandArgs(TRUE)) {
    table <- read.csv(path, na.strings = "", stringsAsFactors = TRUE)
    table$ordinal <- ordered(table$ordinal, letters[1:6])
    control <- partykit::ctree_control(majority = TRUE)
    tree <- partykit::ctree(y ~ a + b + nominal + ordinal, table, weights = w, control = control)
    cat(predict(tree, type = "node"), "\\n")
    cat(sprintf("%.12g", partykit::node_party(tree)$info$criterion["p.value", ]), "\\n")
}
"""


def is_same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case["reproduced"]])
def test_partition_matches_recorded_case(name):
    descriptor = json.loads((REFERENCE / "data" / f"{name}.json").read_text())
    columns, target = descriptor["columns"], descriptor["target"]
    kinds = {c["name"]: pc.Column(c["name"], c["type"], c.get("levels", ())) for c in columns}
    if kinds[target].levels:
        kinds[target] = pc.Column(target, "nominal", kinds[target].levels)
    dtypes = {name: str if column.levels else float for name, column in kinds.items()}
    table = pd.read_csv(
        REFERENCE / "data" / f"{name}.csv", dtype=dtypes, keep_default_na=False, na_values=""
    )
    data = pc.dataset(table.dropna(), target, kinds=kinds)
    assert is_same_partition(pc.apply(pc.fit(pc.ctree(), data), data), CASES[name]["leaf_ids"])


def create_table(class_count, has_missing, has_weights, seed=0, row_count=1500):
    rng = np.random.default_rng([seed, class_count, has_missing, has_weights])
    (a, b, noise), (nominal, ordinal) = (
        rng.normal(size=(3, row_count)),
        rng.integers(6, size=(2, row_count)),
    )
    signal = a + (b > 0.5) + np.sin(2 * nominal) + ordinal / 3 + 2 * noise
    labels = np.array(list("abcdef"))
    table = pd.DataFrame(
        {"a": a, "b": b.round(1), "nominal": labels[nominal], "ordinal": labels[ordinal]}
    )
    table = table.mask(rng.random(table.shape) < 0.1 * has_missing)
    table["y"] = (
        labels[signal.argsort().argsort() * class_count // row_count] if class_count else signal
    )
    table["w"] = rng.integers(1, 4, row_count) if has_weights else 1
    return table


def create_dataset(table):
    kinds = {"ordinal": pc.Column("ordinal", "ordinal", list("abcdef"))}
    return pc.dataset(table.drop(columns="w"), "y", table["w"], kinds=kinds)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_partitions_and_p_values_match_partykit(tmp_path):
    settings = [
        (k, missing, weights) for k in (0, 2, 4) for missing, weights in ((0, 1), (1, 0), (1, 1))
    ]
    tables = [create_table(*each) for each in settings]
    paths = [tmp_path / f"{index}.csv" for index in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        table.to_csv(path, index=False)
    process = subprocess.run(["Rscript", "-e", R_SCRIPT, *paths], capture_output=True, text=True)
    if process.returncode == 77:
        pytest.skip("partykit is not installed")
    assert process.returncode == 0, process.stderr
    lines = [np.array(line.split(), float) for line in process.stdout.splitlines()]
    for setting, table, leaf_ids, p_values in zip(
        settings, tables, lines[::2], lines[1::2], strict=True
    ):
        data = create_dataset(table)
        tree = pc.fit(pc.ctree(), data)
        candidates = pc.inspect_node(tree, data, (), pc.ctree()).candidates
        assert candidates.table["p_value"] == pytest.approx(p_values, rel=1e-8, abs=0), setting
        # partykit's majority counts rows, and purecart's counts weight.
        if not all(setting[1:]):
            assert is_same_partition(pc.apply(tree, data), leaf_ids), setting
