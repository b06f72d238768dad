"""Steps written in plain Python behave as the built-in ones do."""

import pickle

import numpy as np
import pytest
from attrs import evolve
from scipy.stats import chi2_contingency

import purecart as pc
from tests.composing.helpers import (
    IRIS,
    WEATHER,
    list_questions,
    make_dataset,
    parametrize_cases,
    shuffle_rows,
)
from tests.growth.helpers import make_mixed_dataset


def make_custom_steps():
    return {
        "stop": (pc.is_pure, pc.StopIf(lambda node: node.depth >= 3)),
        "propose": pc.Together(pc.Search(), pc.Propose(lambda node: pc.IsMissing("a"))),
        "select": pc.Select(lambda node, candidates: candidates.ranked[len(node) % 2 - 1]),
    }


@parametrize_cases
def test_propose_scores_match_search(strategy, data):
    without_select = evolve(strategy, select=())
    candidates = pc.candidates(without_select, data)
    proposer = pc.Propose(lambda node: [row.question for row in candidates])
    for actual, expected in zip(
        pc.candidates(evolve(without_select, propose=proposer), data), candidates, strict=True
    ):
        assert actual.question == expected.question
        assert (actual.gain, actual.known, actual.split_information) == pytest.approx(
            (expected.gain, expected.known, expected.split_information)
        )


@pytest.mark.parametrize("missing", [pc.Surrogates(), pc.LearnedSide(), pc.Fractional()])
@pytest.mark.parametrize("classes", [0, 3])
def test_propose_all_thresholds_matches_search_tree(missing, classes):
    def propose_all_thresholds(node):
        values = np.unique(node["few"][~np.isnan(node["few"])])
        yield from (pc.Threshold("few", cut) for cut in (values[1:] + values[:-1]) / 2)
        if missing.searched:
            yield pc.IsMissing("few")

    source = make_dataset(1, classes=classes)
    data = pc.dataset({"few": source["few"]}, source["y"])
    strategy = pc.cart(min_leaf=4, missing=missing)
    actual, expected = (
        pc.grow(evolve(strategy, propose=pc.Propose(propose_all_thresholds)), data),
        pc.grow(strategy, data),
    )
    assert list_questions(actual) == list_questions(expected) != []
    assert pc.predict(actual, data).tolist() == pc.predict(expected, data).tolist()


def test_propose_drops_one_sided_and_small_splits():
    proposer = pc.Propose(lambda node: [pc.Threshold("sepallength", c) for c in (0, 4.4, 6, 99)])
    table = pc.candidates(evolve(pc.cart(min_leaf=5), propose=proposer), IRIS)
    assert [row.question.cut for row in table] == [6]
    assert pc.grow(evolve(pc.cart(), propose=pc.Propose(lambda node: [])), IRIS).n_leaves == 1


@parametrize_cases
def test_equivalent_adapters_grow_same_tree(strategy, data):
    with_adapters = evolve(
        strategy,
        stop=(*strategy.stop, pc.StopIf(lambda node: node.depth >= 3)),
        propose=pc.Together(pc.Propose(lambda node: ()), strategy.propose, strategy.propose),
        select=(*strategy.select, pc.Select(lambda node, candidates: candidates.best)),
    )
    limited = evolve(strategy, stop=(*strategy.stop, pc.MaxDepth(3)))
    assert pc.grow(with_adapters, data) == pc.grow(limited, data)


def test_proposers_accept_table_without_columns():
    propose = pc.Together(pc.Search(), pc.LinearCuts(), pc.Propose(lambda node: []))
    data = pc.dataset({"y": list("abab")}, "y")
    assert pc.fit(evolve(pc.cart(), propose=propose), data).n_leaves == 1


def test_select_returning_none_makes_leaf():
    only_root = pc.Select(lambda node, candidates: None if node.depth else candidates["windy"])
    [question] = list_questions(pc.grow(evolve(pc.id3(), select=only_root), WEATHER))
    assert question.column == "windy"


