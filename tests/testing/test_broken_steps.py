"""Each law detects a deliberately broken step."""

import itertools
from functools import partial

import numpy as np
import pytest
from attrs import evolve
from hypothesis import strategies as st

import purecart as pc
from purecart.testing import check_criterion, check_pruner, check_strategy, laws

IRIS = pc.dataset(pc.datasets.iris(), "class")
WEIGHTED = pc.dataset({"x": [0, 1], "y": ["a", "b"]}, "y", [3, 3])


def assert_law_fails(check, step, law, data=None):
    options = {} if data is None else {"data": st.just(data)}
    with pytest.raises(AssertionError) as caught:
        check(step, **options)
    assert f"The law {law.__name__} fails" in caught.value.__notes__[-1]
    return caught.value.__notes__[-1]


def score_first_branch(table):
    return table[0].max() / max(table[0].sum(), 1e-9)


def score_balance(table):
    return -abs(table[0].sum() - table[1].sum())


def test_check_detects_asymmetric_score():
    asymmetric = pc.from_table_score(score_first_branch)
    note = assert_law_fails(check_criterion, asymmetric, laws.branch_order_changes_nothing)
    assert note.splitlines()[-1].count(",") <= 3


def test_check_detects_false_convexity():
    data = pc.dataset({"x": list("abcc"), "y": [0, 1, 0, 1]}, "y")
    check_criterion(pc.from_table_score(score_balance), data=st.just(data))
    falsely_convex = pc.from_table_score(score_balance, convex=True)
    assert_law_fails(check_criterion, falsely_convex, laws.declared_convexity_holds, data)
    check_search = partial(check_criterion, skip=[laws.declared_convexity_holds])
    assert_law_fails(check_search, falsely_convex, laws.best_split_equals_brute_force, data)


def test_check_detects_stateful_stop_rule():
    calls = itertools.count()
    stateful = evolve(pc.cart(), stop=lambda frontier: np.full(len(frontier), next(calls) % 3 == 0))
    assert_law_fails(check_strategy, stateful, laws.growth_mutates_nothing, IRIS)


def make_finish_strategy(step):
    return evolve(pc.cart(), finish=step)


def collapse_root(tree):
    return evolve(tree, root=pc.Leaf(tree.root.summary))


def swap_children(tree):
    return evolve(tree, root=tree.root.with_children(tree.root.children[::-1]))


def test_check_detects_data_mutation():
    def mutate_weights(tree, data):
        data.weights.setflags(write=True)
        data.weights[0] += 1
        return tree

    data = pc.dataset({"x": [0, 1], "y": ["a", "b"]}, "y")
    assert_law_fails(
        check_strategy, make_finish_strategy(mutate_weights), laws.growth_mutates_nothing, data
    )


def test_check_detects_swapped_children():
    broken = make_finish_strategy(lambda tree, data: swap_children(tree))
    assert_law_fails(check_strategy, broken, laws.children_partition_their_parent, IRIS)


def test_check_detects_row_order_dependence():
    broken = make_finish_strategy(lambda tree, data: collapse_root(tree) if data.y[0] else tree)
    assert_law_fails(check_strategy, broken, laws.row_order_changes_nothing, IRIS)


def test_check_detects_ignored_weights():
    broken = evolve(pc.cart(), stop=lambda frontier: frontier.rows < 3)
    note = assert_law_fails(check_strategy, broken, laws.weights_equal_repeated_rows)
    assert note.splitlines()[-1].count(",") == 1


def test_check_detects_scale_dependence():
    broken = make_finish_strategy(
        lambda tree, data: collapse_root(tree) if np.ptp(data.cells) < 1e-7 else tree
    )
    assert_law_fails(check_strategy, broken, laws.monotone_map_keeps_the_partition, WEIGHTED)


def test_check_detects_thread_dependence():
    def stop(frontier):
        return (frontier.rows > 999) & (frontier.setting.thread_pool.thread_count == 3)

    assert_law_fails(
        check_strategy, evolve(pc.cart(), stop=stop), laws.threads_change_nothing, WEIGHTED
    )


def mutate_root(tree):
    object.__setattr__(tree.root, "gain", 0.0)
    return tree


def keep_first_child(tree):
    return evolve(tree, root=tree.root.children[0])


BROKEN_PRUNERS = [
    (mutate_root, laws.pruning_mutates_nothing),
    (lambda tree: tree.root, laws.pruning_mutates_nothing),
    (lambda tree: evolve(tree, root=pc.Leaf()), laws.pruned_tree_is_sound),
    (keep_first_child, laws.pruned_tree_is_sound),
    (swap_children, laws.pruned_tree_is_a_pruning),
    (lambda tree: evolve(tree, criterion=""), laws.pruned_tree_is_a_pruning),
    (lambda tree, data: collapse_root(tree) if data.y[0] else tree, laws.pruning_ignores_row_order),
]


@pytest.mark.parametrize(("pruner", "law"), BROKEN_PRUNERS)
def test_check_detects_broken_pruner(pruner, law):
    assert_law_fails(check_pruner, pruner, law, IRIS)


def test_skip_omits_law():
    check_pruner(swap_children, data=st.just(IRIS), skip=[laws.pruned_tree_is_a_pruning])


def test_invalid_arguments_raise():
    with pytest.raises(pc.SettingError, match="row_order_changes_nothing"):
        check_strategy(pc.cart(), skip=["row order"])
    with pytest.raises(TypeError, match="just"):
        check_strategy(pc.cart(), data=IRIS)
    with pytest.raises(TypeError, match="from_impurity"):
        check_criterion(score_balance)
    with pytest.raises(TypeError, match="pruner"):
        check_pruner(pc.ErrorBased)


@pytest.mark.parametrize(
    ("impurity", "message"),
    [
        (lambda p: (p**2).sum() - 1, "sign is flipped"),
        (lambda p: p[0] * (1 - p[0]), "ignores a class"),
        (lambda p: 1 - (p[1:] ** 2).sum(), "ignores the class at index 0"),
        (lambda p: (p[:-1] * (1 - p[:-1])).sum(), "ignores the class at index [1-9]"),
    ],
)
def test_impurity_with_flipped_sign_or_ignored_class_is_caught(impurity, message):
    with pytest.raises(AssertionError, match=message):
        check_criterion(pc.from_impurity(impurity), examples=5)
