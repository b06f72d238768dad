"""scikit-learn's installed tests, run on the drop-ins, fail only for documented differences."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "scikit-learn.md").read_text()
UPSTREAM_MODULES = [
    "sklearn.tree.tests",
    "sklearn.ensemble.tests.test_bagging",
    "sklearn.ensemble.tests.test_weight_boosting",
    "sklearn.inspection.tests.test_partial_dependence",
    "sklearn.inspection._plot.tests.test_boundary_decision_display",
]

#: For each row of the manual's table, patterns of "test name: error" that it accounts for.
EXPECTED_FAILURES = {
    "precision": [r"test_almost_constant_feature\[.*AssertionError", "test_big_input: .*NOT RAISE"],
    "tied splits": [
        r"test_export_text(_feature_class_names_array_support\[.*)?: AssertionError",
        r"test_recursion_decision_tree_vs_forest_and_gbdt\[.*only fail on 32 bit",
    ],
    "node means": [r"test_1d_opposite_monotonicity_cst_data\[.*e-1\d\]\]\) == 0.0"],
    "`categorical_features`": [
        r"test_decision_tree_best_splitter_rejects_categorical_limits\[.*NOT RAISE",
        "test_error: .*NOT RAISE",
    ],
    '`splitter="random"` on an unordered column': [
        "test_random_categorical_split_unbiased_public_api: AssertionError",
        r"test_random_splitter_high_cardinality_categorical\[.*int8\(1\) == 2",
    ],
    "infinite values; NaN in a sparse matrix": [
        "test_bagging_(regressor|classifier)_with_missing_inputs: .*NOT RAISE",
        r"test_missing_value_errors\[.*NOT RAISE",
    ],
    "`categorical_features` with a sparse matrix or `absolute_error`; 64-bit sparse indices; "
    "`max_leaf_nodes` of 2^63": [
        r"test_no_sparse_with_categorical\[.*NOT RAISE",
        "test_fit_categorical_with_absolute_error: .*NOT RAISE",
        "test_predict_sparse_int64_indices_raises.*NOT RAISE",
        "test_huge_allocations: .*NOT RAISE",
    ],
    "`min_weight_fraction_leaf`": [
        r"test_min_weight_fraction_leaf_on_sparse_input\[.*leaf=0.30000000000000004"
    ],
    "several targets in classification": [".*multi-output classification is not supported"],
    "`absolute_error` with several targets or `monotonic_cst`": [
        ".*SettingError: The criterion absolute_error takes one target",
        ".*SettingError: monotonic_cst is not supported with criterion='absolute_error'",
    ],
    "error messages": [
        r"test_(multiclass_raises|bad_monotonic_cst_raises)\[.*Regex pattern did not match",
        r"test_min_sample_split_1_error\[.*Regex pattern did not match",
        r"test_fit_categorical_with_monotonic_constraint\[.*Regex pattern did not match",
        "test_sample_weight_invalid: .*Every sample_weight is zero",
    ],
    '`criterion="friedman_mse"`': ["test_friedman_mse_deprecation: .*NOT WARN"],
    "private attributes": [
        ".*has no attribute '(_preprocess_X|_categorical_encoder)'",
        "test_build_pruned_tree_(py|infinite_loop): TypeError",
    ],
}


def run_upstream_tests(directory):
    """Return the record of each upstream test. The plugin patches scikit-learn in a subprocess."""
    output_path = directory / "outcomes.json"
    options = ["-q", "--tb=no", "-c", os.devnull, "-p", "no:cacheprovider"]
    plugin_options = ["-p", "tests.sklearn.upstream_plugin", f"--outcomes={output_path}"]
    process = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *plugin_options, "--pyargs", *UPSTREAM_MODULES],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert process.returncode == pytest.ExitCode.TESTS_FAILED, process.stdout + process.stderr
    return json.loads(output_path.read_text())


def test_upstream_failures_are_exactly_the_documented_differences(tmp_path):
    records = run_upstream_tests(tmp_path)
    failures = [
        f"{name.partition('::')[2]}: {' '.join(record['error'].split())}"
        for name, record in records.items()
        if record["outcome"] == "failed"
    ]
    patterns = [re.compile(pattern) for row in EXPECTED_FAILURES.values() for pattern in row]
    assert [text for text in failures if not any(each.match(text) for each in patterns)] == []
    assert [each.pattern for each in patterns if not any(map(each.match, failures))] == []
    outcomes = [record["outcome"] for record in records.values() if record["uses_drop_in"]]
    documented = re.search(r"Of the (\d+) that fit one, (\d+) pass", MANUAL)
    assert outcomes.count("passed") >= int(documented[2]), f"of {len(outcomes)} tests"


def test_each_expected_failure_is_a_row_of_the_manual():
    assert [row for row in EXPECTED_FAILURES if f"\n| {row} |" not in MANUAL] == []
