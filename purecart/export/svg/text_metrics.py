"""SVG text and rectangle elements, and text widths estimated without a font file."""

import re
import unicodedata
from functools import lru_cache
from html import escape
from typing import NamedTuple

TEXT_COLOUR, MUTED_COLOUR = "#1f2933", "#5b6673"

# Widths in ems of DejaVu Sans, rounded up: it is the widest font that "sans-serif" commonly means.
_CHARACTER_WIDTHS = {
    **dict.fromkeys(" .,:;'|/\\IijlJ", 0.34),
    **dict.fromkeys('!"()-[]frt', 0.44),
    **dict.fromkeys("csz?", 0.55),
    **dict.fromkeys("#&+<=>^~≤≥→w", 0.84),
    **dict.fromkeys("%@MWm…", 1.0),
}
_WORDS = re.compile(r"[^ _-]+[ _-]?|-[^ _-]*[ _]?|[ _]")


class Font(NamedTuple):
    """A size in pixels, a colour and a weight."""

    size: float
    colour: str = TEXT_COLOUR
    bold: bool = False

    @property
    def height(self) -> float:
        """The line height in pixels."""
        return round(self.size * 1.3)

    def measure(self, text: str) -> float:
        """Return an upper bound on the width of `text` in common fonts."""
        return sum(map(_get_width_in_ems, text)) * self.size * (1.13 if self.bold else 1)


class Line(NamedTuple):
    """A line of text."""

    text: str
    font: Font

    @property
    def width(self) -> float:
        """The width to reserve for the line."""
        return self.font.measure(self.text)

    def render(self, x: float, top: float, anchor: str = "middle") -> str:
        """Return the SVG element of the line, with its top edge at `top`."""
        size, colour, bold = self.font
        weight = ' font-weight="bold"' if bold else ""
        return (
            f'<text x="{x:.1f}" y="{top + size:.1f}" font-size="{size}" fill="{colour}" '
            f'text-anchor="{anchor}"{weight}>{escape(self.text, False)}</text>'
        )


@lru_cache(maxsize=4096)
def _get_width_in_ems(character: str) -> float:
    if character in _CHARACTER_WIDTHS:
        return _CHARACTER_WIDTHS[character]
    if character.isascii():
        return 0.76 if character.isupper() else 0.64
    if unicodedata.combining(character):
        return 0.0
    if unicodedata.category(character) == "So":
        return 1.3
    is_wide = unicodedata.east_asian_width(character) in "WF"
    return 1.0 if is_wide or character.isupper() or character > "\u052f" else 0.76


def escape_invisible(text: str) -> str:
    """Return `text`, as a Python literal if any of it would be invisible."""
    return text if text.isprintable() and text == text.strip() != "" else repr(text)


@lru_cache(maxsize=4096)
def wrap_text(text: str, font: Font, width: float, max_lines: int) -> tuple[Line, ...]:
    """Wrap `text` to `width`, at word boundaries if possible, and elide it after `max_lines`."""
    lines: list[Line] = []
    line, line_width = "", 0.0
    for match in _WORDS.finditer(text):
        word = match.group()
        for token in [word] if font.measure(word.rstrip()) <= width else word:
            if line and line_width + font.measure(token.rstrip()) > width:
                if len(lines) == max_lines - 1:
                    return (*lines, Line(line.rstrip() + "…", font))
                lines.append(Line(line.rstrip(), font))
                line, line_width = "", 0.0
            line, line_width = line + token, line_width + font.measure(token)
    return (*lines, Line(line, font)) if line else tuple(lines)


def render_rectangle(x: float, y: float, width: float, height: float, style: str) -> str:
    """Return a rectangle; `style` holds its other attributes."""
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" {style}/>'


def render_tooltip(text: str) -> str:
    """Return the element that shows `text` when the pointer hovers over its parent."""
    return f"<title>{escape(text, False)}</title>"
