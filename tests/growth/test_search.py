"""The compiled search against brute force, on tables large enough to use its shortcuts."""

from fractions import Fraction
from itertools import accumulate

import attrs
import numpy as np
import pytest

import purecart as pc
from purecart.kernels.search.types import SearchConstraints
from tests.growth import oracle
from tests.growth.helpers import make_mixed_dataset

CRITERIA = [
    (pc.gini, 2),
    (pc.gini, 5),
    (pc.entropy, 2),
    (pc.entropy, 3),
    (pc.misclassification, 2),
    (pc.squared_error, "real"),
    (pc.poisson, "count"),
    (pc.absolute_error, "count"),
]
POLICIES = [
    (pc.Surrogates(), None, 0),
    (pc.Fractional(), "real", 0),
    (pc.LearnedSide(), "integer", 0),
    (pc.Majority(), "integer", 30),
]


@pytest.mark.parametrize(("policy", "weights", "min_leaf"), POLICIES, ids=repr)
@pytest.mark.parametrize(("criterion", "target"), CRITERIA, ids=repr)
def test_splits_match_brute_force(criterion, target, policy, weights, min_leaf):
    data = make_mixed_dataset(300, target, missing=0.15, weights=weights)
    # With a size limit, the best subset need not follow the order of the levels' means.
    search = pc.Search(nominal=None if min_leaf else pc.Subsets())
    strategy = pc.cart(criterion, max_depth=2, min_leaf=min_leaf, missing=policy)
    tree = pc.grow(attrs.evolve(strategy, propose=search), data)
    impurity = oracle.IMPURITIES[criterion.name]
    assert tree.depth == 2
    for node, row_weights in oracle.iter_node_weights(tree, data):
        features, y, w = (
            data.cells[row_weights > 0],
            data.y[row_weights > 0],
            row_weights[row_weights > 0],
        )
        assert node.summary.weight == pytest.approx(w.sum(), rel=1e-12)
        assert node.summary.impurity == pytest.approx(impurity(y, w), abs=1e-12)
        if not node.children:
            continue
        best = max(
            oracle.compute_gain(impurity, y, w, left, right, min_leaf)
            for j, column in enumerate(data.schema.columns)
            if not (min_leaf and column.kind == "nominal")
            for left, right in oracle.iter_binary_splits(
                features[:, j], column.kind == "nominal", policy.searched
            )
        )
        branch = oracle.assign_branches(node.question, data.schema, features)
        if policy.searched:
            branch[branch < 0] = np.argmax(node.fallback)
        actual_gain = oracle.compute_gain(impurity, y, w, branch == 0, branch == 1, min_leaf)
        assert actual_gain == pytest.approx(best, abs=1e-11)
        assert node.gain == pytest.approx(best * w.sum(), abs=1e-8)


@pytest.mark.parametrize("weights", [None, "real"])
@pytest.mark.parametrize(("criterion", "target"), CRITERIA, ids=repr)
def test_bounds_and_sweeps_match_exhaustive_scoring(criterion, target, weights):
    data = make_mixed_dataset(1500, target, missing=0.1, weights=weights, seed=1)
    reference = attrs.evolve(criterion, convex=False, sweep=None)
    search = pc.Search(nominal=None)
    trees = [
        pc.grow(attrs.evolve(pc.cart(c), propose=search), data) for c in (criterion, reference)
    ]
    assert trees[0].n_leaves > 100
    assert trees[0] == trees[1]


@pytest.mark.parametrize("positive_rate", [0.003, 0.05, 0.5, 0.99])
@pytest.mark.parametrize(
    "criterion", [pc.gini, pc.entropy, pc.from_impurity(lambda p: np.sqrt(p[0] * p[1]))], ids=repr
)
def test_chunk_bounds_hold_for_rare_classes_and_pure_runs(criterion, positive_rate):
    rng = np.random.default_rng(4)
    x = rng.random((6000, 4))
    y = np.where(x[:, 1] < 0.3, rng.random(6000), x[:, 0]) < positive_rate
    data, reference = pc.dataset(x, y), attrs.evolve(criterion, convex=False)
    assert pc.grow(pc.cart(criterion), data) == pc.grow(pc.cart(reference), data)


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize("large_weight", [1e9, 1e12, 1e13])
def test_threshold_is_exact_with_one_extreme_weight(task, large_weight):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x, w = np.arange(500), rng.uniform(0.5, 1.5, 500)
        y, w[rng.integers(500)] = x / 500 + rng.normal(size=500), large_weight
        y = y if task == "regression" else (y > 0.5).astype(int)
        weights = list(accumulate(map(Fraction, w)))
        sums = list(accumulate(Fraction(a) * Fraction(float(b)) for a, b in zip(w, y, strict=True)))
        gains = [
            s * s / left + (sums[-1] - s) ** 2 / (weights[-1] - left)
            for left, s in zip(weights[:-1], sums, strict=False)
        ]
        root = pc.grow(pc.cart(max_depth=1), pc.dataset({"x": x}, y, w, task)).root
        assert root.question.cut == gains.index(max(gains)) + 0.5


