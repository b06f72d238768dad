"""A thread pool for kernels, which release the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from threading import current_thread
from typing import Any, Self
lazy from concurrent.futures import ThreadPoolExecutor
lazy from multiprocessing import current_process

from purecart.arrays import Array
from purecart.errors import check_number

# A cost is an estimated duration in nanoseconds.

#: The least cost that justifies waking an idle thread.
MIN_JOB_COST = 100_000
#: The least cost that justifies starting the threads.
THREAD_START_COST = 600_000
#: KeyboardInterrupt is raised only between kernel calls, so a job is limited to about 30 ms.
MAX_JOB_COST = 30_000_000

#: Processes the items from `start` up to `stop`.
type RangeTask = Callable[[int, int], object]


def get_default_thread_count() -> int:
    """Return the usable cores, capped by OMP_NUM_THREADS, which joblib and Dask set in workers.

    The workers of joblib's other backends are daemons, which get one thread each.
    """
    if current_thread().daemon or current_process().daemon:
        return 1
    core_count, limit = os.process_cpu_count() or 1, os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(core_count, int(limit))) if limit.isdecimal() else core_count


class ThreadPool:
    """Runs jobs on the calling thread and on background threads, which start on first use.

    Leaving a `with` block joins the background threads and frees `thread_buffers`.

    Attributes:
        thread_buffers: Scratch memory that a thread reuses between jobs, by thread identifier.
    """

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None:
            check_number("threads", threads, 1, integer=True)
        self.thread_buffers: dict[int, Any] = {}
        self._thread_count = threads
        self._executor: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._executor is not None:
            self._executor.shutdown(cancel_futures=True)
            self._executor = None
        self.thread_buffers.clear()

    @property
    def thread_count(self) -> int:
        """The maximum number of threads. It is lazy, so that small fits never count the cores."""
        self._thread_count = int(self._thread_count or get_default_thread_count())
        return self._thread_count

    def get_job_count(self, cost: float) -> int:
        """Return the number of jobs among which to divide work of this total `cost`."""
        if cost < (2 * MIN_JOB_COST if self._executor else THREAD_START_COST):
            return 1
        jobs_per_thread = 1 if cost < 4e6 else 4
        parallel_count = min(int(cost // MIN_JOB_COST), self.thread_count * jobs_per_thread)
        return max(1, int(cost // MAX_JOB_COST), parallel_count if self.thread_count > 1 else 1)

    def run_jobs[Job](self, task: Callable[[Job], object], jobs: Sequence[Job]) -> None:
        """Call `task` on every job. The jobs must write to disjoint memory."""
        background_count = min(self.thread_count, len(jobs)) - 1 if len(jobs) > 1 else 0
        queue = iter(jobs)
        if background_count <= 0:
            _consume_jobs(task, queue)
            return
        self._executor = self._executor or ThreadPoolExecutor(self.thread_count - 1, "purecart")
        futures = [
            self._executor.submit(_consume_jobs, task, queue) for _ in range(background_count)
        ]
        _consume_jobs(task, queue)
        for future in futures:
            if not future.cancel():
                future.result()

    def run_ranges(self, task: RangeTask, item_count: int, cost: float) -> None:
        """Call `task(start, stop)` on ranges of equal length that cover `range(item_count)`."""
        job_count = min(self.get_job_count(cost), item_count)
        if job_count <= 1:
            task(0, item_count)
        else:
            offsets = [item_count * job // job_count for job in range(job_count + 1)]
            self.run_jobs(lambda bounds: task(*bounds), list(pairwise(offsets)))

    def run_balanced(
        self, task: RangeTask, sizes: Array, cost: float, subset: Array | None = None
    ) -> None:
        """Call `task(start, stop)` on ranges of `sizes` that have about equal sums.

        If `subset` is given, the ranges are those of `sizes[subset]`.
        """
        job_count = self.get_job_count(cost)
        if job_count == 1:
            task(0, len(sizes if subset is None else subset))
        else:
            ranges = compute_balanced_ranges(sizes if subset is None else sizes[subset], job_count)
            self.run_jobs(lambda bounds: task(*bounds), ranges)


def compute_balanced_ranges(sizes: Array, max_count: int) -> list[tuple[int, int]]:
    """Divide `sizes` into at most `max_count` (start, stop) ranges that have about equal sums."""
    cumulative_sizes = sizes.cumsum()
    boundaries = {0, len(sizes)}
    for index in range(1, max_count):
        target = cumulative_sizes.item(-1) * index // max_count
        item = int(cumulative_sizes.searchsorted(target))
        is_end_nearer = 2 * (cumulative_sizes.item(item) - target) < sizes.item(item)
        boundaries.add(item + is_end_nearer)
    return list(pairwise(sorted(boundaries)))


def _consume_jobs[Job](task: Callable[[Job], object], queue: Iterator[Job]) -> None:
    try:
        for job in queue:
            task(job)
    finally:
        # After an exception, drain the queue so that the other threads start no further job.
        for _ in queue:
            pass
