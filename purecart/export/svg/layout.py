"""Tidy tree layout along the breadth axis (Reingold and Tilford, 1981)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class _Contour(NamedTuple):
    """One side of a subtree's outline: `offset + coordinates[k]` per depth, deepest first."""

    coordinates: list[float]
    offset: float

    def shift(self, distance: float) -> _Contour:
        return _Contour(self.coordinates, self.offset + distance)

    def merge(self, occluded: _Contour) -> _Contour:
        """Return this contour, extended by the deeper part of `occluded`. Both are consumed."""
        count = len(self.coordinates)
        if count >= len(occluded.coordinates):
            return self
        occluded.coordinates[-count:] = [
            x + self.offset - occluded.offset for x in self.coordinates
        ]
        return occluded

    def add_root(self, coordinate: float) -> _Contour:
        """Append the coordinate of the subtree's root, in place."""
        self.coordinates.append(coordinate - self.offset)
        return self


def compute_centres(
    children: Mapping[int, Sequence[int]], breadths: Mapping[int, float], gap: float
) -> dict[int, float]:
    """Return the centre of each node, with the root at 0, in linear time.

    Subtrees are pushed together until they are `gap` apart at some depth, and each parent is
    centred between its first and last child. `breadths` lists parents before their children.
    """
    contours: dict[int, tuple[_Contour, _Contour]] = {}
    shifts: dict[int, float] = {}
    for node in reversed(list(breadths)):
        left, right = _Contour([], 0.0), _Contour([], 0.0)
        if child_indices := children.get(node):
            (left, right), child_centres = contours.pop(child_indices[0]), [0.0]
            for child in child_indices[1:]:
                child_left, child_right = contours.pop(child)
                facing = zip(
                    reversed(right.coordinates), reversed(child_left.coordinates), strict=False
                )
                child_centre = (
                    max(a - b for a, b in facing) + right.offset - child_left.offset + gap
                )
                left, right = (
                    left.merge(child_left.shift(child_centre)),
                    child_right.shift(child_centre).merge(right),
                )
                child_centres.append(child_centre)
            middle = child_centres[-1] / 2
            shifts.update(
                (child, x - middle) for child, x in zip(child_indices, child_centres, strict=True)
            )
            left, right = left.shift(-middle), right.shift(-middle)
        contours[node] = left.add_root(-breadths[node] / 2), right.add_root(breadths[node] / 2)
    centres = {0: 0.0}
    for node in breadths:
        centres.update((child, centres[node] + shifts[child]) for child in children.get(node, ()))
    return centres
