"""Exports that allocate many objects pause garbage collection."""

import gc

import pytest

import purecart as pc
from tests.export.helpers import make_chain


@pytest.mark.parametrize("export", [pc.to_svg, pc.to_python])
def test_export_pauses_garbage_collection(export):
    tree, phases = make_chain(2000), []
    export(tree)
    gc.collect()
    gc.callbacks.append(lambda phase, _: phases.append(phase))
    try:
        export(tree)
    finally:
        gc.callbacks.pop()
    # One collection may start when the collector resumes.
    assert phases.count("start") <= 1
    assert gc.isenabled()
