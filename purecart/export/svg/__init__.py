"""The SVG export."""
