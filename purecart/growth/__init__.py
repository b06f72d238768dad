"""Growth, and the steps that strategies are made of.

Read `recursive.py` first, then `grow.py` and `pipeline.py`. `strategy.py` lists the fields, and the
steps of each are in `stop.py`, `propose.py`, `select.py`, `refine.py`, `missing.py` and `ties.py`.
"""

from purecart.engine.storage import Binned, Exact
from purecart.growth.best_first import KeepBest, LeafBudgetStop, best_first
from purecart.growth.candidates import Candidates, Choices
from purecart.growth.frontier import Frontier
from purecart.growth.grow import grow
from purecart.growth.grow_many import grow_many
from purecart.growth.independence_test import IndependenceTest
from purecart.growth.min_share import MinShare
from purecart.growth.missing import Fractional, LearnedSide, Majority, Surrogates
from purecart.growth.monotonic import Clip, ExcludeConstrainedSurrogates, Monotonic, monotonic
from purecart.growth.partial import Partial
from purecart.growth.propose import EachValue, OneAgainstRest, Search, Subsets, Thresholds
from purecart.growth.random_splits import RandomColumns, RandomCuts, random_columns, random_cuts
from purecart.growth.recursive import grow_node
from purecart.growth.refine import on_training_values
from purecart.growth.select import (
    LevelPenalty,
    MinDecrease,
    MinGain,
    at_least_average_gain,
    charge_for_cuts,
    enough_rows_to_cut,
    gain_ratio,
    on_known_rows,
)
from purecart.growth.stop import MaxDepth, MinPercent, MinSize, is_pure
from purecart.growth.strategy import Strategy
from purecart.growth.ties import by_name, by_position
from purecart.leaf_models.leaf_model import LeafModel

__all__ = [
    "Binned",
    "Candidates",
    "Choices",
    "Clip",
    "EachValue",
    "Exact",
    "ExcludeConstrainedSurrogates",
    "Fractional",
    "Frontier",
    "IndependenceTest",
    "KeepBest",
    "LeafBudgetStop",
    "LeafModel",
    "LearnedSide",
    "LevelPenalty",
    "Majority",
    "MaxDepth",
    "MinDecrease",
    "MinGain",
    "MinPercent",
    "MinShare",
    "MinSize",
    "Monotonic",
    "OneAgainstRest",
    "Partial",
    "RandomColumns",
    "RandomCuts",
    "Search",
    "Strategy",
    "Subsets",
    "Surrogates",
    "Thresholds",
    "at_least_average_gain",
    "best_first",
    "by_name",
    "by_position",
    "charge_for_cuts",
    "enough_rows_to_cut",
    "gain_ratio",
    "grow",
    "grow_many",
    "grow_node",
    "is_pure",
    "monotonic",
    "on_known_rows",
    "on_training_values",
    "random_columns",
    "random_cuts",
]
