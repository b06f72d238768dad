"""Priors and loss matrices are matched to the classes by label."""

import pickle

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import purecart as pc

Y = pd.Series(["no"] * 3 + ["yes"] * 9)
DATA = pc.dataset({"x": [0] * 12}, Y)
LOSS_COLUMNS = {"true": ["yes", "no"], "yes": [0, 5], "no": [1, 0]}


@pytest.mark.parametrize(
    "priors",
    [
        Y.value_counts(normalize=True),
        Y.value_counts(normalize=True).to_frame(),
        Y.value_counts(normalize=True).reset_index(),
        pl.Series(Y.tolist()).value_counts(normalize=True, sort=True),
        {"yes": 0.75, "no": 0.25},
        pd.Series([0.25, 0.75]),
        pl.Series([0.25, 0.75]),
    ],
)
def test_priors_are_matched_by_label(priors):
    strategy = pc.cart(priors=priors)
    assert pc.fit(strategy, DATA).class_weights == (1, 1)
    assert {pickle.loads(pickle.dumps(strategy))} == {strategy}


@pytest.mark.parametrize("labels", [(0, 1), (1, 2), (False, True)])
def test_integer_and_boolean_labels_are_not_positions(labels):
    y = pd.Series([labels[0]] * 3 + [labels[1]] * 9)
    tree = pc.grow(pc.cart(priors=y.value_counts(normalize=True)), pc.dataset({"x": [0] * 12}, y))
    assert tree.class_weights == (1, 1)


@pytest.mark.parametrize(
    "loss",
    [
        {"yes": {"no": 1}, "no": {"yes": 5, "no": 0}},
        pd.DataFrame(LOSS_COLUMNS).set_index("true"),
        pl.DataFrame(LOSS_COLUMNS),
        pa.table(LOSS_COLUMNS),
    ],
)
def test_loss_is_matched_by_label(loss):
    tree = pc.fit(pc.cart(loss=loss), DATA)
    assert tree.loss == pc.refit(tree, DATA, pc.cart(loss=loss)).loss == ((0, 5), (1, 0))


def test_balanced_priors_weight_present_classes_equally():
    assert pc.grow(pc.cart(priors="balanced"), DATA).class_weights == pytest.approx((2, 2 / 3))
    two_classes = pc.dataset(pc.datasets.iris(), "class").take(range(100))
    assert pc.fit(pc.cart(priors="balanced"), two_classes).class_weights == (1, 1, 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"priors": {0.25, 0.75}}, "priors must be"),
        ({"priors": "equal"}, "priors must be"),
        ({"priors": {"Yes": 0.75, "no": 0.25}}, "priors has the labels.*'Yes'.*classes are"),
        ({"priors": {"yes": 1}}, "priors has the labels"),
        ({"loss": {(0, 1), (5, 0)}}, "loss must be"),
        ({"loss": [{0, 1}, {5, 0}]}, "loss must be"),
        ({"loss": {"no": {"yes": 1}, "yes": {"maybe": 1}}}, "row of loss has the labels"),
        ({"loss": [[0, 1]] * 3}, "2 by 2"),
    ],
)
def test_invalid_priors_and_loss_raise(settings, message):
    with pytest.raises(pc.PurecartError, match=message):
        pc.grow(pc.cart(**settings), DATA)


def test_hand_built_tree_matches_class_weights_and_loss_by_label():
    schema = pc.dataset({"x": [0, 1]}, ["no", "yes"]).schema
    leaf, labels = pc.Leaf(pc.Counts((1, 1))), ["yes", "no"]
    tree = pc.Tree(
        leaf,
        schema,
        class_weights=pd.Series([3, 1], labels),
        loss=pd.DataFrame([[0, 2], [5, 0]], labels, labels),
    )
    assert tree == pc.Tree(leaf, schema, class_weights=[1, 3], loss=[[0, 5], [2, 0]])
    with pytest.raises(pc.SettingError, match="class_weights has the labels"):
        pc.Tree(leaf, schema, class_weights={"yes": 3, "maybe": 1})
