"""The key of the disk cache: a hash of all the source that a compiled function depends on."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

_IMPORT = re.compile(r"^from (purecart\.(?:kernels|arrays)[\w.]*) import ([\w, ]*)", re.MULTILINE)


def hash_sources(*functions: Callable[..., Any]) -> str:
    """Hash the modules that define `functions`, and the kernel modules that those import."""
    module_names = {__name__, "purecart.kernels.jit"}
    pending = [*module_names, *(function.__globals__["__name__"] for function in functions)]
    while pending:
        module_names.add(name := pending.pop())
        pending += _list_imports(name) - module_names
    return hashlib.sha256("".join(map(_read_source, sorted(module_names))).encode()).hexdigest()


@cache
def _read_source(module_name: str) -> str:
    loader: Any = sys.modules[module_name].__loader__
    return str(loader.get_source(module_name))


@cache
def _list_imports(module_name: str) -> frozenset[str]:
    # Constants are compiled in, and only the import statement shows where they come from.
    candidates = [
        candidate
        for package, names in _IMPORT.findall(_read_source(module_name))
        for candidate in (package, *(f"{package}.{name}" for name in names.split(", ")))
    ]
    return frozenset(filter(sys.modules.__contains__, candidates))
