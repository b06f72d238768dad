import html
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given

import purecart as pc
from tests.export.helpers import (
    HOSTILE_NAMES,
    fit_weather_tree,
    make_chain,
    make_hostile_tree,
    make_leaf,
    make_split,
    make_tree,
    trees_with_rows,
)
from tests.export.parsers import ParsedNode, assert_agrees_with_predict

SVG = "{http://www.w3.org/2000/svg}"
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


def parse_source_labels(source):
    """Return the label of each node and edge by the rules of the DOT language."""
    actual = re.findall(
        r'^  (\d+(?: -> \d+)?) \[label="((?:[^"\\]|\\.|" \+ ")*)"[],]', source, re.M
    )
    escapes = re.compile(r'\\(.)|" \+ "')
    return {
        name.replace(" ", ""): html.unescape(
            escapes.sub(lambda m: " " if m[1] == "n" else m[1] or "", text)
        )
        for name, text in actual
    }


def parse_rendered_labels(source):
    """Return the label of each node and edge as Graphviz draws it."""
    run = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    assert not run.stderr
    return {
        group.findtext(f"{SVG}title"): " ".join(text.text for text in group.iter(f"{SVG}text"))
        for group in ElementTree.fromstring(run.stdout).iter(f"{SVG}g")
        if group.get("class") in ("node", "edge")
    }


def iter_dot_leaves(labels, evaluator):
    edges = [tuple(map(int, name.split("->"))) for name in labels if "->" in name]
    nodes = []
    for number in range(len(edges) + 1):
        pattern = r"(.*) \[(.*)\](?: if missing: (.*) \(yes: first branch\))?"
        prediction, counts, surrogates = re.fullmatch(
            pattern, evaluator.mask_literals(labels[str(number)])
        ).groups()
        nodes.append(ParsedNode(prediction, counts))
        nodes[-1].surrogates = surrogates or ""
    for parent, child in sorted(edges):
        nodes[parent].prediction = None
        nodes[parent].children.append(nodes[child])
        nodes[parent].branches.append(evaluator.mask_literals(labels[f"{parent}->{child}"]))
    return nodes[0].iter_leaves(evaluator)


@given(trees_with_rows())
def test_dot_source_agrees_with_predict(case):
    tree, rows = case
    assert_agrees_with_predict(
        tree,
        rows,
        parse_source_labels(pc.to_dot(tree, digits=None, missing_routes=True)),
        iter_dot_leaves,
    )


@needs_dot
def test_rendered_dot_agrees_with_predict_on_hostile_names():
    rows = [dict.fromkeys(HOSTILE_NAMES, level) for level in (*HOSTILE_NAMES, None)]
    assert_agrees_with_predict(
        make_hostile_tree(),
        rows,
        parse_rendered_labels(pc.to_dot(make_hostile_tree())),
        iter_dot_leaves,
    )


@needs_dot
def test_graphviz_accepts_label_with_thousands_of_levels():
    levels = [f"level{k}" for k in range(2500)]
    root = make_split(pc.Groups("x", [levels[:1], levels[1:]]), make_leaf(1, 0), make_leaf(0, 1))
    labels = parse_rendered_labels(pc.to_dot(make_tree(root, pc.Column("x", "nominal", levels))))
    assert labels["0->2"] == f"x in {{{', '.join(levels[1:])}}} or missing"


def test_max_depth_collapses_subtrees():
    labels = parse_source_labels(pc.to_dot(fit_weather_tree(), max_depth=1))
    assert set(labels) == {"0", "1", "2", "3", "0->1", "0->2", "0->3"}
    assert labels["2"] == "… 2 leaves [no 2, yes 3]"


def test_dot_includes_every_edge_of_deep_tree():
    assert pc.to_dot(make_chain(10_000)).count(" -> ") == 20_000
