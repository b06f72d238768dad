"""Measure the time and memory of calls."""

import gc
import time
import tracemalloc
from collections import defaultdict
from contextlib import suppress

from tests.benchmarks.rows import SelfMeasured, UnavailableError

#: In one turn, a call is repeated until it has run for this long.
TURN_SECONDS = 0.3
#: A call that takes longer than this is preceded by a full garbage collection.
MIN_SECONDS_FOR_GC = 0.02


def disable_interpreter():
    """Make small inputs run compiled kernels too. Older checkouts always do."""
    with suppress(ModuleNotFoundError):
        from purecart.kernels.tiering import start_compiling

        start_compiling()


def warm_up(trial):
    """Run purecart's call once, to exclude compilation from its time, and return its result."""
    return None if isinstance(trial.call, SelfMeasured) else trial.call()


def measure_turn(call):
    """Return the minimum time of a call over one turn, or its own measurement."""
    if isinstance(call, SelfMeasured):
        return call.measure()
    durations, deadline = [], time.perf_counter() + TURN_SECONDS
    while not durations or time.perf_counter() < deadline:
        if not durations or durations[-1] > MIN_SECONDS_FOR_GC:
            gc.collect()
        start_time = time.perf_counter()
        result = call()
        durations.append(time.perf_counter() - start_time)
        del result  # Deallocation is not timed.
    return min(durations)


def measure_in_turns(calls, turn_count, max_seconds=3):
    """Return each call's minimum measurement, and the errors of the unavailable calls, by name.

    The calls alternate, so that a change in machine load affects all of them. A call gets no
    further turn once its turns have taken `max_seconds`.
    """
    measurements, errors, elapsed_seconds = defaultdict(list), {}, defaultdict(float)
    for _ in range(turn_count):
        for name, call in calls.items():
            if name in errors or elapsed_seconds[name] > max_seconds:
                continue
            start_time = time.perf_counter()
            try:
                measurement = measure_turn(call)
            except UnavailableError as error:
                errors[name] = error
            else:
                measurements[name].append(measurement)
            elapsed_seconds[name] += time.perf_counter() - start_time
    return {name: min(values) for name, values in measurements.items()}, errors


def measure_traced_peak(call):
    """Return the peak number of bytes that Python and numpy allocate during a call."""
    gc.collect()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
