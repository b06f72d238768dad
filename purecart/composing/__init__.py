"""Single steps of growth, adapters for per-node functions, other algorithms, and editing."""

from purecart.composing import measures
from purecart.composing.adapters import Propose, Select, StopIf
from purecart.composing.hunt import SelectByColumn, choose_first_column, cls
from purecart.composing.inspection import inspect_node
from purecart.composing.node_table import to_frame
from purecart.composing.steps import candidates
from purecart.composing.windowing import grow_windowed
from purecart.editing.node_map import map_nodes
from purecart.editing.paths import rows_at
from purecart.editing.refit import build, refit
from purecart.editing.subtrees import force, graft, regrow, snip
from purecart.growth.recursive import best_split, partition, summarise
from purecart.growth.refine import Significant, shortens_description
from purecart.growth.together import Together
from purecart.linear.cuts import LinearCuts
from purecart.linear.leaves import LinearLeaves

__all__ = [
    "LinearCuts",
    "LinearLeaves",
    "Propose",
    "Select",
    "SelectByColumn",
    "Significant",
    "StopIf",
    "Together",
    "best_split",
    "build",
    "candidates",
    "choose_first_column",
    "cls",
    "force",
    "graft",
    "grow_windowed",
    "inspect_node",
    "map_nodes",
    "measures",
    "partition",
    "refit",
    "regrow",
    "rows_at",
    "shortens_description",
    "snip",
    "summarise",
    "to_frame",
]