@pytest.mark.parametrize(
    "make_strategy",
    [
        lambda: evolve(pc.cart(), **make_custom_steps()),
        lambda: evolve(pc.c45(), refine=(pc.Significant(), pc.shortens_description)),
        lambda: evolve(pc.cart(), propose=pc.Together(pc.Search(), pc.LinearCuts(["a", "b"]))),
        lambda: pc.cls(lambda node, columns: columns[-1]),
    ],
)
def test_custom_strategy_pickles_prunes_and_cross_validates(make_strategy):
    strategy, data = make_strategy(), make_dataset(0, 150)
    copy = pickle.loads(pickle.dumps(strategy))
    assert len({strategy, make_strategy(), copy}) == 1
    assert pc.fit(copy, shuffle_rows(data)) == pc.fit(strategy, data)
    choice = pc.cross_validate(strategy, data, folds=3)
    assert choice.leaves[0] > choice.leaves[-1] == 1


def test_adapter_equality_depends_on_closure_values():
    def make_depth_rule(limit):
        return pc.StopIf(lambda node: node.depth > limit)

    assert make_depth_rule(1) == make_depth_rule(1) != make_depth_rule(2)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ({"stop": pc.StopIf(lambda node: None)}, "must return True or False, but it returned None"),
        ({"stop": pc.StopIf(lambda node: node.y > 0)}, "must return True or False"),
        ({"propose": pc.Propose(lambda node: None)}, "a list of questions"),
        ({"propose": pc.Propose(lambda node: ["petalwidth"])}, "is not a Threshold"),
        ({"propose": pc.Propose(lambda node: [pc.Threshold("z", 1)])}, "'z'"),
        ({"propose": pc.Propose(lambda node: [pc.Threshold("petalwidth", np.nan)])}, "NaN"),
        ({"select": pc.Select(lambda node, candidates: 0)}, "one of its candidates"),
        ({"select": pc.cls(lambda node, columns: "z").select}, "choose must return one of"),
        ({"select": pc.StopIf(bool)}, "pass it as stop="),
        ({"stop": pc.Select(max)}, "pass it as select="),
        ({"stop": pc.Significant()}, "pass it as refine="),
    ],
)
def test_invalid_step_result_raises_setting_error(steps, message):
    with pytest.raises(pc.SettingError, match=message):
        pc.grow(evolve(pc.cart(), **steps), IRIS)


@pytest.mark.parametrize(
    "strategy", [pc.id3(), pc.cart(pc.twoing), pc.cart(priors=[0.6, 0.2, 0.2])]
)
def test_significant_matches_scipy_chi_square(strategy):
    def prune_if_insignificant(node):
        table = np.array([child.summary.counts for child in node.children] or [[0]])
        table = table[table.any(1)][:, table.any(0)]
        fails = not node.children or chi2_contingency(table, correction=False).pvalue >= 0.01
        return pc.Leaf(node.summary) if fails else node

    data = make_dataset(2, 200, missing_fraction=0)
    full, stopped = (pc.grow(evolve(strategy, refine=r), data) for r in ((), pc.Significant(0.01)))
    assert stopped.root == pc.rewrite(prune_if_insignificant, full.root)
    assert 1 < stopped.n_leaves < full.n_leaves


@pytest.mark.parametrize("strategy", [pc.id3(), pc.cart(), pc.cart(priors=[0.6, 0.2, 0.2])])
def test_shortens_description_agrees_with_mdl_pruning(strategy):
    data = make_dataset(3, 300, missing_fraction=0)
    full = pc.grow(strategy, data)
    stopped = pc.grow(evolve(strategy, refine=pc.shortens_description), data)
    assert 1 < stopped.n_leaves <= pc.prune_mdl(full).n_leaves
    assert pc.prune_mdl(stopped) == stopped


def test_significant_rejects_regression():
    with pytest.raises(pc.SettingError, match="needs classes"):
        pc.grow(evolve(pc.cart(), refine=pc.Significant()), make_dataset(0, classes=0))


def test_cls_by_gain_equals_id3():
    by_gain = pc.cls(lambda node, columns: max(columns, key=lambda c: pc.measures.gain(node, c)))
    assert pc.grow(by_gain, WEATHER) == pc.grow(pc.id3(), WEATHER)


def test_cls_uses_each_column_once_without_empty_branches():
    tree = pc.grow(pc.cls(lambda node, columns: columns[-1]), WEATHER)
    assert all(node.summary.weight for node in tree.nodes)
    assert 2 < tree.depth <= 4
    assert (pc.predict(tree, WEATHER) == WEATHER["play"]).all()


