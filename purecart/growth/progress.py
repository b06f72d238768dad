"""One progress bar for all the trees of a call."""

import sys
import time
from typing import Any, Self

import numpy as np
lazy from tqdm import tqdm

from purecart.growth.frontier import Frontier

#: With `progress=None`, the bar appears after this many seconds.
PROGRESS_DELAY_SECONDS = 2.0

_BAR_FORMAT = "Growing {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
_COUNTER_FORMAT = "Growing {elapsed}{postfix}"


class ProgressBar:
    """Counts finished trees. It draws text, which a notebook shows without ipywidgets.

    Leaving a `with` block erases the bar. After that, and in a pickled copy, it draws nothing.

    Args:
        progress: The argument of `grow`.
        tree_count: The expected number of trees, or 0 if that is unknown.
    """

    def __init__(self, progress: bool | None, tree_count: int = 1) -> None:
        self._is_enabled, self._is_forced = progress is not False, bool(progress)
        self._start_time = time.monotonic() + (0 if progress else PROGRESS_DELAY_SECONDS)
        self._expected_count, self._finished_count = tree_count, 0
        self._bar: tqdm[Any] | None = None

    def __reduce__(self) -> tuple[type[ProgressBar], tuple[bool]]:
        return ProgressBar, (False,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_enabled = False
        if self._bar is not None:
            self._bar.close()

    def add_finished_trees(self, count: int) -> None:
        """Record that `count` more trees are complete."""
        self._finished_count += count

    def show_frontier(self, frontier: Frontier) -> None:
        """Draw the bar if it is due, given the next `frontier` of the trees that are growing."""
        if not self._is_enabled or time.monotonic() < self._start_time:
            return
        if self._bar is None:
            self._is_enabled = self._is_forced or _is_interactive()
            if not self._is_enabled:
                return
            bar_format = _BAR_FORMAT if self._expected_count else _COUNTER_FORMAT
            self._bar = tqdm(total=1, bar_format=bar_format, leave=False, miniters=0)
        growing_count = len(frontier.setting.trainings)
        total_count = max(self._expected_count, self._finished_count + growing_count)
        completed = self._finished_count + growing_count * _estimate_completed_fraction(frontier)
        counts = f"{self._finished_count:,}" + f"/{total_count:,}" * bool(self._expected_count)
        status = f"{counts} trees, depth {frontier.depth}, {len(frontier):,} nodes"
        is_first_update = not self._bar.postfix
        self._bar.n = max(self._bar.n, completed / total_count)
        self._bar.set_postfix_str(status, refresh=is_first_update)
        self._bar.update(0)


def _is_interactive() -> bool:
    """Return whether standard error is a terminal, or this process is a notebook's kernel."""
    ipython = sys.modules.get("IPython")
    is_notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    return is_notebook or (sys.stderr is not None and sys.stderr.isatty())


def _estimate_completed_fraction(frontier: Frontier) -> float:
    """Return the fraction of the work that is done, if every split halves its node's rows."""
    row_counts, totals = frontier.rows, frontier.setting.get_training_stat("row_count")
    total_work = max(1.0, (totals * np.log2(totals)).sum())
    return float(1 - (row_counts * np.log2(row_counts)).sum() / total_work)
