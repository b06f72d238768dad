"""Format results as text, and as the table and chart of docs/performance.md."""

import os
import platform
import re
from importlib.metadata import version
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from statistics import geometric_mean

from attrs import frozen
from llvmlite.binding import get_host_cpu_name
from matplotlib.figure import Figure

from tests.benchmarks.core import REAL_GROUP, REAL_MEAN_TARGET
from tests.benchmarks.rows import Row

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
START_MARKER, END_MARKER = "<!-- results -->", "<!-- end of results -->"
TABLE_HEADER = (
    "| work | purecart | baseline / purecart | notes |",
    "| --- | ---: | --- | --- |",
)
_HEADING_STYLE = {"va": "center", "size": 8, "weight": "bold", "backgroundcolor": "white"}
BASELINE_LABELS = {
    "sklearn": "scikit-learn",
    "xgboost": "XGBoost exact",
    "xgboost_hist": "XGBoost hist",
    "lightgbm": "LightGBM",
    "ydf": "YDF",
    "j48": "J48",
    "rpart": "rpart",
    "cart": "plain cart()",
    "id3": "id3()",
    "grow": "growing the tree",
    "stump": "growing a stump",
}


@frozen
class Result:
    """purecart's measurement of a row, and the baselines' by name."""

    row: Row
    value: float
    baseline_values: dict
    note: str

    @property
    def ratios(self):
        # A peak memory of 0 MB is possible at a small --scale.
        values = self.baseline_values if self.value else {}
        return {name: value / self.value for name, value in values.items()}

    @property
    def misses_target(self):
        return self._exceeds_limit() or any(map(self._is_below_target, self.ratios))

    def format_line(self):
        value = format_value(self.value, self.row.unit)
        if self.row.limit:
            limit = format_value(self.row.limit, self.row.unit)
            value = _emphasise(f"{value} (limit {limit})", self._exceeds_limit())
        ratios = "; ".join(map(self._format_baseline, self.ratios))
        return _join_columns(self.row.name, value, ratios, self.note)

    def _exceeds_limit(self):
        return self.row.limit is not None and self.value > self.row.limit

    def _is_below_target(self, name):
        return self.ratios[name] < self.row.targets.get(name, 0)

    def _format_baseline(self, name):
        text = f"{BASELINE_LABELS[name]} {format_ratio(self.ratios[name])}"
        if name in self.row.targets:
            text += f" (target {self.row.targets[name]:g}x)"
        return _emphasise(text, self._is_below_target(name))


@frozen
class Comparison:
    """A row's measurements on this checkout and on another."""

    row: Row
    value: float
    other_value: float

    @property
    def misses_target(self):
        return self.value > self.row.max_slowdown * self.other_value

    def format_line(self):
        ratio = f"{self.value / self.other_value:.2f}" if self.other_value else "undefined"
        return _join_columns(
            self.row.name,
            f"this {format_value(self.value, self.row.unit)}",
            f"other {format_value(self.other_value, self.row.unit)}",
            _emphasise(f"this / other {ratio} (limit {self.row.max_slowdown})", self.misses_target),
        )


@frozen
class NotMeasured:
    """A row that lacks its data set, or that raised an error."""

    row: Row
    reason: str
    is_error: bool

    def format_line(self):
        return _join_columns(self.row.name, "", "", self.reason)


def _join_columns(*columns):
    return f"| {' | '.join(columns)} |"


def _emphasise(text, is_bold):
    return f"**{text}**" if is_bold else text


def format_value(value, unit):
    if unit != "s":
        return f"{value:,.0f} {unit}"
    # The bounds are the lowest values that round to 1 with three significant digits.
    factor, unit = (
        (1, "s") if value >= 0.9995 else (1e3, "ms") if value >= 0.9995e-3 else (1e6, "µs")
    )
    return f"{value * factor:.3g} {unit}"


def format_ratio(ratio):
    return f"{ratio:.{2 if ratio < 5 else 1}f}x"


def describe_machine():
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    packages = ["numpy", "numba", "pandas", "polars", "scikit-learn", "xgboost-cpu", "lightgbm"]
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    processor = f"{model[1] if model else platform.processor()} ({get_host_cpu_name()})"
    python = f"Python {platform.python_version()}"
    return f"{processor}, {os.process_cpu_count()} cores; {python}, {versions}."


def summarise_results(results):
    measured = [result for result in results if not isinstance(result, NotMeasured)]
    miss_count = sum(result.misses_target for result in measured)
    summary = (
        f"Rows measured: {len(measured)} of {len(results)}. Rows that miss a target: {miss_count}."
    )
    real_ratios = [
        result.ratios["sklearn"]
        for result in measured
        if isinstance(result, Result) and result.row.group == REAL_GROUP and result.ratios
    ]
    if real_ratios:
        mean = format_ratio(geometric_mean(real_ratios))
        summary += (
            f"\nGeometric mean on the real sets: scikit-learn {mean} (target {REAL_MEAN_TARGET}x)."
        )
    return summary


def write_page(results, docs_directory=DOCS_DIRECTORY):
    """Replace the text between the page's markers, and redraw its chart."""
    page = docs_directory / "performance.md"
    before, _, after = re.split(f"{START_MARKER}|{END_MARKER}", page.read_text("utf-8"))
    lines = [describe_machine(), "", summarise_results(results), ""]
    lines += ["![The best baseline's time over purecart's, for each row](images/performance.png)"]
    lines += ["", *TABLE_HEADER]
    for group, group_results in groupby(results, lambda result: result.row.group):
        lines.append(_join_columns(f"***{group}***", "", "", ""))
        lines += (result.format_line() for result in group_results)
    page.write_text("\n".join([before + START_MARKER, *lines, "", END_MARKER + after]), "utf-8")
    timed = [r for r in results if isinstance(r, Result) and r.ratios and r.row.unit == "s"]
    draw_chart(timed).savefig(
        docs_directory / "images" / "performance.png", dpi=110, metadata={"Software": None}
    )


def draw_chart(results):
    """Return a bar chart of each result's ratio to its fastest baseline."""
    labels = []
    figure = Figure(figsize=(8.5, 0.25 * len(results) + 1.5), layout="constrained")
    axes = figure.subplots()
    for group, group_results in groupby(results, lambda result: result.row.group):
        axes.text(0.01, len(labels), group, transform=axes.get_yaxis_transform(), **_HEADING_STYLE)
        labels.append("")
        for result in group_results:
            name, ratio = min(result.ratios.items(), key=itemgetter(1))
            axes.barh(len(labels), ratio - 1, left=1, color="#0072B2" if ratio >= 1 else "#D55E00")
            text = f" {format_ratio(ratio)} {BASELINE_LABELS[name]}"
            axes.text(max(ratio, 1), len(labels), text, va="center", size=8)
            labels.append(result.row.name)
    ratios = [min(result.ratios.values()) for result in results]
    axes.set_yticks(range(len(labels)), labels, size=8)
    axes.tick_params(axis="y", length=0)
    axes.set(xscale="log", xlim=(0.8 * min(1, *ratios), 5 * max(1, *ratios)))
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_formatter("")
    axes.set_xlabel("Fastest baseline's time / purecart's; below 1x, purecart is slower")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right", "left"]].set_visible(False)
    return figure
