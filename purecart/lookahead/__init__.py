"""Trees of lower training loss than greedy growth gives, under a depth limit or a leaf budget."""

from purecart.lookahead.selection import CrossValidatedSelection
from purecart.lookahead.step import Lookahead, with_lookahead

__all__ = ["CrossValidatedSelection", "Lookahead", "with_lookahead"]
