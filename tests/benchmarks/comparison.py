"""Time two checkouts of purecart on the core rows, in turns, each in its own subprocess.

This module must not import purecart: a subprocess imports it before it selects its checkout.
"""

import importlib
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path

from tests.benchmarks import timing
from tests.benchmarks.rows import ROWS, SelfMeasured

THIS_CHECKOUT = Path(__file__).parents[2]
#: A 10% difference needs more turns of a slow call than a comparison with a baseline does.
MAX_SECONDS = 10

_worker_state = {}


@cache
def _import_checkout(checkout):
    sys.path.insert(0, str(checkout))
    importlib.import_module("tests.benchmarks.core")
    timing.disable_interpreter()


def _prepare_row(checkout, row_index, scale):
    _import_checkout(checkout)
    _worker_state.clear()
    trial = _worker_state["trial"] = ROWS[row_index].make_trial(scale)
    timing.warm_up(trial)


def _measure_turn():
    return timing.measure_turn(_worker_state["trial"].call)


def _run_turn(executor):
    return executor.submit(_measure_turn).result()


@contextmanager
def open_comparison(other_checkout, scale, turn_count):
    """Yield a function from a core row to its measurements, under the keys "this" and "other"."""
    checkouts = {"this": THIS_CHECKOUT, "other": other_checkout.resolve()}
    context = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        executors = {
            name: stack.enter_context(ProcessPoolExecutor(1, context)) for name in checkouts
        }

        def compare_row(row):
            for name, executor in executors.items():
                executor.submit(_prepare_row, checkouts[name], ROWS.index(row), scale).result()
            calls = {
                name: SelfMeasured(partial(_run_turn, executor))
                for name, executor in executors.items()
            }
            return timing.measure_in_turns(calls, turn_count, MAX_SECONDS)[0]

        yield compare_row
