"""How a tree differs from a recorded one. Each function yields a line for each difference."""

import math

import numpy as np
from attrs import evolve

import purecart as pc


def is_close(actual, expected):
    return np.shape(actual) == np.shape(expected) and np.allclose(
        actual, expected, rtol=1e-8, atol=1e-9
    )


def get_sklearn_scale(tree):
    """Return scikit-learn's impurity over ours: it records half the Poisson deviance."""
    return 0.5 if tree.criterion == "poisson" else 1


def list_differences(case, tree):
    """Return every difference in tests, counts and predictions."""
    return list(iter_node_differences(case, tree)) or list(iter_prediction_differences(case, tree))


def iter_node_differences(case, tree):
    """Compare node for node, from the root down to the first different test on each path.

    Where the program broke a tie by rounding error, its test and all below it are skipped.
    """
    node_indices = {id(node): index for index, node in enumerate(tree.nodes)}
    pending = [((), tree.root, case["tree"])]
    while pending:
        path, node, recorded = pending.pop()
        for key, actual in _get_node_fields(tree, node, node_indices[id(node)]).items():
            expected = recorded.get(key)
            is_match = (
                actual == expected
                if isinstance(actual, str)
                else expected is None or is_close(actual, expected)
            )
            # Id3 gives an empty leaf no prediction, and purecart its parent's.
            if not is_match and (recorded["prediction"] is not None or key in ("weight", "counts")):
                yield f"{path}: {key} is {actual}, not {expected}"
        question = getattr(node, "question", None)
        if (question is None and recorded["test"] is None) or recorded.get("rounding_tie"):
            continue
        order = match_branches(tree.schema, question, recorded["test"])
        if order is None or (case["tool"] != "rpart" and order != sorted(order)):
            yield f"{path}: asks {question}, not {recorded['test']}"
            continue
        if "missing" in recorded["test"] and node.fallback[recorded["test"]["missing"]] != 1:
            yield f"{path}: missing values go {node.fallback}, not as in {recorded['test']}"
        pending += [
            ((*path, branch), node.children[branch], child)
            for branch, child in zip(order, recorded["children"], strict=True)
        ]


def iter_split_pairs(case, tree):
    """Yield each split with the recorded split, in trees whose tests match."""
    pending = [(tree.root, case["tree"])]
    for node, recorded in pending:
        if node.children:
            yield node, recorded
            order = match_branches(tree.schema, node.question, recorded["test"])
            pending += zip([node.children[k] for k in order], recorded["children"], strict=True)


def _get_node_fields(tree, node, index):
    outputs, summary = tree._predictions.outputs[index], node.summary
    fields = {"weight": summary.weight, "impurity": summary.impurity * get_sklearn_scale(tree)}
    if not tree.classes:
        return {**fields, "prediction": outputs[0]}
    label = tree.classes[tree._predictions.labels[index]]
    return {**fields, "counts": summary.counts, "proba": outputs, "prediction": label}


def match_branches(schema, question, test):
    """Return our branch for each of a recorded test's, or None if the question is another."""
    if question is None or test is None or question.column != test["feature"]:
        return None
    if test["kind"] == "is_missing":
        return [0, 1] if isinstance(question, pc.IsMissing) else None
    if test["kind"] == "threshold":
        is_match = isinstance(question, pc.Threshold) and math.isclose(
            question.cut, test["threshold"], rel_tol=1e-14
        )
        return [int(op.startswith(">")) for op in test["ops"]] if is_match else None
    if isinstance(question, pc.Threshold):
        levels, left_level_count = (
            schema.column(question.column).levels,
            math.floor(question.cut) + 1,
        )
        question = pc.Groups(
            question.column, [levels[:left_level_count], levels[left_level_count:]]
        )
    actual, expected = (
        list(map(set, getattr(question, "groups", ()))),
        list(map(set, test["levels"])),
    )
    is_match = len(actual) == len(expected) and all(group in actual for group in expected)
    return [actual.index(group) for group in expected] if is_match else None


def iter_prediction_differences(case, tree):
    """Compare the predictions for every row of the data, trained on or not."""
    stopped_rows = find_rows_stopped_at_splits(case)
    tree = make_thresholds_strict(tree, ["numeric"]) if case["tool"] == "rpart" else tree
    table, recorded = case.table, case["predictions"]
    predicted = pc.predict(tree, table)
    probabilities = pc.predict_proba(tree, table) if tree.classes else None
    for row, expected in enumerate(recorded["prediction"]):
        if probabilities is None:
            is_match = is_close(predicted[row], expected)
        else:
            is_match = expected is None or (
                predicted[row] == expected and is_close(probabilities[row], recorded["proba"][row])
            )
        if not is_match and row not in stopped_rows:
            yield f"row {row}: predicts {predicted[row]}, not {expected}, or other probabilities"


def find_rows_stopped_at_splits(case):
    """Return the rows that rpart predicted from a split whose children tie in rows, not a leaf."""
    if case["tool"] != "rpart":
        return set()
    nodes, key = [case["tree"]], "proba" if case["classes"] else "prediction"
    for node in nodes:
        nodes += node["children"]
    tied = [n[key] for n in nodes if n["test"] and n["children"][0]["n"] == n["children"][1]["n"]]
    leaf_predictions = [node[key] for node in nodes if not node["test"]]
    return {
        row
        for row, prediction in enumerate(case["predictions"][key])
        if prediction in tied and prediction not in leaf_predictions
    }


def make_thresholds_strict(tree, kinds):
    """Lower the thresholds on columns of `kinds` by one ulp: rpart tests x < t, not x <= t."""

    def lower_threshold(split_or_surrogate):
        question = split_or_surrogate.question
        if isinstance(question, pc.Threshold) and tree.schema.column(question.column).kind in kinds:
            question = evolve(question, cut=math.nextafter(question.cut, -math.inf))
        return evolve(split_or_surrogate, question=question)

    def rewrite_node(node):
        if isinstance(node, pc.Leaf):
            return node
        return evolve(lower_threshold(node), surrogates=map(lower_threshold, node.surrogates))

    return evolve(tree, root=pc.rewrite(rewrite_node, tree.root))
