"""Slow reference implementations for the pruning tests."""

import itertools
import math
from statistics import NormalDist

import numpy as np
from attrs import evolve

import purecart as pc
from purecart.tree.leaf_assignment import find_terminal_nodes


def is_pruning_of(pruned, original):
    if pruned.summary != original.summary:
        return False
    return isinstance(pruned, pc.Leaf) or (
        isinstance(original, pc.Split)
        and evolve(pruned, children=original.children) == original
        and all(map(is_pruning_of, pruned.children, original.children, strict=True))
    )


def iter_prunings(node):
    yield pc.Leaf(node.summary)
    if node.children:
        for children in itertools.product(*map(iter_prunings, node.children)):
            yield node.with_children(children)


def list_leaves(node):
    return [descendant for descendant in pc.walk(node) if not descendant.children]


def compute_risk(tree, node):
    """Return the loss of a node's leaves, per unit of the root's weight."""
    if not tree.classes:
        total = sum(leaf.summary.weight * leaf.summary.impurity for leaf in list_leaves(node))
        return total / tree.root.summary.weight
    class_weights = np.array(tree.class_weights or np.ones(len(tree.classes)))
    loss = np.array(tree.loss or 1 - np.eye(len(class_weights)))
    total = 0
    for leaf in list_leaves(node):
        counts = class_weights * leaf.summary.counts
        probabilities = counts if leaf.summary.shares is None else np.array(leaf.summary.shares)
        total += (counts @ loss)[np.argmin((probabilities @ loss).round(11))]
    return total / (class_weights @ tree.root.summary.counts)


def compute_row_errors(tree, data):
    """Return each row's error, from the public `predict`."""
    predicted = pc.predict(tree, data)
    if tree.classes:
        labels = [tree.classes.index(label) for label in predicted]
        loss = np.array(tree.loss or 1 - np.eye(len(tree.classes)))
        return loss[data.y, labels] * np.array(tree.class_weights or np.ones(len(loss)))[data.y]
    if tree.criterion == "poisson":
        logs = np.log(np.where(data.y > 0, data.y / predicted, 1))
        return 2 * (data.y * logs - data.y + predicted)
    residuals = abs(predicted - data.y).reshape(len(data), -1)
    return (residuals if tree.criterion == "absolute_error" else residuals**2).mean(1)


def compute_row_scores(tree, data, scoring):
    """Return each row's error, Brier score or log loss, from the public `predict_proba`."""
    if scoring == "error":
        return compute_row_errors(tree, data)
    probabilities, is_actual = pc.predict_proba(tree, data), np.eye(len(tree.classes))[data.y]
    if scoring == "brier":
        scores = ((probabilities - is_actual) ** 2).sum(1)
    else:
        scores = -np.log(np.maximum((probabilities * is_actual).sum(1), np.finfo(float).eps))
    return scores * np.array(tree.class_weights or np.ones(len(tree.classes)))[data.y]


def compute_total_error(tree, data):
    return float(compute_row_errors(tree, data) @ data.weights)


def estimate_leaf_errors(counts, confidence):
    n = sum(counts)
    e, z = n - max(counts), NormalDist().inv_cdf(1 - confidence)

    def compute_limit(e):
        if e + 0.5 >= n:
            return max(n, e)
        f = (e + 0.5) / n
        root = math.sqrt(f * (1 - f) / n + z * z / (4 * n * n))
        return n * (f + z * z / (2 * n) + z * root) / (1 + z * z / n)

    if n == 0 or e >= 1:
        return n and compute_limit(e)
    return (1 - e) * n * (1 - confidence ** (1 / n)) + e * compute_limit(1)


class RecursiveRaising:
    """C4.5's pruning by recursion, with a weight for every row at every node."""

    def __init__(self, data, confidence=0.25):
        self.data, self.confidence = data, confidence

    def partition_weights(self, split, weights, recompute_fractions):
        leaf = pc.Leaf(pc.Counts([1] * len(self.data.classes)))
        count = len(split.children)
        stump = pc.Split(
            split.question, [leaf] * count, leaf.summary, [1 / count] * count, split.surrogates
        )
        branches = find_terminal_nodes(pc.Tree(stump, self.data.schema), self.data.cells) - 1
        non_missing_weights = np.array([weights[branches == k].sum() for k in range(count)])
        is_proportional = (
            recompute_fractions and 1 not in split.fallback and non_missing_weights.any()
        )
        fractions = (
            non_missing_weights / non_missing_weights.sum() if is_proportional else split.fallback
        )
        return fractions, [
            weights * np.where(branches < 0, fractions[k], branches == k) for k in range(count)
        ]

    def recount(self, node, weights):
        summary = pc.Counts(np.bincount(self.data.y, weights, len(self.data.classes)))
        if not node.children:
            return pc.Leaf(summary)
        fractions, child_weights = self.partition_weights(node, weights, True)
        children = map(self.recount, node.children, child_weights, strict=True)
        return evolve(node, children=children, summary=summary, fallback=fractions)

    def estimate_errors(self, node):
        return sum(
            estimate_leaf_errors(leaf.summary.counts, self.confidence) for leaf in list_leaves(node)
        )

    def prune(self, node, weights, raising=True):
        if not node.children:
            return node
        child_weights = self.partition_weights(node, weights, False)[1]
        node = node.with_children(
            self.prune(child, child_weight, raising)
            for child, child_weight in zip(node.children, child_weights, strict=True)
        )
        heaviest = max(node.children[::-1], key=lambda child: round(child.summary.weight, 9))
        branch = self.recount(heaviest, weights)
        leaf_errors, split_errors = (
            self.estimate_errors(pc.Leaf(node.summary)),
            self.estimate_errors(node),
        )
        raised_errors = self.estimate_errors(branch) if raising else math.inf
        if leaf_errors <= min(split_errors, raised_errors) + 0.1:
            return pc.Leaf(node.summary)
        return self.prune(branch, weights) if raised_errors <= split_errors + 0.1 else node


def assert_nodes_close(actual, expected):
    """Assert equal questions, and counts and fallbacks that are equal up to rounding."""
    for a, b in itertools.zip_longest(pc.walk(actual), pc.walk(expected)):
        assert getattr(a, "question", None) == getattr(b, "question", None)
        np.testing.assert_allclose(a.summary.counts, b.summary.counts, atol=1e-9)
        np.testing.assert_allclose(getattr(a, "fallback", 0), getattr(b, "fallback", 0), atol=1e-9)


def assert_caches_match(tree):
    """Assert that the cached nodes and arrays of `tree` equal those computed from its root."""
    fresh = evolve(tree)
    assert all(a is b for a, b in zip(tree.nodes, fresh.nodes, strict=True))
    (question_offsets, questions, child_offsets, fractions), summaries = tree._arrays
    routes = fresh._arrays.routes
    for cached, derived in zip(
        (question_offsets, child_offsets, fractions, *questions[1:], *summaries),
        (
            routes.question_offsets,
            routes.child_offsets,
            routes.fallback_fractions,
            *routes.questions[1:],
            *fresh._arrays.summaries,
        ),
        strict=True,
    ):
        assert cached.dtype == derived.dtype
        np.testing.assert_allclose(cached, derived, rtol=1e-12)
    for name in "cut", "score", "column", "kind", "count", "flipped":
        assert (questions.records[name] == routes.questions.records[name]).all()
