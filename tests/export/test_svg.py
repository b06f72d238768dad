import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

import purecart as pc
from purecart.export.palette import CLASS_COLOURS
from purecart.testing import trees
from tests.export.helpers import (
    HOSTILE_NAMES,
    fit_weather_tree,
    make_chain,
    make_hostile_tree,
    make_leaf,
    make_split,
    make_stump,
    make_tree,
    trees_with_rows,
)

SVG = "{http://www.w3.org/2000/svg}"


def find_groups(svg, role):
    actual = ElementTree.fromstring(svg).iter(f"{SVG}g")
    return {int(g.get(f"data-{role}")): g for g in actual if g.get(f"data-{role}")}


def get_texts(group):
    return [text.text for text in group.iter(f"{SVG}text")]


def get_bounding_box(group):
    rects = group.findall(f"{SVG}rect")
    x, y, w, h = np.array(
        [[r.get(k) for k in ("x", "y", "width", "height")] for r in rects], float
    ).T
    return x.min(), y.min(), (x + w).max(), (y + h).max()


def assert_no_overlap(svg):
    page = ElementTree.fromstring(svg)
    left, top = map(float, re.findall(r"[\d.]+", page[-1].get("transform")))
    boxes = [
        get_bounding_box(g) for role in ("node", "branch") for g in find_groups(svg, role).values()
    ]
    for x0, y0, x1, y1 in boxes:
        assert left + x0 > 0 and left + x1 < float(page.get("width"))
        assert y0 > -0.1 and top + y1 < float(page.get("height"))
    for a, b in combinations(boxes, 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]


def make_large_tree(classes):
    rng = np.random.default_rng(0)
    names = ["天氣與濕度的很長很長的名字" * 2, "a_long_name_" * 9, "W" * 40, "x"]
    labels = [f"class number {k}" for k in range(classes)]
    nodes = [make_leaf(*rng.multinomial(3, [1 / classes] * classes)) for _ in range(200)]
    while len(nodes) > 1:
        k = rng.integers(len(nodes) - 1)
        nodes[k : k + 2] = [
            make_split(pc.Threshold(names[k % 4], -rng.random()), *nodes[k : k + 2])
        ]
    return make_tree(nodes[0], *map(pc.Column, names), classes=labels)


@given(
    trees(hostile=True),
    st.sampled_from(["down", "right"]),
    st.none() | st.integers(1, 4),
    st.booleans(),
)
def test_no_boxes_overlap(tree, direction, max_leaves, is_annotated):
    options = (
        {"node_numbers": True, "probability_of": (*tree.classes, None)[0]} if is_annotated else {}
    )
    assert_no_overlap(pc.to_svg(tree, direction=direction, max_leaves=max_leaves, **options))


@pytest.mark.parametrize("direction", ["down", "right"])
def test_no_boxes_overlap_with_long_names_19_classes_and_200_leaves(direction):
    svg = pc.to_svg(make_large_tree(19), direction=direction)
    assert len(find_groups(svg, "node")) == 399
    assert_no_overlap(svg)


def test_text_fits_its_box_in_a_wide_font():
    svgs = pc.to_svg(make_large_tree(19), max_leaves=12), pc.to_svg(fit_weather_tree())
    for group in (
        g for svg in svgs for role in ("node", "branch") for g in find_groups(svg, role).values()
    ):
        x0, y0, x1, y1 = get_bounding_box(group)
        for text in group.iter(f"{SVG}text"):
            size, weight = float(text.get("font-size")), text.get("font-weight", "normal")
            font = FontProperties(family="DejaVu Sans", weight=weight, size=size)
            latin = re.sub("[\u4e00-\u9fff]", "", text.text)
            width = text_to_path.get_text_width_height_descent(latin, font, False)[0]
            assert width + size * (len(text.text) - len(latin)) < x1 - x0
            assert y0 + size <= float(text.get("y")) < y1


