"""Extended rows for criteria, growers, policies for missing values and custom steps."""

from functools import partial

import numpy as np
from attrs import evolve

import purecart as pc
from tests.benchmarks import baselines, tables
from tests.benchmarks.rows import Trial, add_row
from tests.benchmarks.tables import scale_row_count
from tests.benchmarks.trials import (
    describe_leaf_count,
    make_growth_call,
)

CART = pc.cart(max_depth=8)
add_scaling_row = partial(add_row, check_scaling=True)


@pc.from_impurity
def cubic(proportions):
    return 1 - (proportions**3).sum()


@pc.from_table_score
def hellinger(table):
    proportions = table / table.sum(0)
    return np.sqrt(((np.sqrt(proportions[:, 0]) - np.sqrt(proportions[:, 1])) ** 2).sum())


def score_mean_difference(table):
    return abs(table[0, 1] / table[0, 0] - table[1, 1] / table[1, 0]) * table[:, 0].min()


CUSTOM_STATISTICS = pc.from_table_score(
    score_mean_difference, pc.RowStatistics(lambda data: [data.y])
)


def make_strategy_trial(strategy, class_count, options, scale):
    """Time a strategy against scikit-learn with `options`, and against plain CART."""
    x, y = tables.make_continuous(scale_row_count(100_000, scale), class_count)
    if options.get("criterion") == "poisson":
        y = np.exp(y / 4)
    baseline_calls = {"sklearn": baselines.make_sklearn_call(x, y, **({"max_depth": 8} | options))}
    return Trial(
        make_growth_call(strategy, x, y),
        baseline_calls | {"cart": make_growth_call(CART, x, y)},
        describe_leaf_count,
    )


GROUP = "Criteria: 100,000 x 20, depth 8"
for criterion in pc.variance_impurity, pc.misclassification, pc.phi, pc.phi_of_parent:
    make_trial = partial(make_strategy_trial, evolve(CART, criterion=criterion), 2, {})
    add_scaling_row(GROUP, criterion.name, make_trial, targets={"sklearn": 1})
for criterion in pc.gini, pc.misclassification, pc.twoing, pc.ordered_twoing:
    make_trial = partial(make_strategy_trial, evolve(CART, criterion=criterion), 5, {})
    add_scaling_row(GROUP, f"{criterion.name}, 5 classes", make_trial, targets={"sklearn": 1})
for name, criterion, class_count, options, targets in [
    ("poisson", pc.poisson, 0, {"criterion": "poisson"}, {"sklearn": 1}),
    ("a custom impurity", cubic, 2, {}, {"sklearn": 4, "cart": 0.4}),
    ("a custom impurity, 5 classes", cubic, 5, {}, {"sklearn": 1}),
    ("a custom table score that makes six arrays per call", hellinger, 2, {}, {}),
    ("custom row statistics", CUSTOM_STATISTICS, 0, {}, {"sklearn": 1}),
]:
    make_trial = partial(
        make_strategy_trial, evolve(CART, criterion=criterion), class_count, options
    )
    add_scaling_row(
        GROUP, name, make_trial, targets, trace_memory=criterion not in (cubic, hellinger)
    )

GROUP = "Growers: 100,000 x 20, depth 8"
UNLIMITED = {"max_depth": None, "max_leaf_nodes": 256}
make_trial = partial(make_strategy_trial, pc.best_first(pc.cart(), 256), 2, UNLIMITED)
add_scaling_row(GROUP, "best-first to 256 leaves, any depth", make_trial, targets={"sklearn": 3})
for name, strategy, options in [
    ("4 random columns", pc.random_columns(CART, 4), {"max_features": 4}),
    ("random thresholds", pc.random_cuts(CART), {"splitter": "random"}),
    ("monotonic", pc.monotonic(CART, {"x0": 1}), {"monotonic_cst": [1] + [0] * 19}),
    ("id3()", pc.id3(max_depth=8), {"criterion": "entropy"}),
    ("c45()", pc.c45(max_depth=8), {"criterion": "entropy"}),
    ("priors and loss", evolve(CART, priors=[0.7, 0.3], loss=[[0, 1], [3, 0]]), {}),
    ("chi-square stopping", evolve(CART, refine=pc.Significant()), {}),
    ("MDL stopping", evolve(CART, refine=pc.shortens_description), {}),
    (
        "a custom stopping rule",
        evolve(CART, stop=(*CART.stop, pc.StopIf(lambda n: len(n) < 9))),
        {},
    ),
    (
        "a custom select step",
        evolve(CART, select=pc.Select(lambda _, candidates: candidates[0])),
        {},
    ),
    ("linear questions", evolve(CART, propose=pc.Together(pc.Search(), pc.LinearCuts())), {}),
]:
    add_scaling_row(
        GROUP, name, partial(make_strategy_trial, strategy, 2, options), targets={"sklearn": 1}
    )
