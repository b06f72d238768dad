"""The number of rounds of a fit, the bytes that they transfer, and the memory of the workers."""

import time
from decimal import Decimal

import attrs
import numpy as np
import pandas as pd
import pytest
from distributed.protocol import pickle

import purecart as pc
import purecart.dask
from tests.dask.helpers import make_mixed_table, partition_table, select_roles

#: The rounds initial_keys the root's: the schema, the bins and the binning.
SETUP_ROUND_COUNT = 3


@pytest.fixture
def received_bytes(client, monkeypatch):
    """Record the bytes that come back from each wait, and check that each has one graph."""
    sizes, graphs, compute, gather = [], [], client.compute, client.gather

    def record_gather(futures):
        result = gather(futures)
        sizes.append(len(pickle.dumps(result)))
        return result

    monkeypatch.setattr(client, "compute", lambda graph: graphs.append(1) or compute(graph))
    monkeypatch.setattr(client, "gather", record_gather)
    yield sizes
    assert len(graphs) == len(sizes)


def make_random_table(row_count, columns=5):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((row_count, columns)))
    signal = table.sum(axis=1) + rng.normal(size=row_count) / 9
    return table.assign(two=signal > columns / 2, amount=signal, real_weight=rng.random(row_count))


@pytest.mark.parametrize(
    ("strategy", "target", "weights", "extra_rounds"),
    [
        (pc.cart(max_depth=3, missing=pc.Majority()), "three", "integer_weight", 0),
        (pc.cart(max_depth=3, missing=pc.LearnedSide()), "amount", "real_weight", 0),
        (pc.c45(max_depth=3), "two", None, 0),
        (pc.cart(max_depth=3, missing=pc.Majority(), priors=[0.5, 0.5]), "two", None, 1),
        (pc.cart(max_depth=3, missing=pc.Surrogates(everywhere=True)), "two", None, 3),
    ],
    ids=["classes", "regression", "fractional", "priors", "surrogates"],
)
def test_each_depth_takes_one_round(
    client, received_bytes, strategy, target, weights, extra_rounds
):
    frame = partition_table(select_roles(make_mixed_table(), target, weights), 500, 900)
    tree = purecart.dask.grow(strategy, frame, target, weights, client=client)
    assert tree.depth == 3
    assert len(received_bytes) == SETUP_ROUND_COUNT + (tree.depth + 1) + extra_rounds


@pytest.mark.parametrize(
    ("target", "weights", "row_count", "bin_width", "histogram_counts"),
    [
        ("two", None, 3000, 3, [1, 1, 2, 0]),
        ("two", None, 60_000, 3, [1, 1, 2, 0]),
        ("amount", None, 3000, 3, [1, 2, 4, 0]),
        ("two", "real_weight", 3000, 5, [1, 2, 4, 0]),
    ],
)
def test_bytes_per_depth_match_formula(
    client, received_bytes, target, weights, row_count, bin_width, histogram_counts
):
    table = make_random_table(row_count)
    frame = partition_table(table[[*range(5), target, *filter(None, [weights])]], 1000, 2000)
    tree = purecart.dask.grow(pc.cart(max_depth=3), frame, target, weights, client=client)
    assert tree.n_leaves == 8
    expected_bytes = 8 * np.array(histogram_counts) * (5 * 256) * bin_width
    excess = received_bytes[SETUP_ROUND_COUNT:] - expected_bytes
    assert ((excess > 0) & (excess < 3000)).all()


@pytest.mark.parametrize(
    ("step", "convert", "extra_rounds"),
    [
        (1000, np.asarray, 0),
        (1000, lambda x: pd.array([*x[1:], None], "Int64"), 0),
        (1000, lambda x: pd.to_datetime([*x[1:], None]), 0),
        (1001, np.asarray, 3),
    ],
    ids=["microseconds", "nullable", "timestamps", "nanoseconds"],
)
def test_precision_check_batches_only_possible_collisions(
    client, received_bytes, step, convert, extra_rounds
):
    ticks = np.arange(6000)
    table = pd.DataFrame({"x": convert(1_700_000_000 * 10**9 + step * ticks), "y": ticks > 99})
    strategy = pc.cart(max_depth=1, missing=pc.Majority())
    purecart.dask.grow(strategy, partition_table(table, 2000), "y", client=client, max_bytes=16_000)
    assert len(received_bytes) == SETUP_ROUND_COUNT + 2 + extra_rounds
    assert sum(received_bytes[2 : 2 + extra_rounds]) < 100


def test_workers_keep_bins_and_latest_samples_and_transfer_only_histograms(client):
    row_count, columns, stored_bytes, transferred_bytes = 100_000, 5, [], []
    limit, initial_keys = 1.05 * row_count * (columns + 1 + 4), set(client.who_has())

    def get_stored_bytes():
        sizes = client.nbytes(summary=False)
        return sum(
            sizes.get(k, 0)
            for k, workers in client.who_has().items()
            if workers and k not in initial_keys
        )

    def record_usage(frontier):
        # Futures are released in the background.
        for _ in range(100):
            if get_stored_bytes() <= limit:
                break
            time.sleep(0.05)
        stored_bytes.append(get_stored_bytes())
        logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
        transferred_bytes.append(sum(record["total"] for log in logs.values() for record in log))
        return np.zeros(len(frontier), bool)

    base_strategy = pc.cart(max_depth=3)
    strategy = attrs.evolve(
        base_strategy, stop=(record_usage, *base_strategy.stop), storage=pc.Binned(15)
    )
    table = make_random_table(row_count, columns).drop(columns=["amount", "real_weight"])
    purecart.dask.grow(
        strategy, partition_table(table, *range(0, row_count, 12_500)), "two", client=client
    )
    assert len(stored_bytes) == 4
    assert row_count * columns < min(stored_bytes) <= max(stored_bytes) <= limit
    assert np.diff(transferred_bytes).max() < 30_000


def test_decimal_target_is_not_sent_to_client(client, received_bytes):
    table = pd.DataFrame({"y": [Decimal(cents) / 100 for cents in range(5000)]})
    tree = purecart.dask.grow(pc.cart(), partition_table(table, 2000), "y", client=client)
    assert tree.schema.task == "regression"
    assert received_bytes[0] < 1000
