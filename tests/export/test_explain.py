import numpy as np
import pytest
from hypothesis import given

import purecart as pc
from tests.export.helpers import (
    fit_weather_tree,
    make_chain,
    make_leaf,
    make_split,
    make_tree,
    trees_with_rows,
)


@given(trees_with_rows())
def test_explanation_agrees_with_predict(case):
    tree, rows = case
    for row in rows:
        explanation = pc.explain(tree, row)
        np.testing.assert_array_equal(explanation.prediction, pc.predict(tree, row)[0])
        leaves, fractions = map(list, zip(*explanation.leaves, strict=True))
        assert sum(fractions) == pytest.approx(1)
        assert leaves[np.argmax(fractions)] == pc.apply(tree, row)[0]
        if tree.classes:
            assert explanation.probabilities == tuple(pc.predict_proba(tree, row)[0])
            assert fractions @ tree._predictions.outputs[leaves] == pytest.approx(
                explanation.probabilities
            )
        arrived = {0}
        for step in explanation.steps:
            assert step.node in arrived
            assert tree._arrays.parents[step.child] == step.node
            arrived.add(step.child)


@pytest.mark.parametrize(
    ("row", "by", "surrogate_index", "expected"),
    [
        ((1.0, 9.0, "p"), "question", None, "x <= 2 (it is 1)"),
        ((None, 9.0, "q"), "surrogate", 0, "the surrogate z > 5 (it is 9) stands in for x <= 2"),
        (
            (None, None, "q"),
            "surrogate",
            1,
            "x is missing; the surrogate c = q stands in for x > 2",
        ),
        ((None, None, "r"), "fallback", None, "no surrogate can answer; the fallback is x > 2"),
    ],
)
def test_step_reports_deciding_question(row, by, surrogate_index, expected):
    surrogates = [
        pc.Surrogate(pc.Threshold("z", 5), flipped=True),
        pc.Surrogate(pc.Groups("c", [["p"], ["q"]])),
    ]
    root = make_split(pc.Threshold("x", 2), make_leaf(1, 0), make_leaf(0, 2), surrogates=surrogates)
    tree = make_tree(root, pc.Column("x"), pc.Column("z"), pc.Column("c", "nominal", [*"pqr"]))
    explanation = pc.explain(tree, row)
    [step] = explanation.steps
    assert (step.by, step.surrogate) == (
        by,
        None if surrogate_index is None else surrogates[surrogate_index],
    )
    assert expected in str(explanation)


def test_blend_lists_every_branch():
    explanation = pc.explain(
        fit_weather_tree(), {"outlook": "fog", "humidity": "high", "windy": True}
    )
    blends = [step for step in explanation.steps if step.by == "blend"]
    assert [step.share * 14 for step in blends] == pytest.approx([4, 5, 5])
    assert "outlook is missing or unseen; a blend sends 4/14 to outlook = overcast" in str(
        explanation
    )


def test_explanation_names_unlisted_level():
    root = make_split(pc.Groups("c", [["p"], ["q"]]), make_leaf(1, 0), make_leaf(0, 2))
    tree = make_tree(root, pc.Column("c", "nominal", [*"pqr"]))
    assert "c is r, which no branch lists" in str(pc.explain(tree, {"c": "r"}))


def test_explain_requires_single_row():
    assert pc.explain(make_chain(3), np.array([[1, 0]], np.float32)).prediction == "b"
    with pytest.raises(pc.DataError, match="single row, but it has 14"):
        pc.explain(fit_weather_tree(), pc.datasets.weather())


def test_line_length_is_bounded_over_10000_blends():
    explanation = pc.explain(make_chain(10_000), {"x": None, "z": None})
    assert len(explanation.leaves) == 10_001
    assert max(map(len, str(explanation).splitlines())) < 150
