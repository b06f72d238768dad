"""The definition of a benchmark row, and the registry of rows."""

from collections.abc import Callable

from attrs import field, frozen


class UnavailableError(Exception):
    """A baseline program or a data set is not installed."""


@frozen
class SelfMeasured:
    """A call that returns its own measurement, such as another program's timer or a peak size."""

    measure: Callable[[], float]


@frozen
class Trial:
    """The purecart call, and the baselines' calls on the same input, by baseline name."""

    call: Callable | SelfMeasured
    baselines: dict = field(factory=dict)
    #: Returns the row's note, given the result of `call`.
    describe: Callable = lambda result: ""


@frozen
class Row:
    """One line of the report."""

    group: str
    name: str
    #: Builds the trial, given a factor for the row count of its tables.
    make_trial: Callable[[float], Trial]
    #: The minimum ratio of a baseline's measurement to purecart's, by baseline name.
    targets: dict = field(factory=dict)
    unit: str = "s"
    #: The maximum of purecart's measurement, in `unit`.
    limit: float | None = None
    #: The maximum ratio of this checkout's measurement to the other's, under `--against`.
    max_slowdown: float = 1.1
    #: Whether to repeat the measurement with ten times the rows.
    check_scaling: bool = False
    #: Whether that check includes memory; tracemalloc is too slow if every call allocates.
    trace_memory: bool = True


ROWS: list[Row] = []


def add_row(group, name, make_trial, targets=(), **options):
    """Register a row. `options` are fields of `Row`."""
    ROWS.append(Row(group, name, make_trial, dict(targets), **options))
