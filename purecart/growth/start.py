"""The start of growth: the context, and the frontier that holds the roots."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from purecart.criteria import Criterion, gini, squared_error
from purecart.criteria.rank_statistics import supports_histograms
from purecart.data import Dataset, Schema
from purecart.engine.local_store import LocalStore
from purecart.engine.stacking import stack_datasets
from purecart.engine.store import FrontierStore
from purecart.engine.training_stats import LocalTrainingStats, TrainingStats, compute_class_factors
from purecart.errors import DataError, check_type
from purecart.growth.context import GrowthContext
from purecart.growth.frontier import Frontier
from purecart.growth.stop import check_weight_scale
from purecart.growth.strategy import Strategy, check_strategy
from purecart.growth.ties import compute_tie_ranks
from purecart.kernels.thread_pool import ThreadPool
from purecart.tree.costs import align_loss, align_priors


def start_growth(strategy: Strategy, data: Dataset, thread_pool: ThreadPool) -> Frontier:
    """Return the frontier whose one node holds `data`; the node is not open if it has no rows."""
    check_strategy(strategy)
    check_data(data)
    return start_batch_growth(strategy, [data], thread_pool)


def start_batch_growth(
    strategy: Strategy, batch: Sequence[Dataset], thread_pool: ThreadPool
) -> Frontier:
    """Return the frontier with a root for each dataset of `batch`, which `iter_batches` made."""
    stack = stack_datasets(batch) if len(batch) > 1 else None
    table = batch[0] if stack is None else stack.table
    criterion = resolve_criterion(strategy, table.schema)
    criterion.statistics.check_dataset(table, criterion.name)
    options = strategy.storage, supports_histograms(criterion.statistics, table), thread_pool
    if stack is None:
        store, is_complete = LocalStore.from_dataset(table, *options), False
    else:
        store, is_complete = LocalStore.from_stack(stack, *options), not np.isnan(table.cells).any()
    trainings = [
        LocalTrainingStats(data, *options, is_complete)
        if data.whole is None
        else LocalTrainingStats(data.whole, *options)
        for data in batch
    ]
    context = create_context(strategy, table.schema, trainings, thread_pool)
    return create_root_frontier(context, store, batch[0].depth)


def start_serial_growth(strategy: Strategy, data: Dataset) -> Frontier:
    """Return the frontier of `start_growth` on one thread, which needs no shutdown."""
    return start_growth(strategy, data, ThreadPool(1))


def check_data(data: object) -> None:
    """Raise WrongTypeError if `data` is not a Dataset."""
    check_type("data", data, Dataset, "make one with dataset(table, target=...)")


def check_training_data(data: Dataset) -> None:
    """Raise a PurecartError unless `data` is a Dataset with rows."""
    check_data(data)
    if not len(data):
        raise DataError("data has no rows, so there is nothing to grow a tree from.")


def resolve_criterion(strategy: Strategy, schema: Schema) -> Criterion:
    """Return `strategy.criterion`, or the default for the task, which a select step may set."""
    if strategy.criterion is not None:
        return strategy.criterion
    if not schema.classes:
        return squared_error
    defaults = (getattr(step, "default_class_criterion", None) for step in strategy.select)
    return next(filter(None, defaults), gini)


def create_context(
    strategy: Strategy, schema: Schema, trainings: Sequence[TrainingStats], thread_pool: ThreadPool
) -> GrowthContext:
    """Return the context of a tree for each of `trainings`, with priors and loss in class order."""
    classes, priors, loss = schema.classes, strategy.priors, strategy.loss
    tree_priors, has_reweighting = [priors] * len(trainings), priors is not None or loss is not None
    if classes and has_reweighting:
        if priors is not None:
            tree_priors = [align_priors(priors, classes, each.class_counts) for each in trainings]
        loss = None if loss is None else align_loss(loss, classes)
        strategy = evolve(strategy, priors=tree_priors[0], loss=loss)
    # Without classes they are not aligned, and this call raises an error for either.
    class_weights, class_factors = zip(
        *(
            compute_class_factors(aligned_priors, loss, len(classes), training)  # type: ignore[arg-type]
            for aligned_priors, training in zip(tree_priors, trainings, strict=True)
        ),
        strict=True,
    )
    return GrowthContext(
        strategy=strategy,
        criterion=resolve_criterion(strategy, schema),
        schema=schema,
        trainings=tuple(trainings),
        tree_class_weights=class_weights,
        tree_class_factors=np.array(class_factors if has_reweighting else class_factors[:1]),
        tie_ranks=compute_tie_ranks(strategy.ties, schema),
        thread_pool=thread_pool,
        has_class_reweighting=has_reweighting,
    )


def create_root_frontier(context: GrowthContext, store: FrontierStore, depth: int = 0) -> Frontier:
    """Return the frontier of a store whose nodes are roots."""
    frontier = Frontier.of(context, store, depth, None)
    check_weight_scale(frontier, 2 * (context.strategy.min_leaf or 0))
    return frontier
