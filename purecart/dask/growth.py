"""Growing a tree from a Dask DataFrame."""

from collections.abc import Iterable, Mapping
from typing import Any

from attrs import evolve
from distributed import Client, get_client

from purecart.dask.binning import PartitionEncoder, find_bins
from purecart.dask.cluster import Cluster, RemoteTrainingStats
from purecart.dask.column_selection import ColumnRoles
from purecart.dask.graphs import DaskFrame, check_frame
from purecart.dask.histogram_prefetch import HistogramPrefetcher
from purecart.dask.precision_check import check_precision
from purecart.dask.schema_inference import infer_schema
from purecart.dask.store import RemoteStore
from purecart.dask.validation import resolve_binning
from purecart.data.schema import Column, Kind, Task
from purecart.errors import SettingError, check_number, check_type
from purecart.growth import Strategy
from purecart.growth.build_tree import build_tree
from purecart.growth.grow import iter_depth_records
from purecart.growth.leaf_stage import apply_leaf
from purecart.growth.progress import ProgressBar
from purecart.growth.start import create_context, create_root_frontier, resolve_criterion
from purecart.growth.steps import apply_finish
from purecart.kernels.thread_pool import ThreadPool
from purecart.tree import Tree

#: Dask has no authentication, and by default its dashboard listens on every interface.
_LOOPBACK_CLIENT = 'distributed.Client(host="127.0.0.1", dashboard_address="127.0.0.1:0")'


def grow(
    strategy: Strategy,
    frame: DaskFrame,
    target: Any,
    weights: Any = None,
    task: Task | None = None,
    kinds: Mapping[Any, Kind | Column] | None = None,
    client: Client | None = None,
    *,
    extras: Iterable[Any] = (),
    max_bytes: int = 2**26,
    progress: bool | None = None,
) -> Tree:
    """Grow the full tree from a Dask DataFrame, by binned search and without pruning.

    The tree equals the one that `purecart.grow` gives for the whole table with the same bins,
    however the rows are partitioned and however many workers there are.

    Args:
        strategy: A recipe or any other `Strategy`. One with `Exact()` storage is run with
            `Binned()`, and one with a step that needs the rows raises `SettingError`.
        frame: The training rows. They are read several times, and must be the same each time.
        target: The name of a column, or a list of names for several regression targets.
        weights: The name of a column.
        task: As in `purecart.dataset`.
        kinds: As in `purecart.dataset`.
        client: A `distributed.Client`; by default, the current one.
        extras: The names of columns for the criterion to use, which are not features.
        max_bytes: The most bytes of histograms, or of values to compare, in one round.
        progress: Whether to show a progress bar; by default, for long fits in a terminal or
            notebook.

    >>> import dask.dataframe as dd, distributed, pandas, purecart as pc, purecart.dask
    >>> frame = dd.from_pandas(pandas.DataFrame(pc.datasets.weather()), npartitions=3)
    >>> options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    >>> options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Any free port.
    >>> with distributed.Client(processes=False, **options):
    ...     tree = purecart.dask.grow(pc.id3(), frame, "play")
    >>> tree.root.question.column, tree.n_leaves
    ('outlook', 5)
    """
    binned = resolve_binning(strategy)
    check_frame(frame)
    check_number("max_bytes", max_bytes, 1, integer=True)
    roles = ColumnRoles.from_frame(frame, target, weights, task, kinds, extras)
    client = _get_current_client() if client is None else client
    check_type("client", client, Client, f"start one with {_LOOPBACK_CLIENT}")

    schema, row_count = infer_schema(client, frame, roles)
    criterion = resolve_criterion(strategy, schema)
    encoder = PartitionEncoder(roles, schema, criterion.statistics, criterion.name)
    bins, precision_stats = find_bins(client, frame, encoder, binned, row_count)
    check_precision(client, frame, roles, precision_stats, max_bytes)
    cluster = Cluster.from_frame(client, frame, encoder, bins, row_count)

    context = create_context(
        evolve(strategy, storage=binned), schema, [RemoteTrainingStats(cluster)], ThreadPool(1)
    )
    prefetcher = HistogramPrefetcher.from_context(context, cluster, int(max_bytes))
    root = create_root_frontier(context, RemoteStore.from_cluster(cluster, prefetcher))
    with ProgressBar(progress) as progress_bar:
        tree = build_tree(context, list(iter_depth_records(strategy, root, progress_bar)))
    no_rows = prefetcher.create_empty_store(1).data
    tree = apply_leaf(strategy, tree, no_rows)
    for step in strategy.finish:
        tree = apply_finish(step, tree, no_rows)
    return tree


def _get_current_client() -> Client:
    try:
        return get_client()
    except ValueError:
        raise SettingError(
            f"There is no Dask client. Pass client=, or start a local one with {_LOOPBACK_CLIENT}."
        ) from None
