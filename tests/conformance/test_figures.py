"""What the programs report beside the tree: gains, surrogates, importance and pruning tables."""

import math

import numpy as np
import pytest

import purecart as pc
from tests.conformance.cases import load_cases
from tests.conformance.compare import (
    get_sklearn_scale,
    is_close,
    iter_split_pairs,
    make_thresholds_strict,
    match_branches,
)
from tests.conformance.runs import build_case_strategy, fit_case, select_comparable_cases

J48, RPART, SKLEARN = (
    select_comparable_cases(load_cases(tool)) for tool in ("j48", "rpart", "sklearn")
)

#: docs/conformance.md gives the reasons.
INEXACT_CP_TABLES = {
    "rpart-credit-g-gini-deep",
    "rpart-credit-g-information-deep",
    "rpart-credit-g-maxdepth3",
    "rpart-credit-g-weighted",
    "rpart-diabetes-gini",
    "rpart-diabetes-gini-deep",
    "rpart-diabetes-information",
    "rpart-diabetes-information-deep",
    "rpart-diabetes-prior",
    "rpart-stagec-gini-deep",
    "rpart-stagec-information-deep",
    "rpart-stagec-prior-loss-weighted",
}
OTHER_FOLD_TREES = {
    "rpart-car-information",
    "rpart-car-information-deep",
    "rpart-car-prior",
    "rpart-soybean-information",
    "rpart-soybean-information-deep",
}


def get_rpart_scale(tree):
    """rpart measures information in nats."""
    return math.log(2) if tree.criterion == "entropy" else 1


def is_dropped_by_rpart(surrogate, recorded):
    """Return whether a surrogate is nominal and near-perfect, which rpart omits."""
    expected = [each["test"]["feature"] for each in recorded["surrogates"]]
    return isinstance(surrogate.question, pc.Groups) and surrogate.question.column not in expected


@pytest.mark.parametrize("case", [c for c in J48 if "-U" in c["options"]["flags"]], ids=repr)
def test_gains_match_j48(case):
    for split, recorded in iter_split_pairs(case, fit_case(case)):
        assert is_close(split.gain / split.summary.weight, recorded["gain"])


@pytest.mark.parametrize("case", RPART, ids=repr)
def test_improvements_surrogates_and_importance_match_rpart(case):
    tree, recorded_totals = fit_case(case), case["extras"]["importance"] or {}
    scale, same_surrogates = get_rpart_scale(tree), True
    for split, recorded in iter_split_pairs(case, tree):
        unit = 1 if tree.classes else recorded["risk"]
        assert is_close(split.gain * scale, recorded["improve"] * unit)
        kept = [each for each in split.surrogates if not is_dropped_by_rpart(each, recorded)]
        same_surrogates &= len(kept) == len(split.surrogates)
        expected = recorded["surrogates"]
        # One that rpart drops may take the place of its last.
        assert len(kept) == len(expected) or len(kept) < len(split.surrogates) == 5
        for actual, other in zip(kept, expected, strict=False):
            assert actual.question.column == other["test"]["feature"]
            assert is_close([actual.agreement, actual.adjusted], [other["agree"], other["adj"]])
            if isinstance(actual.question, pc.Threshold):
                assert match_branches(tree.schema, actual.question, other["test"])
    totals = pc.importances(tree, normalise=False)
    is_match = all(is_close(totals[name] * scale, recorded_totals.get(name, 0)) for name in totals)
    assert is_match == same_surrogates


@pytest.mark.parametrize("case", RPART, ids=repr)
def test_cp_table_matches_rpart(case):
    path, table = pc.cost_complexity_path(fit_case(case)), case["extras"]["cp_table"][::-1]
    cps, errors = (np.divide(column, path.risks[-1]) for column in (path.alphas, path.risks))
    for row in table:
        cost = row["rel_error"] + row["cp"] * (row["nsplit"] + 1)
        assert (errors + row["cp"] * np.array(path.leaves)).min() <= cost + 1e-9
    # The largest tree's cp is the one that was asked for.
    is_match = (
        list(path.leaves) == [row["nsplit"] + 1 for row in table]
        and is_close(errors, [row["rel_error"] for row in table])
        and is_close(cps[1:], [row["cp"] for row in table[1:]])
    )
    assert is_match == (repr(case) not in INEXACT_CP_TABLES)


@pytest.mark.parametrize(
    "case",
    [c for c in RPART if c["extras"]["xerror_exact"] and repr(c) not in INEXACT_CP_TABLES],
    ids=repr,
)
def test_cross_validation_matches_rpart(case):
    tree, extras, strategy = fit_case(case), case["extras"], build_case_strategy(case)

    def grow(rows):
        return make_thresholds_strict(pc.grow(strategy, rows), ["numeric", "ordinal"])

    choice = pc.choose_size(tree, case.data, grow, folds=extras["folds"], frequency_weights=True)
    actual = np.transpose([choice.errors, choice.standard_errors])
    expected = [[row["xerror"], row["xstd"]] for row in extras["cp_table"][::-1]]
    # Only with cp=0 does the largest tree's range of alpha reach down to 0, as it does on a path.
    start = int(case["options"]["control"]["cp"] > 0)
    is_match = is_close(actual[start:] / pc.cost_complexity_path(tree).risks[-1], expected[start:])
    assert is_match == (repr(case) not in OTHER_FOLD_TREES)


@pytest.mark.parametrize("case", SKLEARN, ids=repr)
def test_importance_matches_sklearn(case):
    shares, recorded = pc.importances(fit_case(case)), case["extras"]["importance"]
    assert is_close(list(shares.values()), [recorded.get(name, 0) for name in shares])


@pytest.mark.parametrize("case", [c for c in SKLEARN if c["extras"]["pruning_path"]], ids=repr)
def test_pruning_path_matches_sklearn(case):
    tree, recorded = pc.grow(build_case_strategy(case), case.data), case["extras"]["pruning_path"]
    path = pc.cost_complexity_path(tree, risk="impurity")
    expected = np.array([recorded["ccp_alphas"], recorded["impurities"]])
    # scikit-learn cuts tied links one at a time.
    last_of_tie = np.diff(expected[0], append=np.inf) > 1e-10 * expected[0] + 1e-15
    assert is_close(
        np.multiply([path.alphas, path.risks], get_sklearn_scale(tree)), expected[:, last_of_tie]
    )
