"""`grow_node`, the textbook recursion, equals `grow`, or names the step that it cannot run."""

from functools import partial

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
from purecart.growth.recursive import MAX_RECURSIVE_DEPTH
from purecart.testing import check_strategy, datasets, laws, strategies
from tests.composing.helpers import IRIS, make_dataset, parametrize_cases


def assert_recursion_equals_growth(strategy, data):
    tree = pc.grow(strategy, data)
    assert tree.depth > 1
    assert pc.grow_node(strategy, data) == tree.root
    return tree


@parametrize_cases
def test_grow_node_equals_grow(strategy, data):
    assert_recursion_equals_growth(strategy, data)


@pytest.mark.parametrize("recipe", [pc.id3, pc.c45, pc.cart])
@pytest.mark.parametrize("weighted", [False, True])
def test_grow_node_equals_grow_with_binned_storage(recipe, weighted):
    strategy, data = evolve(recipe(), storage=pc.Binned(8)), make_dataset(0, weighted=weighted)
    assert assert_recursion_equals_growth(strategy, data) != pc.grow(recipe(), data)


@pytest.mark.parametrize("priors", ["balanced", {"c0": 0.6, "c1": 0.3, "c2": 0.1}])
def test_grow_node_applies_priors_of_full_training_set(priors):
    assert_recursion_equals_growth(pc.cart(priors=priors), make_dataset(1, weighted=True))


def test_grow_node_keeps_empty_branches():
    tree = assert_recursion_equals_growth(pc.id3(), pc.dataset(pc.datasets.weather24(), "class"))
    assert any(node.summary.weight == 0 for node in tree.nodes)


def test_grow_node_lowers_thresholds_to_values_of_full_training_set():
    data = make_dataset(0)
    tree = assert_recursion_equals_growth(pc.c45(), data)
    assert any(
        node.question.cut not in pc.rows_at(tree, data, path)[node.question.column]
        for path, node in pc.paths(tree.root)
        if node.children and isinstance(node.question, pc.Threshold)
    )


@settings(max_examples=40, deadline=None, derandomize=True)
@given(strategy=strategies(), data=datasets(task="classification"))
def test_recursion_law_holds_for_drawn_strategies(strategy, data):
    laws.recursion_equals_growth(strategy, data)


def keep_tree(tree, data):
    return tree


def stop_after_first_node(frontier):
    return frontier.nodes > 0


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (pc.best_first(pc.cart(), 4), r"LeafBudgetStop\(leaves=4\) in strategy.stop"),
        (pc.monotonic(pc.cart(), {"petalwidth": 1}), r"Monotonic\(.* in strategy.propose"),
        (pc.random_columns(pc.cart(), 2), r"RandomColumns\(.* in strategy.propose"),
        (
            evolve(pc.cart(), propose=pc.Together(pc.random_cuts(pc.cart()).propose)),
            r"^RandomCuts\(.* in strategy.propose",
        ),
        (evolve(pc.cart(), finish=keep_tree), "keep_tree in strategy.finish"),
    ],
)
def test_grow_node_error_names_whole_tree_step(strategy, message):
    with pytest.raises(pc.SettingError, match=message):
        pc.grow_node(strategy, IRIS)


def test_check_strategy_detects_undeclared_whole_tree_step():
    other_laws = set(laws.STRATEGY_LAWS) - {laws.recursion_equals_growth}
    step = partial(stop_after_first_node)

    def check():
        strategy = evolve(pc.cart(), stop=(pc.is_pure, step))
        check_strategy(strategy, data=st.just(IRIS), skip=other_laws, examples=1)

    with pytest.raises(AssertionError, match="needs_whole_tree"):
        check()
    step.needs_whole_tree = True
    check()


def test_grow_node_raises_setting_error_beyond_depth_limit():
    # Alternating classes make every split remove one row.
    x = np.arange(MAX_RECURSIVE_DEPTH + 2)
    data = pc.dataset({"x": x}, x % 2 == 0)
    with pytest.raises(pc.SettingError, match=r"depth 201.*call grow"):
        pc.grow_node(pc.cart(), data)
    tree = assert_recursion_equals_growth(pc.cart(), data.take(x[1:]))
    assert tree.depth == MAX_RECURSIVE_DEPTH


@pytest.mark.parametrize("grow", [pc.grow, pc.grow_node])
def test_question_that_does_not_split_a_small_node_raises(grow):
    def raise_thresholds(choices):
        records = choices.questions.records.copy()
        records["cut"][choices.frontier.rows == 3] = 1e9
        return evolve(choices, questions=choices.questions._replace(records=records))

    data = pc.dataset({"x": range(23)}, [0.0] * 20 + [8.0, 9.0, 9.0])
    with pytest.raises(pc.SettingError, match="depth 1 sends all 3 rows"):
        grow(evolve(pc.cart(max_depth=2), refine=raise_thresholds), data)


def test_subset_thresholds_do_not_depend_on_earlier_growth_on_its_source():
    values = np.tile(np.arange(8.0), 40)
    data, keep_mask = pc.dataset({"x": values}, values < 4), ~np.isin(values, [3, 4])
    pc.grow(pc.c45(), data)
    assert pc.grow(pc.c45(), data.take(keep_mask)).root.question.cut == 2
