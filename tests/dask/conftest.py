"""One cluster of two worker processes on loopback, for all the tests here."""

import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="package")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # Without a dashboard the scheduler still serves HTTP, by default on the one port 8787.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
