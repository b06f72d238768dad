"""A tree is the same whether it grows alone or as one of the roots of a frontier."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial, wraps
from types import SimpleNamespace

import numpy as np
import pytest
from attrs import evolve
from tqdm import tqdm

import purecart as pc
from purecart.growth import batches

ROW_COUNT = 300
IRIS = pc.dataset(pc.datasets.iris(), target="class")


@cache
def create_table(class_count):
    rng = np.random.default_rng(class_count)
    x, rare = rng.normal(size=(2, ROW_COUNT))
    steps, codes = rng.integers(0, 6, ROW_COUNT), rng.integers(0, 12, ROW_COUNT)
    signal = x + steps / 3 + codes % 3 + rng.normal(size=ROW_COUNT)
    rare = rare + signal
    rare[:3] = np.nan
    table = {"x": x, "rare": rare, "steps": steps**2, "code": [f"c{code}" for code in codes]}
    if not class_count:
        return pc.dataset(table, np.abs(signal).round(1))
    labels = signal.argsort().argsort() * class_count // ROW_COUNT
    return pc.dataset(table, [f"k{label}" for label in labels])


def create_datasets(data):
    """Return datasets of one table that differ in every statistic of a training set."""
    rng = np.random.default_rng(0)
    return [
        data.take(rng.integers(0, ROW_COUNT, ROW_COUNT)),
        data.take(np.arange(3, 120)),
        data.with_weights(rng.exponential(size=ROW_COUNT) + 0.01),
        data.take([5]),
        data.with_weights(rng.integers(0, 3, ROW_COUNT)),
        data.take(np.arange(14)),
        data.take(np.arange(90)).with_weights(rng.uniform(0.3, 2, 90)),
        data,
    ]


def copy_dataset(data):
    """Return an equal dataset that shares no sorted column with any other."""
    return pickle.loads(pickle.dumps(data))


def assert_identical(actual, expected):
    assert list(map(pc.to_json, actual)) == list(map(pc.to_json, expected))


SHARED_STRATEGIES = {
    "cart": pc.cart(),
    "learned_side": pc.cart(missing=pc.LearnedSide(), min_leaf=2, sizes="rows"),
    "surrogates_everywhere": pc.cart(missing=pc.Surrogates(2, everywhere=True), max_depth=4),
    "totals": evolve(pc.cart(), stop=(pc.is_pure, pc.MinPercent(9)), select=pc.MinDecrease(0.003)),
    "best_first": pc.best_first(pc.cart(), 7),
    "random_columns": pc.random_columns(pc.cart(), 2, seed=3),
    "random_cuts": pc.random_cuts(pc.cart(), seed=4),
    "binned": evolve(pc.cart(max_depth=3), storage=pc.Binned(8)),
}
CLASS_STRATEGIES = {
    "id3": pc.id3(),
    "c45": pc.c45(),
    "c45_binary": pc.c45(binary=True, min_leaf=1),
    "priors": pc.cart(priors="balanced", missing=pc.Fractional()),
    "significant": evolve(pc.cart(), refine=pc.Significant(0.2)),
    "description": evolve(pc.cart(priors="balanced"), refine=pc.shortens_description),
    "best_first_multiway": pc.best_first(pc.c45(), 15),
}
CASES = [
    *((name, each, count) for name, each in SHARED_STRATEGIES.items() for count in (0, 2, 6)),
    *((name, each, count) for name, each in CLASS_STRATEGIES.items() for count in (2, 6)),
    ("loss", pc.cart(loss=[[0, 3], [1, 0]]), 2),
    ("monotonic", pc.monotonic(pc.cart(priors="balanced"), {"x": 1}), 2),
    ("monotonic", pc.monotonic(pc.cart(), {"x": 1, "steps": -1}), 0),
    ("absolute_error", pc.cart(pc.absolute_error), 0),
    ("poisson", pc.cart(pc.poisson), 0),
]


@pytest.mark.parametrize(
    ("strategy", "class_count"),
    [pytest.param(strategy, count, id=f"{name}-{count}") for name, strategy, count in CASES],
)
def test_each_tree_equals_that_of_grow(strategy, class_count):
    datasets = create_datasets(create_table(class_count))
    expected = [pc.grow(strategy, copy_dataset(data)) for data in datasets]
    assert_identical(pc.grow_many(strategy, datasets), expected)
    assert_identical(pc.grow_many(strategy, map(copy_dataset, datasets)), expected)


def test_subset_thresholds_are_its_own_training_values():
    data = pc.dataset({"x": [0, 1, 4] * 100}, list("aab") * 100)
    pc.grow(pc.c45(), data)
    assert pc.grow(pc.c45(), data.take(data["x"] != 1)).root.question.cut == 0


def test_targets_and_schemas_may_differ():
    data = create_table(0)
    datasets = [data.with_target(data.y**power) for power in (1, 2)] + [IRIS, data, create_table(2)]
    assert_identical(pc.grow_many(pc.cart(), datasets), [pc.grow(pc.cart(), d) for d in datasets])


def test_samples_of_one_table_are_sorted_once(monkeypatch):
    sorted_row_counts, sort_columns = [], pc.engine.column_index.sort_columns

    def record_sort(values, *arguments):
        sorted_row_counts.append(len(values))
        return sort_columns(values, *arguments)

    monkeypatch.setattr("purecart.engine.column_index.sort_columns", record_sort)
    pc.grow_many(pc.c45(), create_datasets(copy_dataset(create_table(2))))
    assert sorted_row_counts == [ROW_COUNT]


@pytest.mark.parametrize("strategy", [pc.cart(), pc.c45(), pc.id3()], ids=["cart", "c45", "id3"])
def test_fit_many_equals_pruning_each_tree(strategy, monkeypatch):
    monkeypatch.setattr(batches, "MAX_BATCH_SIZE", 15_000)
    datasets, grow = create_datasets(create_table(2)), partial(pc.grow, strategy)
    prune = strategy.prune or (lambda tree, data, grow: tree)
    expected = [prune(grow(data), data, grow) for data in datasets]
    assert_identical(pc.fit_many(strategy, iter(datasets)), expected)


@pytest.mark.parametrize(
    ("strategy", "class_count", "scoring"),
    [
        (pc.cart(), 0, "error"),
        (pc.c45(), 6, "error"),
        (pc.cart(), 2, "brier"),
        (pc.id3(), 2, "log_loss"),
    ],
)
def test_joined_folds_have_the_errors_of_separate_ones(strategy, class_count, scoring, monkeypatch):
    data = create_datasets(create_table(class_count))[2]
    joined = pc.cross_validate(strategy, data, scoring=scoring)
    monkeypatch.setattr("purecart.pruning.joined_trials.MAX_JOINED_SIZE", 0)
    separate = pc.cross_validate(strategy, data, scoring=scoring)
    assert joined.errors == pytest.approx(separate.errors, rel=1e-12)
    assert joined.standard_errors == pytest.approx(separate.standard_errors, abs=1e-8)


def test_executor_gives_the_errors_of_batched_folds():
    with ThreadPoolExecutor(2) as executor:
        choice = pc.cross_validate(pc.cart(), IRIS, executor=executor)
    assert choice == pc.cross_validate(pc.cart(), IRIS)


def test_iterator_is_read_one_batch_at_a_time(monkeypatch):
    monkeypatch.setattr(batches, "MAX_BATCH_SIZE", 9_000)
    read_indices, read_counts = [], []

    def record_read_count(tree, data):
        read_counts.append(len(read_indices))
        return tree

    datasets = (read_indices.append(index) or IRIS for index in range(7))
    pc.grow_many(evolve(pc.cart(), finish=record_read_count), datasets)
    assert read_counts == [3, 3, 3, 6, 6, 6, 7]


@pytest.mark.parametrize(("is_declared", "expected"), [(False, [1, 1, 1]), (True, [3])])
def test_user_step_sees_many_roots_only_if_it_declares_so(is_declared, expected):
    root_counts, training_sizes = [], []

    @wraps(pc.is_pure)
    def stop_at_root(frontier):
        root_counts.append(len(frontier))
        training_sizes.extend(len(frontier.data(node).whole) for node in range(len(frontier)))
        return np.ones(len(frontier), bool)

    if is_declared:
        stop_at_root.accepts_many_roots = True
    pc.grow_many(pc.Strategy(stop=stop_at_root), [IRIS.take(range(n)) for n in (60, 70, 80)])
    assert (root_counts, training_sizes) == (expected, [60, 70, 80])


@pytest.mark.parametrize("function", [pc.grow_many, pc.fit_many])
def test_invalid_datasets_are_rejected(function):
    assert function(pc.cart(), []) == ()
    with pytest.raises(pc.WrongTypeError, match=r"write \[data\]"):
        function(pc.cart(), IRIS)
    with pytest.raises(pc.WrongTypeError, match="data"):
        function(pc.cart(), [IRIS, {"x": [1]}])
    with pytest.raises(pc.DataError, match="no rows"):
        function(pc.cart(), [IRIS, IRIS.take(slice(0))])


def test_progress_bar_shows_in_notebook(monkeypatch, capsys):
    shell = SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setattr("purecart.growth.progress.PROGRESS_DELAY_SECONDS", 0)
    pc.grow_many(pc.cart(), [IRIS] * 3)
    assert "0/3 trees" in capsys.readouterr().err


def test_one_progress_bar_counts_the_trees_of_a_fit(monkeypatch):
    bars = []

    def create_bar(**options):
        bars.append(tqdm(**options))
        return bars[-1]

    monkeypatch.setattr("purecart.growth.progress.tqdm", create_bar)
    pc.fit(pc.cart(), IRIS, progress=True)
    assert [bar.postfix.split(",")[0] for bar in bars] == ["0/11 trees"]
