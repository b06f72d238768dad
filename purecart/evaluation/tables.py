"""Results as printed tables."""

from collections.abc import Iterable, Sequence
from typing import Any

#: Columns of equal length, by name.
type Table = dict[str, list[Any]]


def format_table(header: Iterable[object], rows: Iterable[Sequence[object]]) -> str:
    """Align the first column left and the others right. Floats get 4 significant digits."""
    cells = [list(map(_format_cell, row)) for row in (list(header), *rows)]
    first_width, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(
        "  ".join([first.ljust(first_width), *map(str.rjust, others, widths, strict=True)]).rstrip()
        for first, *others in cells
    )


def _format_cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
