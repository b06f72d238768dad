"""Pausing Python's cyclic garbage collector during work that allocates many objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def pause_gc() -> Iterator[None]:
    """Disable the cyclic garbage collector, which would scan the new objects repeatedly."""
    was_enabled = gc.isenabled()
    # Only a thread that will enable it again may disable it: another may be about to enable it.
    if was_enabled:
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
