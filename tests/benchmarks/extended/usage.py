"""Extended rows for pruning, editing, traversing and exporting a grown tree."""

import pickle
from functools import partial

from attrs import evolve
from matplotlib.figure import Figure
from sklearn.tree import export_graphviz, export_text

import purecart as pc
from purecart import plot
from purecart.sklearn import from_sklearn
from tests.benchmarks import baselines, tables, trials
from tests.benchmarks.rows import Trial, add_row
from tests.benchmarks.tables import scale_row_count
from tests.benchmarks.trials import (
    build_nodes,
    make_growth_call,
)


def make_tree_trial(operation, sklearn_operation, scale):
    """Time `operation(tree, data)` against `sklearn_operation(model)`, or else against growth."""
    x, y = tables.make_continuous(scale_row_count(20_000, scale))
    data = pc.dataset(x, y)
    tree = build_nodes(pc.grow(pc.cart(), data))
    baseline_calls = {"grow": make_growth_call(pc.cart(), x, y)}
    if sklearn_operation:
        baseline_calls = {
            "sklearn": partial(sklearn_operation, baselines.make_sklearn_call(x, y)())
        }
    return Trial(
        partial(operation, tree, data), baseline_calls, lambda _: f"{len(tree.nodes):,} nodes"
    )


def render_plot(draw, *arguments):
    figure = Figure()
    draw(*arguments, ax=figure.subplots())
    figure.draw_without_rendering()


def add_tree_rows(group, operations):
    for name, operation, *sklearn_operation in operations:
        make_trial = partial(
            make_tree_trial, operation, sklearn_operation[0] if sklearn_operation else None
        )
        add_row(
            group,
            name,
            make_trial,
            check_scaling=True,
            targets={"sklearn": 1} if sklearn_operation else {},
        )


add_tree_rows(
    "Pruning and editing a full tree of 20,000 x 20",
    [
        ("prune_cost_complexity", lambda tree, _: pc.prune_cost_complexity(tree, cp=1e-4)),
        ("cost_complexity_path", lambda tree, _: pc.cost_complexity_path(tree)),
        ("prune_reduced_error", pc.prune_reduced_error),
        ("prune_error_based", lambda tree, _: pc.prune_error_based(tree)),
        ("prune_error_based, raising", pc.prune_error_based),
        ("prune_pessimistic", lambda tree, _: pc.prune_pessimistic(tree)),
        ("prune_mdl", lambda tree, _: pc.prune_mdl(tree)),
        ("prune_chi_square", lambda tree, _: pc.prune_chi_square(tree)),
        ("prune_siblings, 1,000 merges", lambda tree, _: pc.prune_siblings(tree, merges=1000)),
        ("prune_collapse", lambda tree, _: pc.prune_collapse(tree)),
        (
            "choose_size, on a validation set",
            lambda tree, data: pc.choose_size(tree, validation=data),
        ),
        ("prune_same_class", lambda tree, _: pc.prune_same_class(tree)),
        ("importances", lambda tree, _: pc.importances(tree)),
        ("snip", lambda tree, _: pc.snip(tree, (0, 1))),
        ("force, at the root", lambda tree, data: pc.force(tree, data, (), "x1")),
        ("graft", lambda tree, data: pc.graft(tree, data, (0,), tree.root.children[1])),
        ("regrow", lambda tree, data: pc.regrow(tree, data, (0,), pc.c45())),
        ("refit", pc.refit),
        ("build", lambda tree, data: pc.build(tree.root, data)),
        ("inspect_node", lambda tree, data: pc.inspect_node(tree, data, (0, 1), pc.cart())),
        ("rows_at", lambda tree, data: pc.rows_at(tree, data, (0, 1))),
        ("walk", lambda tree, _: list(pc.walk(tree.root))),
        ("paths", lambda tree, _: list(pc.paths(tree.root))),
        ("fold", lambda tree, _: pc.fold(lambda _, child_sizes: 1 + sum(child_sizes), tree.root)),
        ("rewrite", lambda tree, _: pc.rewrite(lambda node: node, tree.root)),
    ],
)
add_tree_rows(
    "Exporting a full tree of 20,000 x 20",
    [
        ("to_text", lambda tree, _: pc.to_text(tree), partial(export_text, max_depth=1000)),
        ("to_dot", lambda tree, _: pc.to_dot(tree), export_graphviz),
        ("to_svg", lambda tree, _: pc.to_svg(tree)),
        ("rules, printed", lambda tree, _: str(pc.rules(tree))),
        ("explain", lambda tree, data: pc.explain(tree, data.cells[0])),
        (
            "diff, with an unpickled copy",
            lambda tree, _: pc.diff(tree, pickle.loads(pickle.dumps(tree))),
        ),
        ("to_sql", lambda tree, _: pc.to_sql(tree)),
        ("to_python", lambda tree, _: pc.to_python(tree)),
        ("plot.importances, drawn", lambda tree, _: render_plot(plot.importances, tree)),
        (
            "plot.surface, drawn",
            lambda tree, data: render_plot(plot.surface, tree, data, "x0", "x1"),
        ),
        ("fingerprint", lambda tree, _: pc.fingerprint(tree)),
        ("a pickle round trip", lambda tree, _: build_nodes(pickle.loads(pickle.dumps(tree)))),
    ],
)


def make_error_curve_trial(scale):
    x, y = tables.make_continuous(scale_row_count(20_000, scale))
    choice = pc.cross_validate(pc.cart(), pc.dataset(x, y))
    return Trial(
        partial(render_plot, plot.cross_validation, choice),
        {"grow": make_growth_call(pc.cart(), x, y)},
    )


add_row(
    "Exporting a full tree of 20,000 x 20",
    "plot.cross_validation, drawn",
    make_error_curve_trial,
    check_scaling=True,
)


def make_large_tree_trial(operation, _):
    tree, baseline_calls = (
        build_nodes(trials.fit_models(0, None)[0]),
        {"grow": make_growth_call(pc.cart(), *tables.make_continuous(100_000, 0))},
    )
    return Trial(partial(operation, tree), baseline_calls, lambda _: f"{len(tree.nodes):,} nodes")


GROUP = "A tree of 200,000 nodes"
add_row(GROUP, "cost_complexity_path", partial(make_large_tree_trial, pc.cost_complexity_path))


make_trial = partial(make_large_tree_trial, lambda tree: pc.from_json(pc.to_json(tree)))
add_row(GROUP, "a JSON round trip", make_trial, limit=2)
add_row(
    GROUP,
    "the first prediction of a tree built from nodes",
    partial(make_large_tree_trial, lambda tree: pc.predict(evolve(tree), tables.make_test_rows(1))),
)
add_row(
    GROUP,
    "from_sklearn",
    partial(
        make_large_tree_trial, lambda _: build_nodes(from_sklearn(trials.fit_models(0, None)[1]))
    ),
)
