"""Extended rows for the recipes of docs/cookbook.md."""

from functools import partial

import numpy as np
from attrs import evolve

import purecart as pc
from tests.benchmarks import tables
from tests.benchmarks.rows import Trial, add_row
from tests.benchmarks.trials import describe_leaf_count
from tests.cookbook import CLASSIFIERS, RECIPES, load_recipe


def make_recipe_trial(name, scale):
    """Time one tree of a recipe against `cart` on the same table."""
    x, y = tables.make_continuous(
        tables.scale_row_count(100_000, scale), 2 if name in (*CLASSIFIERS, "boosted_tree") else 0
    )
    event, treated = np.random.default_rng(0).random((2, len(y))) < [[0.8], [0.5]]
    if name == "survival_tree":
        y = np.exp(y / y.std())
    recipe = load_recipe(name)
    if name == "constrained_tree":
        recipe["GROUPS"] = [{f"x{index}" for index in range(start, start + 12)} for start in (0, 8)]
    strategy = evolve(recipe[name], stop=pc.cart(max_depth=6).stop)

    def create_dataset():
        return pc.dataset(x, y, extras={"event": event, "treated": treated})

    def grow_tree(strategy):
        return pc.grow(strategy, create_dataset(), threads=1)

    def boost_once():
        return recipe["fit_boosting"](create_dataset(), 1, strategy)[0]

    return Trial(
        boost_once if name == "boosted_tree" else partial(grow_tree, strategy),
        {"cart": partial(grow_tree, pc.cart(max_depth=6))},
        describe_leaf_count,
    )


for name in RECIPES:
    add_row(
        "Cookbook: 100,000 x 20, depth 6",
        name,
        partial(make_recipe_trial, name),
        targets={"cart": 1 / 5},
        check_scaling=True,
    )
