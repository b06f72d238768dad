"""Time purecart against its baselines, or against another checkout of purecart."""

import argparse
import importlib
import pkgutil
import re
import sys
import time
import traceback
from functools import partial
from pathlib import Path

from tests.benchmarks import comparison, core, extended, report, timing  # noqa: F401
from tests.benchmarks.rows import ROWS, UnavailableError


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    add_option = parser.add_argument
    add_option("pattern", nargs="?", default="", help="a regular expression for 'group: name'")
    add_option("--scale", type=float, default=1, help="multiply the tables' row counts by this")
    add_option("--turns", type=int, default=3, help="the maximum number of turns per call")
    add_option("--no-baselines", action="store_true", help="time purecart only")
    add_mode = parser.add_mutually_exclusive_group().add_argument
    add_mode("--all", action="store_true", help="add the extended rows: about two hours")
    add_mode("--write", action="store_true", help="rewrite the results in docs/performance.md")
    add_mode("--against", type=Path, metavar="PATH", help="compare with the checkout at PATH")
    options = parser.parse_args()
    if options.write and (options.pattern or options.no_baselines or options.scale != 1):
        parser.error("--write needs the full run; remove the pattern, --scale and --no-baselines")
    if options.against and not (options.against / "purecart" / "__init__.py").exists():
        parser.error(f"--against {options.against} has no purecart/__init__.py")
    if options.turns < 1 or options.scale <= 0:
        parser.error(f"--turns {options.turns} and --scale {options.scale} must be positive")
    return options


def select_rows(options):
    if options.all:
        for module in pkgutil.iter_modules(extended.__path__, f"{extended.__name__}."):
            importlib.import_module(module.name)
    return [row for row in ROWS if re.search(options.pattern, f"{row.group}: {row.name}")]


def measure_row(options, row):
    trial = row.make_trial(options.scale)
    note = trial.describe(timing.warm_up(trial))
    calls = {"purecart": trial.call} | ({} if options.no_baselines else trial.baselines)
    measurements, errors = timing.measure_in_turns(calls, options.turns)
    value = measurements.pop("purecart")
    notes = [note, *(f"skipped {error}" for error in errors.values())]
    if row.check_scaling:
        larger_call = row.make_trial(10 * options.scale).call
        scaling = f"at 10x the rows: {timing.measure_turn(larger_call) / value:.1f}x the time"
        if row.trace_memory:
            factor = timing.measure_traced_peak(larger_call) / timing.measure_traced_peak(
                trial.call
            )
            scaling += f", {factor:.1f}x the memory"
        notes.append(scaling)
    return report.Result(row, value, measurements, "; ".join(filter(None, notes)))


def compare_row(compare_checkouts, row):
    measurements = compare_checkouts(row)
    return report.Comparison(row, measurements["this"], measurements["other"])


def run_rows(rows, run_row):
    """Print and return each row's result. A row that raises does not stop the others."""
    results = []
    for row in rows:
        if not results or results[-1].row.group != row.group:
            print(f"\n{row.group}")
        try:
            result = run_row(row)
        except UnavailableError as error:
            result = report.NotMeasured(row, f"skipped {error}", is_error=False)
        except Exception as error:
            traceback.print_exc()
            result = report.NotMeasured(row, f"failed: {type(error).__name__}", is_error=True)
        print(result.format_line(), flush=True)
        results.append(result)
    return results


def main():
    options, start_time = parse_options(), time.perf_counter()
    rows = select_rows(options)
    print(report.describe_machine())
    if options.against:
        with comparison.open_comparison(options.against, options.scale, options.turns) as compare:
            results = run_rows(rows, partial(compare_row, compare))
    else:
        timing.disable_interpreter()
        results = run_rows(rows, partial(measure_row, options))
    print(f"\n{report.summarise_results(results)}")
    print(f"The run took {time.perf_counter() - start_time:.0f} s.")
    if options.write:
        report.write_page(results)
    return any(isinstance(result, report.NotMeasured) and result.is_error for result in results)


sys.exit(main())
