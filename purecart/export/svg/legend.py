"""The legend of an SVG: the target's name and the meaning of the colours."""

from purecart.export.node_labels import NodeFormatter
from purecart.export.palette import OTHER_COLOUR, Palette, get_value_colour
from purecart.export.svg.text_metrics import (
    MUTED_COLOUR,
    Font,
    Line,
    escape_invisible,
    render_rectangle,
    render_tooltip,
    wrap_text,
)

_TITLE_FONT, _ENTRY_FONT, _NOTE_FONT = Font(15, bold=True), Font(12), Font(11, MUTED_COLOUR)
_ROW_HEIGHT, _COLOUR_BAR_WIDTH, _COLOUR_BAR_STEPS = 22, 144, 48


def render_legend(
    formatter: NodeFormatter, palette: Palette, notes: list[str], width: float
) -> tuple[str, float, float]:
    """Return the legend's elements, width and height, wrapping at `width` where possible."""
    names = ", ".join(
        escape_invisible(target.name) for target in formatter.tree._output_schema.targets
    )
    [title] = wrap_text(names, _TITLE_FONT, width - 20, 1)
    items = [
        (render_tooltip(formatter.target_label) + title.render(0, -2, "start"), title.width + 4)
    ]
    items += (
        _render_class_entries(formatter, palette)
        if palette.class_colours
        else [_render_colour_bar(formatter, palette)]
    )
    parts, x, y, max_width = [], 0.0, 0.0, 0.0
    for elements, item_width in items:
        if x and x + item_width > width:
            x, y = 0.0, y + _ROW_HEIGHT
        parts.append(f'<g transform="translate({x:.1f} {y})">{elements}</g>')
        max_width, x = max(max_width, x + item_width), x + item_width + 12
    y += _ROW_HEIGHT
    for line in (line for note in notes for line in wrap_text(note, _NOTE_FONT, width - 12, 3)):
        parts.append(line.render(0, y, "start"))
        max_width, y = max(max_width, line.width), y + _NOTE_FONT.height + 2
    return "".join(parts), max_width, y


def _render_class_entries(formatter: NodeFormatter, palette: Palette) -> list[tuple[str, float]]:
    """Return the elements and the width of each class's swatch and name."""
    class_colours = zip(formatter.tree.classes, palette.class_colours, strict=True)
    entries = [
        (escape_invisible(str(label)), colour)
        for label, colour in class_colours
        if colour != OTHER_COLOUR
    ]
    if other_count := palette.class_colours.count(OTHER_COLOUR):
        entries.append((f"{other_count:,} more", OTHER_COLOUR))
    items = []
    for name, colour in entries:
        [line] = wrap_text(name, _ENTRY_FONT, 280, 1)
        swatch = render_rectangle(0, 2.5, 12, 12, f'rx="3" fill="{colour}"')
        items.append((render_tooltip(name) + swatch + line.render(17, 1, "start"), line.width + 17))
    return items


def _render_colour_bar(formatter: NodeFormatter, palette: Palette) -> tuple[str, float]:
    """Return the first target's colour bar, in steps, as a gradient's id could clash in a page."""
    low, high = (
        Line(formatter.format_values([end]), _ENTRY_FONT) for end in (palette.low, palette.high)
    )
    start, step = low.width + 6, _COLOUR_BAR_WIDTH / _COLOUR_BAR_STEPS
    parts = [
        low.render(start - 6, 1, "end"),
        high.render(start + _COLOUR_BAR_WIDTH + 7, 1, "start"),
    ]
    for index in range(_COLOUR_BAR_STEPS):
        colour = get_value_colour(index / (_COLOUR_BAR_STEPS - 1))
        parts.append(
            render_rectangle(
                start + index * step, 4, _COLOUR_BAR_WIDTH - index * step, 9, f'fill="{colour}"'
            )
        )
    return "".join(parts), start + _COLOUR_BAR_WIDTH + 7 + high.width