@given(trees_with_rows())
def test_highlighted_path_matches_explanation(case):
    tree, (row, *_) = case
    node_boxes = find_groups(pc.to_svg(tree, row=row), "node")
    highlighted = {n for n, box in node_boxes.items() if box.find(f"{SVG}rect").get("stroke-width")}
    assert highlighted == {0, *(step.child for step in pc.explain(tree, row).steps)}
    assert pc.apply(tree, row)[0] in highlighted


@given(trees(hostile=True))
def test_tooltips_match_text_conditions(tree):
    text = pc.to_text(tree)
    branch_boxes = find_groups(pc.to_svg(tree), "branch")
    assert len(branch_boxes) == len(tree.nodes) - 1
    assert all(f"─ {tag.findtext(f'{SVG}title')} " in text for tag in branch_boxes.values())


@given(st.floats(allow_nan=False))
def test_branch_label_shows_exact_threshold_and_fallback(threshold):
    branch_boxes = find_groups(pc.to_svg(make_stump(pc.Column("x"), threshold)), "branch")
    [low], (high, missing) = get_texts(branch_boxes[1]), get_texts(branch_boxes[2])
    assert float(low.removeprefix("≤ ")) == float(high.removeprefix("> ")) == threshold
    assert missing == "or missing"


def test_bar_shows_class_probabilities():
    _, *bar = find_groups(pc.to_svg(make_tree(make_leaf(3, 1))), "node")[0].findall(f"{SVG}rect")
    assert tuple(part.get("fill") for part in bar) == CLASS_COLOURS[:2]
    assert float(bar[0].get("width")) / float(bar[1].get("width")) == pytest.approx(3, 0.01)


def test_hostile_names_are_escaped():
    page = ElementTree.fromstring(
        pc.to_svg(make_hostile_tree(), row=dict.fromkeys(HOSTILE_NAMES)).encode()
    )
    assert {e.tag.removeprefix(SVG) for e in page.iter()} == {
        "svg",
        "g",
        "rect",
        "path",
        "text",
        "title",
    }
    assert {"R&D <5", 'a"b', "</svg>", "O'Hara", "天氣", "&amp;", "'two\\nlines'"} <= set(
        get_texts(page)
    )


def test_collapsed_subtrees_count_every_leaf():
    for limit in {"max_depth": 3}, {"max_leaves": 9}:
        svg = pc.to_svg(make_large_tree(2), **limit)
        collapsed_counts = list(map(int, re.findall(r"(\d+) leaves folded", svg)))
        terminal_count = (len(find_groups(svg, "node")) + 1) // 2
        assert terminal_count <= 9
        assert sum(collapsed_counts) + terminal_count - len(collapsed_counts) == 200


def test_wide_tree_uses_horizontal_layout():
    assert pc.to_svg(fit_weather_tree()) == pc.to_svg(fit_weather_tree(), direction="down")
    assert pc.to_svg(make_large_tree(2)) == pc.to_svg(make_large_tree(2), direction="right")


def test_notebook_preview_size_is_bounded():
    levels = list(range(5000))
    root = make_split(pc.Groups("x", [[k] for k in levels]), *[make_leaf(1, 1)] * len(levels))
    for tree in (
        make_chain(10_000),
        make_large_tree(1000),
        make_tree(root, pc.Column("x", "nominal", levels)),
    ):
        assert len(tree._repr_svg_()) < 500_000
    assert fit_weather_tree()._repr_svg_() == pc.to_svg(fit_weather_tree())


def test_svg_includes_every_node_of_deep_tree():
    assert pc.to_svg(make_chain(10_000), direction="down").count("data-node") == 20_001


@pytest.mark.parametrize("options", [{"direction": "up"}, {"max_leaves": 0}])
def test_invalid_option_error_names_parameter(options):
    with pytest.raises(pc.SettingError, match=next(iter(options))):
        pc.to_svg(fit_weather_tree(), **options)