@pytest.mark.parametrize("seed", range(4))
def test_windowing_fits_all_rows_in_any_order(seed):
    data = make_dataset(seed, 200, missing_fraction=0)
    tree = pc.grow_windowed(pc.cart(), data, 10, seed=seed)
    assert (pc.predict(tree, data) == data["y"]).all()
    assert tree.root.summary.weight == len(data)
    assert tree == pc.grow_windowed(pc.cart(), shuffle_rows(data), 10, seed=seed)
    assert tree != pc.grow_windowed(pc.cart(), data, 10, seed=seed + 1)
    assert pc.grow_windowed(pc.cart(), data, 200) == pc.grow(pc.cart(), data)


def test_windowing_terminates_on_contradictory_rows():
    data = pc.dataset({"x": list("uuuvv")}, list("aabbb"))
    assert pc.predict(pc.grow_windowed(pc.id3(), data, 1), data).tolist() == list("aaabb")


def test_steps_may_return_non_contiguous_arrays():
    def propose_first_two_columns(criterion, frontier):
        candidates = pc.Search()(criterion, frontier)
        tables = {name: getattr(candidates, name)[:, :2] for name in ("records", "columns", "gain")}
        width = candidates.merit.shape[1]
        return evolve(
            candidates,
            **tables,
            merit=np.asfortranarray(candidates.merit)[:, :2],
            questions=lambda indices: candidates.questions(indices // 2 * width + indices % 2),
        )

    class Strided(pc.Fractional):
        def __call__(self, choices):
            routes = super().__call__(choices)
            return routes._replace(fallback_fractions=routes.fallback_fractions.repeat(2)[::2])

    rng = np.random.default_rng(0)
    x = np.where(rng.random((400, 4)) < 0.2, np.nan, rng.random((400, 4)))
    data = pc.dataset(x, np.nansum(x, 1) > 1.6)
    default = pc.cart(max_depth=4, min_leaf=3, missing=pc.Fractional())
    custom = evolve(default, propose=propose_first_two_columns, select=(), missing=Strided())
    restricted = evolve(default, select=lambda candidates: candidates.only(candidates.columns < 2))
    assert pc.grow(custom, data) == pc.grow(restricted, data)


def test_missing_policy_requires_fraction_per_branch():
    class Short(pc.Majority):
        def __call__(self, choices):
            return super().__call__(choices)._replace(fallback_fractions=np.ones(1))

    with pytest.raises(pc.SettingError, match="share to each of the 2 branches"):
        pc.grow(pc.cart(missing=Short()), IRIS)


@pytest.mark.parametrize("weights", [None, "real"])
def test_single_fraction_near_one_keeps_full_row_weight(weights):
    class Rounded(pc.Majority):
        def __call__(self, choices):
            routes = super().__call__(choices)
            return routes._replace(fallback_fractions=routes.fallback_fractions * (1 - 1e-12))

    data = make_mixed_dataset(400, 2, missing=0.2, weights=weights)
    custom, default = (
        pc.grow(pc.cart(missing=policy), data) for policy in (Rounded(), pc.Majority())
    )
    assert [node.summary for node in custom.nodes] == [node.summary for node in default.nodes]


@pytest.mark.parametrize("selector", [np.s_[:, :1], np.s_[0], np.s_[[0, 0]]])
def test_wrong_gain_or_merit_shape_raises_setting_error(selector):
    rated, evolved = r"must have the shape \(1, 4\)", r"(gain|merit) must have the shape \(1, 4\)"
    for step, message in (
        (lambda candidates: candidates.rated(candidates.merit[selector]), rated),
        (lambda candidates: candidates.rated(candidates.merit, candidates.gain[selector]), rated),
        (lambda candidates: evolve(candidates, gain=candidates.gain[selector]), evolved),
        (
            lambda candidates: evolve(
                candidates, gain=candidates.gain[selector], merit=candidates.merit[selector]
            ),
            evolved,
        ),
    ):
        with pytest.raises(pc.SettingError, match=message):
            pc.grow(evolve(pc.c45(), select=(step, pc.at_least_average_gain)), IRIS)


def test_charge_for_cuts_converts_integer_gains_to_float():
    def compute_root_gain(dtype):
        def set_integer_gains(candidates):
            return evolve(candidates, gain=np.full(candidates.gain.shape, 2, dtype))

        strategy = evolve(pc.c45(max_depth=1), select=(set_integer_gains, pc.charge_for_cuts))
        return pc.grow(strategy, IRIS).root.gain

    assert len(IRIS) < compute_root_gain(int) == compute_root_gain(float) < 2 * len(IRIS)