make_trial = partial(make_strategy_trial, evolve(CART, finish=pc.LinearLeaves()), 0, {})
add_scaling_row(GROUP, "linear leaves", make_trial, targets={"sklearn": 1})


def make_multi_target_trial(scale):
    x, y = tables.make_continuous(scale_row_count(100_000, scale), 0)
    y = np.column_stack([y, y * x[:, 3], x[:, 4] + x[:, 5]])
    return Trial(
        make_growth_call(CART, x, y),
        {"sklearn": baselines.make_sklearn_call(x, y, max_depth=8)},
        describe_leaf_count,
    )


def make_windowing_trial(scale):
    x = np.random.default_rng(0).integers(0, 3, (scale_row_count(100_000, scale), 10))
    data = pc.dataset(x.astype(float), (x[:, 0] == x[:, 1]) | (x[:, 2] == 0))
    return Trial(
        lambda: pc.grow_windowed(pc.id3(), data),
        {"grow": lambda: pc.grow(pc.id3(), data)},
        describe_leaf_count,
    )


def make_cls_trial(scale):
    frame, y = tables.make_text_frame(scale_row_count(100_000, scale))
    frame = frame.filter(like="t")
    return Trial(
        make_growth_call(pc.cls(max_depth=3), frame, y),
        {"id3": make_growth_call(pc.id3(max_depth=3), frame, y)},
        describe_leaf_count,
    )


def make_nominal_search_trial(nominal, class_count, scale):
    frame, y = (
        tables.make_text_frame(scale_row_count(100_000, scale))[0],
        tables.make_continuous(scale_row_count(100_000, scale), class_count, 12)[1],
    )
    strategy = evolve(CART, propose=pc.Search(nominal=nominal))
    baseline = baselines.make_sklearn_call(tables.encode_frame(frame), y, max_depth=8)
    return Trial(make_growth_call(strategy, frame, y), {"sklearn": baseline}, describe_leaf_count)


for nominal, class_count in (pc.EachValue, 2), (pc.OneAgainstRest, 2), (pc.Subsets, 5):
    name = f"{nominal.__name__}(), 6 of 12 columns text, {class_count} classes"
    add_scaling_row(
        GROUP,
        name,
        partial(make_nominal_search_trial, nominal(), class_count),
        targets={"sklearn": 1},
    )
add_scaling_row(GROUP, "three targets", make_multi_target_trial, targets={"sklearn": 1})
add_scaling_row(GROUP, "windowing, 10 columns of 3 values", make_windowing_trial)
add_scaling_row(GROUP, "cls(), 6 text columns, depth 3", make_cls_trial)


def make_missing_values_trial(strategy, train, scale):
    x, y = tables.make_continuous(scale_row_count(20_000, scale))
    x = tables.add_missing_values(x, 0.3)
    return Trial(
        make_growth_call(strategy, x, y, train=train),
        {"sklearn": baselines.make_sklearn_call(x, y)},
        describe_leaf_count,
    )


for name, strategy, train in [
    ("Surrogates()", pc.cart(), pc.grow),
    ("Majority()", pc.cart(missing=pc.Majority()), pc.grow),
    ("grow(c45())", pc.c45(), pc.grow),
    ("fit(c45()), with raising", pc.c45(), pc.fit),
]:
    add_scaling_row(
        "30% missing: 20,000 x 20, fully grown",
        name,
        partial(make_missing_values_trial, strategy, train),
    )


def make_single_step_trial(operation, scale):
    """Time `operation(data, split)` on a new dataset, against growing a stump on one."""
    x, y = tables.make_continuous(scale_row_count(100_000, scale))
    stump = make_growth_call(pc.cart(max_depth=1), x, y)
    split = stump().root
    return Trial(lambda: operation(pc.dataset(x, y), split), {"stump": stump})


for name, operation in [
    ("summarise", lambda data, _: pc.summarise(CART, data)),
    ("candidates", lambda data, _: pc.candidates(CART, data)),
    ("best_split", lambda data, _: pc.best_split(CART, data)),
    ("partition", pc.partition),
    ("measures.gain_ratio", lambda data, _: pc.measures.gain_ratio(data, "x0")),
]:
    add_scaling_row("Single steps: 100,000 x 20", name, partial(make_single_step_trial, operation))


def make_ctree_trial(class_count, scale):
    x, y = tables.make_continuous(scale_row_count(100_000, scale), class_count)
    return Trial(
        make_growth_call(pc.ctree(max_depth=6), x, y),
        {"partykit": baselines.make_partykit_call(x, y, 6)},
        describe_leaf_count,
    )


for name, class_count in ("two classes", 2), ("regression", 0):
    make_trial = partial(make_ctree_trial, class_count)
    add_scaling_row("ctree: 100,000 x 20, depth 6", name, make_trial, targets={"partykit": 10})
