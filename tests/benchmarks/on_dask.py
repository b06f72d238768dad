"""Time growth from Parquet on two Dask workers of 1 GiB each.

    python -m tests.benchmarks.on_dask [millions of rows ...]

The table has 20 float64 columns and takes 160 MB of a temporary directory per million rows.
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import purecart as pc
import purecart.dask

COLUMN_COUNT, DEPTH, ROWS_PER_FILE = 20, 8, 250_000


def write_partition(path):
    """Write one file of a noisy two-class problem, seeded by its number."""
    rng = np.random.default_rng(int(path.stem))
    x = rng.normal(size=(COLUMN_COUNT, ROWS_PER_FILE))
    signal = x[0] * x[1] + np.sin(2 * x[2]) + x[3:].sum(0) / 4 + rng.normal(size=ROWS_PER_FILE) / 2
    table = pd.DataFrame({f"x{j}": x[j] for j in range(COLUMN_COUNT)} | {"y": signal > 0})
    table.to_parquet(path, compression=None, use_dictionary=False)


def get_peak_mib():
    """Return the peak resident size of this process."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure_growth(paths):
    """Return the seconds, the leaves and the workers' peak memory, on a fresh cluster."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="1GiB", **options) as cluster,
        Client(cluster) as client,
    ):
        workers = set(client.nthreads())
        # A small fit first, to exclude compilation from the time.
        purecart.dask.grow(pc.cart(max_depth=2), dd.read_parquet(paths[:2]), "y")
        start = time.perf_counter()
        tree = purecart.dask.grow(pc.cart(max_depth=DEPTH), dd.read_parquet(paths), "y")
        seconds, peaks = time.perf_counter() - start, client.run(get_peak_mib)
    if set(peaks) != workers:
        raise SystemExit("A worker was restarted, so the rows did not fit in its memory.")
    return seconds, tree.n_leaves, max(peaks.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("millions", nargs="*", type=int, default=[5, 10, 20])
    row_counts = [10**6 * millions for millions in parser.parse_args().millions]
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, f"{i}.parquet") for i in range(max(row_counts) // ROWS_PER_FILE)]
        # Workers inherit this process's peak memory, which writing the files would raise.
        with ProcessPoolExecutor(1) as writer:
            list(writer.map(write_partition, paths))
        print(f"{'rows':>12} {'seconds':>8} {'s/million':>10} {'leaves':>7} {'peak MiB':>9}")
        for row_count in row_counts:
            seconds, leaf_count, peak = measure_growth(
                list(map(str, paths[: row_count // ROWS_PER_FILE]))
            )
            rate = seconds / row_count * 1e6
            print(f"{row_count:12,} {seconds:8.1f} {rate:10.2f} {leaf_count:7} {peak:9.0f}")


if __name__ == "__main__":
    main()
