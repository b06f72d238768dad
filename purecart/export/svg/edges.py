"""The edges of an SVG: curved bands with one stripe per class."""

import math
from collections.abc import Iterator
from typing import NamedTuple

# Narrower stripes are omitted.
_MIN_STRIPE_WIDTH = 0.4


class Edge(NamedTuple):
    """A band made of a straight segment, a cubic Bezier curve and another straight segment.

    Attributes:
        breadth_coordinates: The centre line on the breadth axis, before and after the curve.
        depth_coordinates: On the depth axis, the start, the curve's start and end, and the end.
        width: The width in pixels.
        is_vertical: Whether the depth axis is y, rather than x.
    """

    breadth_coordinates: tuple[float, float]
    depth_coordinates: tuple[float, float, float, float]
    width: float
    is_vertical: bool

    def render_stripes(self, colour_fractions: list[tuple[str, float]]) -> Iterator[str]:
        """Yield a path per (colour, fraction). Adjacent stripes overlap to avoid seams."""
        min_fraction = min(
            _MIN_STRIPE_WIDTH / self.width, max(fraction for _, fraction in colour_fractions)
        )
        visible = [
            (colour, fraction) for colour, fraction in colour_fractions if fraction >= min_fraction
        ]
        offset, scale = -self.width / 2, self.width / sum(fraction for _, fraction in visible)
        for colour, fraction in visible:
            near, offset = self._compute_outline(offset), offset + fraction * scale
            far = self._compute_outline(min(offset + 1, self.width / 2))[::-1]
            yield f'<path d="M{_format_path(near)}L{_format_path(far)}Z" fill="{colour}"/>'

    def _compute_outline(self, offset: float) -> list[str]:
        """Return the path points at `offset` from the centre line."""
        (source, target), (start, curve_start, curve_end, stop) = (
            self.breadth_coordinates,
            self.depth_coordinates,
        )
        # Shifting the control points keeps the offset exact at the midpoint of the curve.
        angle = math.atan2(2 * (target - source), curve_end - curve_start)
        control = (curve_start + curve_end) / 2 - offset * math.tan(angle / 2) / 0.75
        source, target = source + offset, target + offset
        points = [
            (source, start),
            (source, curve_start),
            (source, control),
            (target, control),
            (target, curve_end),
            (target, stop),
        ]
        return [f"{u:.1f} {v:.1f}" if self.is_vertical else f"{v:.1f} {u:.1f}" for u, v in points]


def _format_path(points: list[str]) -> str:
    return "{}L{}C{} {} {}L{}".format(*points)
