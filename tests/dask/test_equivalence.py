"""The tree grown on Dask is the local binned tree."""

import os
import signal

import attrs
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import purecart as pc
import purecart.dask
from purecart.dask.binning import MAX_BLOCK_SIZE
from tests.dask.helpers import grow_locally, make_mixed_table, partition_table, select_roles

TABLE = make_mixed_table()

CASES = {
    "surrogates": (pc.cart(max_depth=4), "two", None),
    "majority, integer weights": (
        pc.cart(max_depth=4, missing=pc.Majority()),
        "three",
        "integer_weight",
    ),
    "learned side by rows": (
        pc.cart(max_depth=3, missing=pc.LearnedSide(), sizes="rows", min_leaf=9),
        "amount",
        "real_weight",
    ),
    "c45": (pc.c45(max_depth=4), "three", None),
    "c45, fractional weights": (pc.c45(binary=True, max_depth=3), "two", "real_weight"),
    "id3": (pc.id3(max_depth=3), "three", None),
    "priors and loss": (
        pc.cart(max_depth=3, priors=[0.2, 0.8], loss=[[0, 3], [1, 0]]),
        "two",
        "integer_weight",
    ),
    "priors, divided rows": (
        pc.cart(max_depth=3, priors=[0.2, 0.3, 0.5], missing=pc.Fractional()),
        "three",
        None,
    ),
    "regression": (pc.cart(max_depth=3), "amount", "real_weight"),
    "two targets": (pc.cart(max_depth=2, missing=pc.Fractional()), ["amount", "events"], None),
    "poisson": (pc.cart(pc.poisson, max_depth=2), "events", None),
    "few bins": (attrs.evolve(pc.cart(max_depth=2), storage=pc.Binned(3)), "two", None),
    "many classes": (pc.cart(pc.entropy, 3, missing=pc.Majority()), "eight", None),
    "best first": (pc.best_first(pc.cart(missing=pc.Majority()), 5), "two", None),
    "monotonic": (pc.monotonic(pc.cart(max_depth=3), {"z": -1, "x": 1}), "amount", None),
    "many bins": (attrs.evolve(pc.cart(max_depth=2), storage=pc.Binned(700)), "two", None),
}


@pytest.mark.parametrize("case", CASES)
def test_grow_matches_local_binned_tree(client, case):
    strategy, target, weights = CASES[case]
    table = select_roles(TABLE, target, weights)
    frame = partition_table(table, 0, 1, 400, 400, 1470)
    tree = purecart.dask.grow(strategy, frame, target, weights, client=client)
    assert tree.depth > 1
    assert tree == grow_locally(strategy, table, target, weights)


def test_grow_is_invariant_to_partitioning_and_row_order(client):
    table, strategy = select_roles(TABLE, "amount", "real_weight"), pc.cart(max_depth=2)
    frames = (
        partition_table(table),
        dd.from_pandas(table.sample(frac=1, random_state=0), 11, sort=False),
    )
    trees = [
        purecart.dask.grow(strategy, f, "amount", "real_weight", client=client) for f in frames
    ]
    assert trees[0] == trees[1]


def test_batched_random_tree_matches_local(client):
    table, strategy = (
        select_roles(TABLE, "three").iloc[:60],
        pc.random_columns(pc.random_cuts(pc.cart()), 3),
    )
    tree = purecart.dask.grow(
        strategy, partition_table(table, 40), "three", client=client, max_bytes=15_000
    )
    assert tree == grow_locally(strategy, table, "three")


@pytest.mark.parametrize("copies", [1, 6])
def test_quantile_sample_matches_local(client, copies):
    rng = np.random.default_rng(1)
    x = np.tile(rng.normal(size=80_000 if copies > 1 else 200_000), copies)
    table, strategy = pd.DataFrame({"x": x, "y": np.sin(5 * x)}), pc.cart(max_depth=3)
    tree = purecart.dask.grow(strategy, partition_table(table, 1000, 90_000), "y", client=client)
    assert tree == grow_locally(strategy, table, "y")


def test_multi_block_partition_matches_local(client):
    columns = 200
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.integers(0, 9, (MAX_BLOCK_SIZE // columns + 50, columns), "i1"))
    table["y"] = table[0] + table[7] > rng.integers(0, 16, len(table))
    tree = purecart.dask.grow(pc.cart(max_depth=2), partition_table(table), "y", client=client)
    assert tree == grow_locally(pc.cart(max_depth=2), table, "y")


def test_row_statistics_read_extras_and_columns(client):
    statistics = pc.RowStatistics(lambda data: [data.y * data.extras["events"] + data["count"]])
    criterion = pc.from_table_score(
        lambda table: abs(table[0, 1] / table[0, 0] - table[1, 1] / table[1, 0]), statistics
    )
    strategy, table = pc.cart(criterion, 2, min_leaf=50), select_roles(TABLE, ["amount", "events"])
    tree = purecart.dask.grow(
        strategy, partition_table(table, 700), "amount", client=client, extras=["events"]
    )
    assert tree == grow_locally(strategy, table, "amount", extras=["events"])


def test_table_without_features_matches_local(client):
    table = TABLE[["three"]]
    tree = purecart.dask.grow(pc.cart(), partition_table(table, 9), "three", client=client)
    assert tree == grow_locally(pc.cart(), table, "three")


def test_cross_validate_runs_on_client_executor(client):
    data = pc.dataset(select_roles(TABLE, "two").iloc[:300], "two")
    choice = pc.cross_validate(pc.cart(), data, folds=3, executor=client.get_executor())
    assert choice == pc.cross_validate(pc.cart(), data, folds=3)


def test_grow_recovers_from_worker_termination(client, tmp_path):
    table, base_strategy = select_roles(TABLE, "three"), pc.c45(max_depth=4)
    dd.from_pandas(table, 6).to_parquet(tmp_path)
    terminated_workers = []

    def terminate_worker(frontier):
        if frontier.depth == 2:
            locations = client.who_has(frontier.store.samples)
            [worker] = next(iter(locations.values()))
            terminated_workers.append(worker)
            os.kill(client.run(os.getpid, workers=[worker])[worker], signal.SIGTERM)
        return np.zeros(len(frontier), bool)

    strategy = attrs.evolve(base_strategy, stop=(*base_strategy.stop, terminate_worker))
    tree = purecart.dask.grow(strategy, dd.read_parquet(tmp_path), "three", client=client)
    client.wait_for_workers(2)
    assert len(terminated_workers) == 1
    assert terminated_workers[0] not in client.nthreads()
    assert tree == grow_locally(base_strategy, table, "three")


def test_identifier_column_and_labelled_priors_match_local(client):
    table = select_roles(TABLE, "two").assign(id=[f"F{index}" for index in range(len(TABLE))])
    strategy = pc.cart(max_depth=2, priors=table["two"].value_counts(normalize=True))
    tree = purecart.dask.grow(strategy, partition_table(table, 400), "two", client=client)
    assert pc.importances(tree)["id"] == 0
    assert tree == grow_locally(strategy, table, "two")
