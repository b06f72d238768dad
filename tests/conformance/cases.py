"""Trees recorded from J48, Id3, rpart and scikit-learn, with the data that they were grown on.

A pack is a directory with `cases/ID.json`, `data/NAME.csv` and `data/NAME.json`. A small one lies
beside this file, and the variable PURECART_REFERENCE may name a larger one.
"""

import csv
import json
import os
from functools import cache
from pathlib import Path

import numpy as np
from attrs import frozen

import purecart as pc

BUNDLED = Path(__file__).parent / "pack"


@frozen(repr=False)
class Case:
    """One recorded run; `case[key]` reads its JSON."""

    path: Path

    def __repr__(self):
        return self.path.stem

    def __getitem__(self, key):
        return _read_json(self.path)[key]

    @property
    def table(self):
        """The features of every row of the data, as a dict of columns."""
        columns = {name: self._read_values(name) for name in self["features"]}
        if self["float32"]:
            return {name: np.float32(values).astype(float) for name, values in columns.items()}
        return columns

    @property
    def data(self):
        """The training rows, with their weights."""
        rows, target = self["train_rows"], self["target"]
        table = {**self.table, target: self._read_values(target)}
        kinds = {name: self._get_column(name) for name in table}
        if self["classes"]:
            kinds[target] = pc.Column(target, "nominal", self["classes"])
        training = {name: values[rows] for name, values in table.items()}
        return pc.dataset(training, target, self["weights"], kinds=kinds)

    def _get_data_path(self, suffix):
        return self.path.parents[1] / "data" / (self["dataset"] + suffix)

    def _get_column(self, name):
        [column] = [
            c for c in _read_json(self._get_data_path(".json"))["columns"] if c["name"] == name
        ]
        # Weka has no ordinal columns.
        unordered = column["type"] == "ordinal" and self["tool"] in ("j48", "id3")
        return pc.Column(name, "nominal" if unordered else column["type"], column.get("levels", ()))

    def _read_values(self, name):
        values = _read_csv(self._get_data_path(".csv"))[name]
        if self._get_column(name).kind == "numeric":
            return np.array([float(value or "nan") for value in values])
        return np.array([value or None for value in values], object)


def load_cases(tool=None):
    """Return the cases of the pack that PURECART_REFERENCE names, or else the bundled ones."""
    case_directory = Path(os.environ.get("PURECART_REFERENCE") or BUNDLED) / "cases"
    cases = [Case(path) for path in sorted(case_directory.glob(f"{tool or '*'}-*.json"))]
    assert cases, f"There are no cases in {case_directory}."
    return cases


@cache
def _read_json(path):
    return json.loads(path.read_text("utf-8"))


@cache
def _read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return {name: values for name, *values in zip(*csv.reader(file), strict=True)}