@pytest.mark.parametrize("criterion", [pc.gini, pc.entropy], ids=repr)
def test_class_sweep_matches_tables_with_extreme_weight(criterion):
    reference = attrs.evolve(criterion, sweep=None)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x, weights = rng.integers(0, 150, (300, 2)), rng.uniform(0.5, 1.5, 300)
        weights[0] = 1e9
        data = pc.dataset(x, rng.choice(5, 300, p=[0.9, *[0.025] * 4]), weights)
        assert pc.grow(pc.cart(criterion, 2), data) == pc.grow(pc.cart(reference, 2), data)


def test_chain_of_near_ties_ends_within_tolerance():
    x = np.arange(1e6)
    threshold = pc.grow(pc.cart(max_depth=1), pc.dataset({"x": x}, x)).root.question.cut
    assert (2 * (threshold + 0.5) / len(x) - 1) ** 2 <= 1e-10


def test_median_sweep_matches_tables_with_tied_targets():
    data = make_mixed_dataset(1500, "real", missing=0.1, seed=3)
    data = attrs.evolve(data, y=np.where(abs(data.y - 1) < 1.5, 1, np.round(data.y, 1)))
    reference = attrs.evolve(pc.absolute_error, sweep=None)
    assert pc.grow(pc.cart(pc.absolute_error), data) == pc.grow(pc.cart(reference), data)


@pytest.mark.parametrize("levels", [5, 62, 63, 64, 65, 90])
def test_routing_matches_leaf_counts_for_any_level_count(levels):
    codes = np.arange(40 * levels) % levels
    table = {"x": np.where(np.arange(len(codes)) % 97 == 0, np.nan, codes)}
    data = pc.dataset(table, (codes % 3 == 0) | (codes == levels - 1), kinds={"x": "nominal"})
    tree = pc.grow(pc.cart(max_depth=1), data)
    leaf_ids = pc.apply(tree, data)
    counts = [tuple(np.bincount(data.y[leaf_ids == leaf], minlength=2)) for leaf in (1, 2)]
    assert counts == [leaf.summary.counts for leaf in tree.root.children]


def test_median_sweep_matches_tables_with_distinct_targets():
    data = make_mixed_dataset(700, "real", weights="real", seed=2)
    reference = attrs.evolve(pc.absolute_error, sweep=None)
    assert pc.grow(pc.cart(pc.absolute_error), data) == pc.grow(pc.cart(reference), data)


def test_non_concave_impurity_scores_every_threshold():
    non_concave = pc.from_impurity(lambda p: p[0] * p[1] * (1 + 0.9 * np.sin(200 * p[0])))
    data = make_mixed_dataset(2000, 2)
    assert not non_concave.is_convex
    assumed_convex = pc.grow(pc.cart(attrs.evolve(non_concave, convex=True), max_depth=1), data)
    assert pc.grow(pc.cart(non_concave, max_depth=1), data).root.gain >= assumed_convex.root.gain
    assert pc.from_impurity(lambda p: np.sqrt(p[0] * p[1])).is_convex


def test_surrogate_agreement_matches_brute_force():
    data = make_mixed_dataset(400, 2, missing=0.2, weights="real")
    features = data.cells.copy()
    features[:, 1] = np.nan_to_num(-features[:, 0]) + np.random.default_rng(7).normal(size=400)
    data = attrs.evolve(data, cells=features)
    root = pc.grow(pc.cart(max_depth=1), data).root
    primary, w = oracle.assign_branches(root.question, data.schema, features), data.weights
    first = root.surrogates[0]
    assert (root.question.column, first.question.column, first.flipped) == (
        "smooth",
        "offset",
        True,
    )
    for surrogate in root.surrogates:
        other = oracle.assign_branches(surrogate.question, data.schema, features)
        agrees = (other >= 0) & (other ^ surrogate.flipped == primary)
        assert surrogate.agreement == pytest.approx(w[agrees].sum() / w[primary >= 0].sum())
    best = max(w[primary == (features[:, 1] <= threshold)].sum() for threshold in features[:, 1])
    assert first.agreement == pytest.approx(best / w[primary >= 0].sum())


def test_complete_columns_get_surrogates_only_on_request():
    data = pc.dataset(pc.datasets.iris(), "class")
    assert not pc.grow(pc.cart(), data).root.surrogates
    assert pc.grow(pc.cart(missing=pc.Surrogates(2, everywhere=True)), data).root.surrogates


def grow_with_column_subset(subset):
    def propose(criterion, frontier):
        columns = np.tile(subset, (len(frontier), 1))
        return pc.Search()(criterion, frontier, SearchConstraints(columns))

    strategy = attrs.evolve(pc.cart(max_depth=2), propose=propose)
    return pc.grow(strategy, pc.dataset(pc.datasets.iris(), "class"))


@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.uint8])
def test_column_subset_restricts_search(dtype):
    tree = grow_with_column_subset(np.array([0, 1], dtype))
    columns = {node.question.column for node in tree.nodes if node.children}
    assert columns
    assert columns <= {"sepallength", "sepalwidth"}


@pytest.mark.parametrize("subset", [[4], [-1], [0, 10**9], [1, 1], [2, 1], [0.0], np.empty(0, int)])
def test_invalid_column_subset_raises(subset):
    with pytest.raises(pc.SettingError, match=r"limits\.columns"):
        grow_with_column_subset(subset)
