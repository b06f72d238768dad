"""Show the doctests that end docstrings as code in the API reference."""

import re
from typing import Any

import griffe

DOCTEST_PATTERN = re.compile(r"^>>> .*", re.DOTALL | re.MULTILINE)


class Fences(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = DOCTEST_PATTERN.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)
