"""Pausing the garbage collector from several threads."""

import gc

from purecart._gc import pause_gc


def test_collector_is_enabled_after_overlapping_pauses(monkeypatch):
    first, is_enabled = pause_gc(), gc.isenabled
    first.__enter__()

    def read_then_end_first_pause():
        """Simulate a thread switch just after the second pause reads the collector's state."""
        state = is_enabled()
        first.__exit__(None, None, None)
        return state

    with monkeypatch.context() as patch:
        patch.setattr(gc, "isenabled", read_then_end_first_pause)
        with pause_gc():
            pass
    enabled = gc.isenabled()
    gc.enable()
    assert enabled
