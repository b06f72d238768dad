"""Bounds on the size of what `print` and `repr` show."""

import re
from collections.abc import Sequence

from purecart.data.schema import MAX_SHOWN_LEVELS, SHOWN_LEVEL_COUNT

#: A tree or rule list with more leaves than this is abbreviated to `SHOWN_LEAF_COUNT`.
MAX_SHOWN_LEAVES, SHOWN_LEAF_COUNT = 200, 40
#: A longer line is abbreviated to `SHOWN_END_LENGTH` characters at each end.
MAX_LINE_LENGTH, SHOWN_END_LENGTH = 4000, 200

_LITERAL = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_LEVEL = re.compile(rf"""(?:{_LITERAL})|[^ ,{{}}'"][^,{{}}]*+""")
# Literals are matched first, so that the braces inside them are skipped.
_LEVEL_SET = re.compile(rf"""{_LITERAL}|\{{((?:{_LITERAL}|[^{{}}'"])*+)\}}""")


def abbreviate_lines(lines: Sequence[str], hint: str, *, is_partial: bool = False) -> str:
    """Join `lines`, with long level sets and long lines abbreviated.

    `hint` is appended if anything was abbreviated, or if `lines` is itself only a part.
    """
    abbreviated = list(map(abbreviate_line, lines))
    return "\n".join([*abbreviated, hint] if is_partial or abbreviated != list(lines) else lines)


def abbreviate_line(line: str) -> str:
    """Abbreviate the long level sets of `line`, and then its middle if it is still too long."""
    line = _LEVEL_SET.sub(_abbreviate_level_set, line)
    if len(line) <= MAX_LINE_LENGTH:
        return line
    return f"{line[:SHOWN_END_LENGTH]} … {line[-SHOWN_END_LENGTH:]}"


def _abbreviate_level_set(match: re.Match[str]) -> str:
    levels = _LEVEL.findall(match[1] or "")
    if len(levels) <= MAX_SHOWN_LEVELS:
        return match[0]
    shown = ", ".join(levels[:SHOWN_LEVEL_COUNT])
    return f"{{{shown}, … {len(levels) - SHOWN_LEVEL_COUNT:,} more}}"
