import io
from datetime import date

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import purecart as pc
from purecart import plot
from tests.export.helpers import make_leaf, make_split, make_tree

IRIS = pc.dataset(pc.datasets.iris(), target="class")


@pytest.fixture
def ax():
    return Figure().add_subplot()


def get_mesh(axes):
    """Return the edges of a surface's cells and what it shows in each."""
    quads = axes.collections[0]
    corners = np.asarray(quads.get_coordinates())
    return corners[0, :, 0], corners[:, 0, 1], np.asarray(quads.get_array())


@pytest.mark.parametrize("strategy", [pc.cart(), pc.c45()])
@pytest.mark.parametrize("fixed_value", [1.0, 1.7, None])
def test_surface_agrees_with_predict_at_thresholds(strategy, fixed_value, ax):
    tree, at = pc.grow(strategy, IRIS), {"petalwidth": fixed_value, "sepalwidth": 3.0}
    xs, ys, shown = get_mesh(plot.surface(tree, IRIS, "petallength", "sepallength", at=at, ax=ax))
    for offset in (1e-3, 1 - 1e-3):
        x, y = np.meshgrid(xs[:-1] + offset * np.diff(xs), ys[:-1] + offset * np.diff(ys))
        table = {name: [value] * x.size for name, value in at.items()}
        table |= {"petallength": x.ravel(), "sepallength": y.ravel()}
        assert (np.array(tree.classes)[shown.ravel()] == pc.predict(tree, table)).all()


def test_points_regions_and_legend_use_same_colours(ax):
    plot.surface(pc.grow(pc.cart(), IRIS), IRIS, "petallength", "petalwidth", ax=ax)
    keys = [to_hex(dot.get_color()) for dot in ax.get_legend().legend_handles]
    for drawn in ax.collections[0], ax.collections[-1]:
        assert list(map(to_hex, drawn.to_rgba(np.arange(3)))) == keys
    assert len(ax.collections[-1].get_offsets()) == 150


def test_surface_fixes_other_columns_at_typical_values(ax):
    columns = pc.Column("u"), pc.Column("v"), pc.Column("w"), pc.Column("c", "nominal", [*"pq"])
    inner = make_split(pc.Groups("c", [["p"], ["q"]]), make_leaf(1, 0), make_leaf(0, 1))
    tree = make_tree(make_split(pc.Threshold("w", 5), inner, make_leaf(1, 0)), *columns)
    table = {"u": [1, 2, 3], "v": [1, 1, 1], "w": [1, 2, 90], "c": [*"pqq"], "y": [*"aab"]}
    assert (get_mesh(plot.surface(tree, table, "u", "v", ax=ax))[2] == 1).all()
    assert ax.get_title("left") == "at w = 2, c = q"


def test_regression_surface_accepts_dates_levels_and_hostile_names(ax):
    days = [date(2024, month, 1) for month in range(1, 9)]
    table = {"$\\no$": days, "kind": ["$^$", "b"] * 4, "$_$": [0.0, 1, 0, 1, 5, 6, 5, 6]}
    data = pc.dataset(table, "$_$")
    plot.surface(pc.grow(pc.cart(), data), data, "$\\no$", "kind", ax=ax)
    ax.figure.savefig(io.BytesIO())
    assert get_mesh(ax)[2][:, [0, -1]].tolist() == [[0, 5], [1, 6]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["$^$", "b"]
    assert "Mar" in [label.get_text() for label in ax.get_xticklabels()]


@pytest.mark.parametrize(
    ("x", "at", "message"),
    [
        ("petalwidth", None, "both 'petalwidth'"),
        ("petallenght", None, "did you mean 'petallength'"),
        ("petallength", {"petalwidth": 1}, "which is plotted"),
        ("petallength", {"sepalwidth": "wide"}, "'sepalwidth' is numeric"),
    ],
)
def test_surface_rejects_invalid_columns(x, at, message, ax):
    with pytest.raises(pc.PurecartError, match=message):
        plot.surface(pc.grow(pc.cart(), IRIS), IRIS, x, "petalwidth", at=at, ax=ax)


def test_selected_tree_is_smallest_below_1se_line(ax):
    choice = pc.cross_validate(pc.cart(), IRIS)
    curve, line, chosen = plot.cross_validation(choice, ax=ax).lines
    assert tuple(curve.get_ydata()) == choice.errors
    under = curve.get_xdata()[curve.get_ydata() <= line.get_ydata()[0]]
    assert chosen.get_xdata()[0] == under.min() == choice.tree.n_leaves


def test_importances_are_plotted_in_descending_order(ax):
    tree = pc.grow(pc.cart(), IRIS)
    plot.importances(tree, top=3, ax=ax)
    names = [label.get_text() for label in ax.get_yticklabels()]
    drawn = list(zip(names, [bar.get_width() for bar in ax.patches], strict=True))
    assert drawn == sorted(pc.importances(tree).items(), key=lambda item: -item[1])[:3]


def test_importances_of_single_leaf_have_no_bars(ax):
    assert not plot.importances(make_tree(make_leaf(1, 1)), ax=ax).patches
