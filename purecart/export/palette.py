"""The colours of classes and values in SVG, DOT and plots."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from attrs import frozen

from purecart.tree.tree import Tree

# The first seven are Okabe and Ito's, and the rest from Paul Tol's muted, light and dark schemes.
# Each scheme is safe for colour-blind readers; no twenty colours are, so leaves name their class.
CLASS_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#882255", "#999933", "#44bb99", "#aa4499", "#117733", "#ddcc77"),
    *("#ffaabb", "#bbcc33", "#663333", "#99ddff", "#ee8866", "#225555"),
)
OTHER_COLOUR = "#b4bac2"

# Viridis from light to dark, without its palest yellow, which is illegible on white.
VALUE_COLOURS = ("#bddf26", "#5ec962", "#21918c", "#3b528b", "#440154")


def get_value_colour(position: float) -> str:
    """Return the colour at `position`, from 0 to 1, on the regression colour scale."""
    scaled = position * (len(VALUE_COLOURS) - 1)
    segment = min(int(scaled), len(VALUE_COLOURS) - 2)
    return interpolate_colour(VALUE_COLOURS[segment], VALUE_COLOURS[segment + 1], scaled - segment)


def interpolate_colour(colour: str, other: str, fraction: float) -> str:
    """Return the colour at `fraction` of the distance from `colour` to `other`."""
    channels = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(start + (end - start) * fraction) for start, end in channels).hex()


@lru_cache(maxsize=4096)
def tint_colour(colour: str, strength: float) -> str:
    """Return `colour` mixed with white; a `strength` of 1 leaves it unchanged."""
    return interpolate_colour("#ffffff", colour, strength)


@frozen
class Palette:
    """The colours of one tree's nodes.

    Attributes:
        tree: The tree.
        class_colours: Each class's colour. Beyond 20 classes, the rarest are all grey.
        low: The minimum of the colour scale of the first target, in regression.
        high: Its maximum.
    """

    tree: Tree
    class_colours: tuple[str, ...]
    low: float
    high: float

    @classmethod
    def from_tree(cls, tree: Tree, nodes: Sequence[int] = (0,)) -> Palette:
        """Assign the colours of `tree`, with a colour scale that spans the values of `nodes`."""
        most_frequent = np.argsort(-tree._arrays.summaries.values[0], kind="stable")[
            : len(CLASS_COLOURS)
        ]
        assigned = dict(zip(sorted(most_frequent.tolist()), CLASS_COLOURS, strict=False))
        classes = tuple(assigned.get(label, OTHER_COLOUR) for label in range(len(tree.classes)))
        values = tree._predictions.outputs[np.array(nodes), 0]
        return cls(tree, classes, float(values.min()), float(values.max()))

    def normalise_value(self, node: int) -> float:
        """Return a node's value, scaled so that `low` is 0 and `high` is 1."""
        half_range = self.high / 2 - self.low / 2
        return (
            (self.tree._predictions.outputs.item(node, 0) / 2 - self.low / 2) / half_range
            if half_range
            else 0.5
        )

    def get_colour(self, node: int) -> str:
        """Return the colour of a node's prediction."""
        if self.class_colours:
            return self.class_colours[self.tree._predictions.labels.item(node)]
        return get_value_colour(self.normalise_value(node))

    def get_colour_fractions(self, node: int) -> list[tuple[str, float]]:
        """Return (colour, probability) for a node's classes; in regression, its single colour."""
        if not self.class_colours:
            return [(self.get_colour(node), 1.0)]
        fractions: dict[str, float] = defaultdict(float)
        outputs = self.tree._predictions.outputs[node]
        for label in outputs.nonzero()[0].tolist():
            fractions[self.class_colours[label]] += outputs.item(label)
        return list(fractions.items())
