"""The recipes of docs/cookbook.md, for its tests and benchmarks."""

import re
from functools import cache

from tests.test_docs import BLOCK, ROOT

SECTIONS = re.split(r"^## ", (ROOT / "docs" / "cookbook.md").read_text("utf-8"), flags=re.MULTILINE)
#: The first code block of each section, by the name of the strategy that it defines.
RECIPES = {
    re.search(r"^(\w+_tree) = ", code, re.MULTILINE)[1]: code
    for code in (BLOCK.search(section)[1] for section in SECTIONS[1:])
}
CLASSIFIERS = "constrained_tree", "tsallis_tree"


@cache
def load_recipe(name):
    namespace = {"__name__": "__main__"}
    exec(RECIPES[name], namespace)
    return namespace
