"""Threads, forks, interrupts and resource limits give the same tree or a clear error."""

import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import attrs
import numpy as np
import pytest

import purecart as pc
from purecart.kernels.thread_pool import ThreadPool

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and rlimit")

ROOT = Path(__file__).parents[2]


def start_python(code, working_directory=None):
    command = [sys.executable, "-c", code]
    return subprocess.Popen(command, cwd=working_directory, stdout=subprocess.PIPE, text=True)


def read_output(process):
    with process:
        tokens = process.stdout.read().split()
    assert process.returncode == 0
    return tokens


def create_large_dataset(rows=20_000):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(rows, 8)), rng.integers(0, 9, (rows, 4))])
    y = x[:, 0] * x[:, 1] + x[:, 8] / 4 > rng.normal(size=rows)
    return pc.dataset(np.where(rng.random(x.shape) < 0.02, np.nan, x), y)


def test_concurrent_growth_on_shared_dataset_equals_serial():
    strategies = [pc.cart(max_depth=9), pc.c45(), pc.random_columns(pc.cart(pc.entropy), 3)] * 3
    data = create_large_dataset()
    with ThreadPoolExecutor(len(strategies)) as pool:
        trees = list(pool.map(lambda strategy: pc.grow(strategy, data, threads=2), strategies))
        predictions = list(pool.map(lambda _: pc.predict_proba(trees[1], data), range(4)))
    assert (
        trees
        == [pc.grow(strategy, create_large_dataset(), threads=1) for strategy in strategies[:3]] * 3
    )
    assert all((each == pc.predict_proba(trees[4], data)).all() for each in predictions)


@posix
def test_forked_child_grows_the_same_tree():
    code = """
import os, purecart as pc
from tests.integration.test_processes import create_large_dataset
def print_fingerprint():
    tree = pc.grow(pc.cart(max_depth=6), create_large_dataset(), threads=2)
    print(pc.fingerprint(tree), flush=True)
print_fingerprint()
if child := os.fork():
    raise SystemExit(os.waitpid(child, 0)[1])
print_fingerprint()
"""
    parent, child = read_output(start_python(code, ROOT))
    assert parent == child


def list_pool_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("purecart")]


def test_keyboard_interrupt_cancels_pending_jobs():
    finished_jobs, interrupted = [], threading.Event()

    def run_job(number):
        if threading.current_thread() is caller:
            raise KeyboardInterrupt
        interrupted.wait()
        finished_jobs.append(number)

    caller = threading.current_thread()
    with ThreadPool(2) as thread_pool:
        with pytest.raises(KeyboardInterrupt):
            thread_pool.run_jobs(run_job, range(100))
        interrupted.set()
    assert len(finished_jobs) <= 1


@pytest.fixture
def _default_sigint_handler():
    """A shell starts a background run_job with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@posix
@pytest.mark.usefixtures("_default_sigint_handler")
def test_fit_keyboard_interrupt_joins_threads():
    def raise_sigint(frontier):
        if frontier.depth == 3:
            assert list_pool_threads()
            signal.raise_signal(signal.SIGINT)
        return pc.is_pure(frontier)

    data, strategy = create_large_dataset(), pc.cart(max_depth=6)
    with pytest.raises(KeyboardInterrupt):
        pc.grow(attrs.evolve(strategy, stop=raise_sigint), data, threads=2)
    assert not list_pool_threads()
    assert pc.grow(strategy, data) == pc.grow(strategy, create_large_dataset())


@posix
def test_size_limits_raise_within_memory_and_cpu_limits():
    code = """
import json, re, resource, numpy as np, purecart as pc
from scipy import sparse
used = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
def create_dataset(rows, columns):
    return pc.dataset(np.broadcast_to(0.0, (rows, columns)), np.broadcast_to(0.0, rows))
def count_doubled_leaves(node, times):
    for _ in range(times):
        node = pc.Split(pc.Threshold("x", 0), [node, node], node.summary)
    return pc.Tree(node, pc.dataset({"x": [0]}, ["a"]).schema).n_leaves
messages = []
for attempt in [
    lambda: create_dataset(2**29 + 1, 1),
    lambda: create_dataset(1, 2**20 + 1),
    lambda: create_dataset(2**24, 2**10),
    lambda: pc.dataset(sparse.coo_array((2**15, 2**15)), np.zeros(2**15)).cells,
    lambda: pc.dataset({"y": np.arange(2**16 + 1)}, "y", task="classification"),
    lambda: pc.dataset({"x": np.arange(2**22 + 1)}, np.zeros(2**22 + 1), kinds={"x": "nominal"}),
    lambda: count_doubled_leaves(pc.Leaf(pc.Counts([1])), 40),
    lambda: pc.from_json("[" * 10**6),
]:
    try:
        attempt()
    except pc.PurecartError as error:
        messages.append(str(error))
print(json.dumps(messages))
"""
    causes = ["rows", "columns", "cells", "sparse", "classes", "levels", "nodes", "JSON"]
    messages = json.loads(" ".join(read_output(start_python(code))))
    assert len(messages) == len(causes)
    assert all(cause in message for cause, message in zip(causes, messages, strict=True))


@pytest.mark.parametrize(
    ("module_name", "statement", "extra"),
    [
        ("sklearn", "import purecart.sklearn", "sklearn"),
        ("dask", "import purecart.dask", "dask"),
        ("hypothesis", "import purecart.testing", "testing"),
        ("matplotlib", "from purecart import plot; plot.importances(tree)", "plot"),
        ("sqlglot", "pc.to_sql(tree)", "sql"),
    ],
)
def test_missing_extra_error_names_install_command(module_name, statement, extra):
    code = f"""
import sys
sys.modules[{module_name!r}] = None
import purecart as pc
tree = pc.Tree(pc.Leaf(pc.Counts([1])), pc.dataset({{"x": [0]}}, ["a"]).schema)
try:
    {statement}
except pc.MissingExtraError as error:
    print(error)
"""
    assert read_output(start_python(code))[-3:] == ["pip", "install", f"'.[{extra}]'"]


def test_each_kernel_has_one_signature_across_recipes():
    code = """
import attrs, sys, purecart as pc
from numba.extending import is_jitted
from purecart.kernels.tiering import start_compiling
start_compiling()
from tests.integration.test_processes import create_large_dataset
data = create_large_dataset(2000)
for strategy in pc.cart(), pc.c45(), pc.id3(), pc.cart(missing=pc.LearnedSide()):
    for rows in data, data.take(range(100)), attrs.evolve(data, weights=data.weights / 2):
        pc.predict(pc.fit(strategy, rows), data)
modules = [module for name, module in sys.modules.items() if name.startswith("purecart.")]
kernels = {value for module in modules for value in vars(module).values() if is_jitted(value)}
print(*(kernel.__name__ for kernel in kernels for _ in kernel.signatures))
"""
    compiled = read_output(start_python(code, ROOT))
    assert len(compiled) == len(set(compiled)) > 15


def test_plot_introspection_without_matplotlib():
    code = """
import inspect, pydoc, sys
sys.modules["matplotlib"] = None
import purecart.plot
print("surface(" in pydoc.render_doc(purecart.plot, renderer=pydoc.plaintext))
print("ax" in inspect.signature(purecart.plot.surface).parameters)
"""
    assert read_output(start_python(code)) == ["True", "True"]
