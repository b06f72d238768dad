"""Growth and pruning together."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from itertools import islice
from operator import length_hint
from typing import Any

from attrs import evolve

from purecart.data import Dataset
from purecart.growth import Strategy
from purecart.growth.batches import can_batch
from purecart.growth.grow_many import BatchGrower, check_datasets
from purecart.growth.leaf_stage import check_predicts_target
from purecart.growth.progress import ProgressBar
from purecart.growth.start import check_training_data
from purecart.growth.steps import validate_tree
from purecart.growth.strategy import check_strategy
from purecart.lookahead.selection import DEFAULT_FOLD_COUNT, CrossValidatedSelection
from purecart.pruning import CrossValidated, CrossValidatedShrinkage, ErrorBased, choose_size
from purecart.pruning.fold_settings import FoldSetting, to_fold_setting
from purecart.pruning.folds import Folds, estimate_fold_count
from purecart.pruning.metrics import Scoring
from purecart.pruning.reduced_error import prune_on_holdout
from purecart.pruning.risk import Risk
from purecart.pruning.sizes import Rule, SizeChoice
from purecart.pruning.steps import Grow, PruneStep, to_prune_step
from purecart.pruning.trials import ScheduledFolds
from purecart.tree import Tree


def fit(
    strategy: Strategy, data: Dataset, threads: int | None = None, progress: bool | None = None
) -> Tree:
    """Grow a tree, then apply the strategy's own pruning.

    That is none for `id3`, error-based pruning for `c45`, and for `cart`, cost-complexity pruning
    by 10-fold cross-validation and the 1-SE rule. `grow` explains the arguments.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> pc.fit(pc.cart(), data).n_leaves < pc.grow(pc.cart(), data).n_leaves
    True
    """
    return fit_many(strategy, [data], threads, progress)[0]


def fit_many(
    strategy: Strategy,
    datasets: Iterable[Dataset],
    threads: int | None = None,
    progress: bool | None = None,
) -> tuple[Tree, ...]:
    """Return the tree that `fit` gives for each dataset.

    The full trees grow in batches, as in `grow_many`, and so do the folds of all the datasets.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> halves = [data.take(range(start, 150, 2)) for start in (0, 1)]
    >>> pc.fit_many(pc.cart(), halves) == tuple(pc.fit(pc.cart(), half) for half in halves)
    True
    """
    check_strategy(strategy)
    check_datasets(datasets)
    prune = _resolve_prune_step(strategy, strategy.prune)
    fold_count = 0
    if isinstance(prune, CrossValidated | CrossValidatedShrinkage):
        fold_count = estimate_fold_count(prune.folds, prune.repeats)
    elif isinstance(prune, CrossValidatedSelection):
        fold_count = estimate_fold_count(prune.folds or DEFAULT_FOLD_COUNT, prune.repeats)
        fold_count *= 1 + (strategy.lookahead is not None)
    with ProgressBar(progress, length_hint(datasets) * (1 + fold_count)) as progress_bar:
        grower = BatchGrower(strategy, threads, progress_bar)
        if prune is None:
            return tuple(grower.grow_many(datasets))
        # A subclass may use other folds.
        schedules_folds = type(prune) is CrossValidated and can_batch(strategy)
        full_trees = _grow_with_folds(grower, datasets, prune if schedules_folds else None)
        return tuple(_apply_prune_step(strategy, prune, *arguments) for arguments in full_trees)


def _resolve_prune_step(strategy: Strategy, step: Callable[..., Tree] | None) -> PruneStep | None:
    prune = None if step is None else to_prune_step(step)
    is_cross_validated = isinstance(
        prune, CrossValidated | CrossValidatedShrinkage | CrossValidatedSelection
    )
    if is_cross_validated or prune is prune_on_holdout:
        check_predicts_target(strategy)
    if isinstance(prune, CrossValidatedShrinkage):
        return evolve(prune, prune=_resolve_prune_step(strategy, prune.prune))
    if isinstance(prune, ErrorBased):
        return evolve(prune, criterion=prune.criterion or strategy.criterion)
    return prune


def _grow_with_folds(
    grower: BatchGrower, datasets: Iterable[Dataset], prune: PruneStep | None
) -> Iterator[tuple[Tree, Dataset, Grow]]:
    """Yield the arguments of a pruning step for each dataset.

    If `prune` is a `CrossValidated`, each full tree is followed in its batch by those of its folds.
    """
    pending: deque[tuple[Dataset, Folds | None]] = deque()

    def iter_training_sets() -> Iterator[Dataset]:
        for data in datasets:
            check_training_data(data)
            # Rows that cannot be divided among folds give a leaf, which needs none.
            folds = None
            if isinstance(prune, CrossValidated) and len(data) > 1:
                folds = prune._make_folds(data)
                folds = folds if folds.count > prune.repeats else None
            pending.append((data, folds))
            yield data
            yield from () if folds is None else folds.iter_training_sets(data)

    trees = grower.grow_many(iter_training_sets())
    for tree in trees:
        data, folds = pending.popleft()
        fold_trees = islice(trees, 0 if folds is None else folds.count)
        yield tree, data, grower if folds is None else ScheduledFolds(grower, folds, fold_trees)
        deque(fold_trees, maxlen=0)  # Discard those that the step did not need.


def _apply_prune_step(
    strategy: Strategy, prune: PruneStep, tree: Tree, data: Dataset, grow: Grow
) -> Tree:
    # Only `fit` holds the unpruned tree, so pruning need not build its nodes to share them.
    tree._build_state.is_temporary = tree._build_state.is_from_arrays
    pruned = validate_tree("prune", strategy.prune, prune(tree, data, grow))
    tree._build_state.is_temporary = pruned._build_state.is_temporary = False
    return pruned


def cross_validate(
    strategy: Strategy,
    data: Dataset,
    *,
    folds: FoldSetting = None,
    repeats: int = 1,
    validation: Any = None,
    scoring: Scoring = "error",
    rule: Rule = "1se",
    seed: int = 0,
    risk: Risk = "loss",
    frequency_weights: bool = False,
    executor: Executor | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> SizeChoice:
    """Grow a tree, and choose its size along the cost-complexity path.

    `choose_size` and `grow` explain the options. The result holds the table of sizes and errors,
    and the chosen `tree`.

    >>> import purecart as pc
    >>> choice = pc.cross_validate(pc.cart(), pc.dataset(pc.datasets.iris(), "class"), folds=5)
    >>> choice.tree.n_leaves
    3
    """
    check_strategy(strategy)
    check_predicts_target(strategy)
    folds = to_fold_setting(folds)
    fold_count = estimate_fold_count(folds, repeats) if validation is None else 0
    with ProgressBar(progress, 1 + fold_count) as progress_bar:
        grower = BatchGrower(strategy, threads, progress_bar)
        return choose_size(
            grower(data),
            data,
            grower,
            folds=folds,
            repeats=repeats,
            validation=validation,
            scoring=scoring,
            rule=rule,
            seed=seed,
            risk=risk,
            frequency_weights=frequency_weights,
            executor=executor,
        )
