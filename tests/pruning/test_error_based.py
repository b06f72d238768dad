import numpy as np
import pytest
from attrs import evolve

import purecart as pc
from purecart.kernels.pruning.repartition import SampleStack
from tests.growth.helpers import make_mixed_dataset
from tests.pruning.oracles import (
    RecursiveRaising,
    assert_caches_match,
    assert_nodes_close,
    is_pruning_of,
)


def make_noisy_table(seed, rows=150):
    """Return columns, labels and weights; some seeds give missing cells or fractional weights."""
    random = np.random.default_rng(seed)
    features = random.integers(0, 4, (rows, 5)).astype(float)
    labels = (features[:, 0] + features[:, 1] + random.normal(0, 0.8, rows)).clip(0, 5) // 2
    features[random.random(features.shape) < [0, 0.02, 0.2][seed % 3]] = np.nan
    return features, labels.astype(int), random.uniform(0.3, 2, rows) if seed % 2 else np.ones(rows)


def to_dataset(features, labels, weights):
    return pc.dataset(features, labels, weights, kinds={"x1": "nominal", "x4": "nominal"})


def make_random_tree(data, seed):
    """Return a tree of random questions, in which there is much to raise."""
    random = np.random.default_rng(seed)

    def make_node(depth):
        if depth == 0 or random.random() < 0.1:
            return pc.Leaf()
        column = data.schema.columns[random.integers(5)]
        question = (
            pc.Groups(column.name, [[level] for level in column.levels])
            if column.levels
            else pc.Threshold(column.name, random.integers(3))
        )
        count = question.branches
        fractions = np.eye(count)[0] if random.random() < 0.2 else np.full(count, 1 / count)
        surrogate = pc.Surrogate(pc.Threshold("x3", 1), flipped=True)
        surrogates = [surrogate] if count == 2 and random.random() < 0.2 else []
        children = [make_node(depth - 1) for _ in range(count)]
        return pc.Split(question, children, fallback=fractions, surrogates=surrogates)

    return pc.Tree(RecursiveRaising(data).recount(make_node(4), data.weights), data.schema, "gini")


@pytest.mark.parametrize("seed", range(36))
def test_error_based_matches_recursive_definition(seed):
    data, confidence = to_dataset(*make_noisy_table(seed)), 0.1 if seed % 5 == 0 else 0.25
    tree, oracle = make_random_tree(data, seed), RecursiveRaising(data, confidence)
    for raising in False, True:
        pruned = pc.prune_error_based(tree, data, confidence, raising)
        assert_nodes_close(
            pruned.root, oracle.prune(pc.prune_collapse(tree).root, data.weights, raising)
        )
        assert_caches_match(pruned)


def test_raising_is_default_and_recomputes_impurities():
    data = to_dataset(*make_noisy_table(0))
    grown = [make_random_tree(data, seed) for seed in range(8)]
    raised = [t for t in grown if not is_pruning_of(pc.prune_error_based(t, data).root, t.root)]
    assert raised
    for tree in raised:
        assert is_pruning_of(pc.prune_error_based(tree).root, tree.root)
        old = {id(node.summary) for node in tree.nodes}
        for criterion, expected_criterion in (None, pc.gini), (pc.entropy, pc.entropy):
            nodes = pc.prune_error_based(tree, data, criterion=criterion).nodes
            new = [node.summary for node in nodes if id(node.summary) not in old]
            assert [s.impurity for s in new] == pytest.approx(
                [expected_criterion.impurity(s.counts) for s in new]
            )


@pytest.mark.parametrize("seed", range(6))
def test_raising_row_order_invariance(seed):
    table = make_noisy_table(seed)
    tree, order = (
        make_random_tree(to_dataset(*table), seed),
        np.random.default_rng(0).permutation(150),
    )
    shuffled = to_dataset(*(array[order] for array in table))
    assert pc.prune_error_based(tree, shuffled) == pc.prune_error_based(tree, to_dataset(*table))


def test_loss_matrix_keeps_costly_class_leaf():
    data = pc.dataset({"x": [0, 1, 1]}, list("aab"), [40, 4, 3])
    tree = pc.grow(pc.cart(), data)
    assert pc.prune_error_based(tree, data).n_leaves == 1
    assert pc.prune_error_based(evolve(tree, loss=[[0, 1], [10, 0]]), data).n_leaves == 2


def test_invalid_settings_raise_with_parameter_name():
    data = to_dataset(*make_noisy_table(0))
    tree = make_random_tree(data, 0)
    for confidence in 0, 0.6, -1, "0.25":
        with pytest.raises(pc.PurecartError, match=f"confidence must be.*{confidence}"):
            pc.prune_error_based(tree, confidence=confidence)
        with pytest.raises(pc.PurecartError, match=f"confidence must be.*{confidence}"):
            pc.ErrorBased(confidence)
    with pytest.raises(pc.SettingError, match="pass them as data"):
        pc.prune_error_based(tree, raising=True)
    with pytest.raises(pc.DataError, match="rows that the tree was grown on"):
        pc.prune_error_based(tree, data.take(np.arange(100)))
    with pytest.raises(TypeError, match="raising must be True or False"):
        pc.ErrorBased(raising="no")


def test_raising_does_not_mix_criteria():
    custom_criterion = pc.from_impurity(lambda fractions: 1 - (fractions**3).sum())
    strategy, data = (
        evolve(pc.cart(custom_criterion), prune=pc.ErrorBased()),
        make_mixed_dataset(2000, 4),
    )
    fitted, pruned = pc.fit(strategy, data), pc.prune_error_based(pc.grow(strategy, data), data)
    assert (fitted.criterion, pruned.criterion) == (custom_criterion.name, "gini")
    for tree, expected_criterion in (fitted, custom_criterion), (pruned, pc.gini):
        for summary in (node.summary for node in tree.nodes):
            assert summary.impurity == pytest.approx(expected_criterion.impurity(summary.counts))


def test_raising_accepts_negligible_class_weight():
    data = pc.dataset({"x": range(9)}, list("aaaabbbbc"), [1.1] * 8 + [1e-40])
    assert pc.fit(pc.c45(), data).n_leaves == 2


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 5])
def test_raising_is_invariant_to_resumption_and_stack_resizing(seed, monkeypatch):
    data = to_dataset(*make_noisy_table(seed))
    tree, resize, sizes = make_random_tree(data, seed), SampleStack.resize, []
    expected = pc.prune_error_based(tree, data)

    def resize_minimally(stack, size):
        sizes.append(max(stack.capacity + 7, len(data)))
        return resize(stack, sizes[-1])

    monkeypatch.setattr(SampleStack, "resize", resize_minimally)
    monkeypatch.setattr("purecart.kernels.pruning.subtree_raising.MAX_SAMPLES_PER_CALL", 1)
    assert pc.prune_error_based(tree, data) == expected
    assert len(sizes) > 10


def test_impurities_of_empty_counts_are_empty():
    empty_counts = np.full((1, 3), -1e15)[:0]
    assert pc.entropy.impurities(empty_counts).shape == (0,)
