"""Run the laws on generated datasets, and shrink a failure to a minimal table."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st

from purecart.criteria import Criterion, to_criterion
from purecart.data import Column, Dataset, Schema, dataset
from purecart.data.schema import Task
from purecart.errors import SettingError, WrongTypeError, check_number, check_type
from purecart.growth import Strategy
from purecart.growth.strategy import check_strategy as require_strategy
from purecart.recipes import cart
from purecart.testing import laws
from purecart.testing.data import datasets, schemas
from purecart.testing.oracles import replace_fields
from purecart.tree import Tree

type Law = Callable[..., None]
type Datasets = st.SearchStrategy[Dataset]


def check_criterion(
    criterion: Criterion | str,
    *,
    data: Datasets | None = None,
    skip: Collection[Law] = (),
    examples: int = 30,
) -> None:
    """Check `CRITERION_LAWS`, and `STRATEGY_LAWS` for `cart` with this criterion.

    `check_strategy` explains the arguments.

    >>> import purecart as pc
    >>> check_criterion(pc.gini, examples=5)
    """
    criterion = to_criterion(criterion)
    strategy = cart(criterion)
    cases = [(law, (criterion,)) for law in laws.CRITERION_LAWS]
    _check_laws(
        [*cases, *((law, (strategy,)) for law in laws.STRATEGY_LAWS)],
        _resolve_datasets(strategy, data),
        skip,
        examples,
    )


def check_strategy(
    strategy: Strategy,
    *,
    data: Datasets | None = None,
    skip: Collection[Law] = (),
    examples: int = 30,
) -> None:
    """Check `STRATEGY_LAWS`, which are about growth, on the same datasets in every run.

    Args:
        strategy: The strategy.
        data: A Hypothesis strategy for datasets. By default they have missing values, weights, and
            any task that the criterion accepts; numeric targets are above 0.
        skip: Laws that the strategy is not meant to satisfy.
        examples: How many datasets to try for each law.

    Raises:
        AssertionError: At the first broken law. Its notes name the law and give a smallest table.

    >>> import purecart as pc
    >>> check_strategy(pc.id3(), examples=5)
    """
    require_strategy(strategy)
    _check_laws(
        [(law, (strategy,)) for law in laws.STRATEGY_LAWS],
        _resolve_datasets(strategy, data),
        skip,
        examples,
    )


def check_pruner(
    pruner: Callable[..., Tree],
    strategy: Strategy | None = None,
    *,
    data: Datasets | None = None,
    skip: Collection[Law] = (),
    examples: int = 30,
) -> None:
    """Check `PRUNER_LAWS` on grown trees.

    The pruner takes `(tree)`, `(tree, data)` or, like a strategy's `prune`, `(tree, data, grow)`.
    `strategy` grows the trees, and by default is `cart` for classes. `check_strategy` explains the
    other arguments.

    >>> import purecart as pc
    >>> check_pruner(pc.prune_pessimistic, examples=5)
    """
    if not callable(pruner) or isinstance(pruner, type):
        raise WrongTypeError(f"pruner must be a function of a tree, not {pruner!r}.")
    if strategy is None:
        strategy, data = cart(), datasets(task="classification") if data is None else data
    require_strategy(strategy)
    # The three documented forms of `pruner` differ only in their number of parameters.
    parameters = inspect.signature(pruner, annotation_format=Format.STRING).parameters.values()
    argument_count = sum(
        3 if parameter.kind is parameter.VAR_POSITIONAL else _is_required_positional(parameter)
        for parameter in parameters
    )

    def call_pruner(*arguments: Any) -> Tree:
        return pruner(*arguments[:argument_count])

    _check_laws(
        [(law, (call_pruner, strategy)) for law in laws.PRUNER_LAWS],
        _resolve_datasets(strategy, data),
        skip,
        examples,
    )


def _is_required_positional(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty and parameter.kind < parameter.VAR_POSITIONAL


def _resolve_datasets(strategy: Strategy, data: Datasets | None) -> Datasets:
    """Return `data` or, if it is None, a generator of datasets that `strategy` accepts."""
    if data is not None:
        check_type("data", data, st.SearchStrategy, "pass datasets(...), or just(your_dataset)")
        return data
    if costs := strategy.loss or ((0.5, 0.5) if strategy.priors == "balanced" else strategy.priors):
        classes = sorted(costs, key=str) if isinstance(costs, frozendict) else range(len(costs))
        target = Column("y", "nominal", classes)
        return datasets(schemas().map(lambda schema: Schema(schema.columns, [target])))
    tasks: list[Task] = ["classification", "regression"]
    accepted = []
    for task in tasks:
        with suppress(SettingError):
            if criterion := strategy.criterion:
                criterion.statistics.check_dataset(
                    dataset({"y": [1]}, "y", task=task), criterion.name
                )
            accepted.append(datasets(task=task).map(_shift_targets_positive))
    return st.one_of(accepted)


def _shift_targets_positive(data: Dataset) -> Dataset:
    return data if data.classes else replace_fields(data, y=data.y + 4)


def _check_laws(
    cases: Sequence[tuple[Law, tuple[Any, ...]]],
    data: Datasets,
    skip: Collection[Law],
    examples: int,
) -> None:
    check_number("examples", examples, 1, integer=True)
    available_laws = [law for law, _ in cases]
    if not isinstance(skip, Collection) or any(law not in available_laws for law in skip):
        names = ", ".join(law.__name__ for law in available_laws)
        raise SettingError(f"skip must list functions of `laws` among {names}; it is {skip!r}.")
    for law, arguments in cases:
        if law not in skip:
            # That law resamples each dataset to a large one, so it gets fewer examples.
            example_count = examples // 10 + 2 if law is laws.threads_change_nothing else examples
            _check_law(law, arguments, data, example_count)


def _check_law(law: Law, arguments: tuple[Any, ...], data: Datasets, examples: int) -> None:
    failures: list[tuple[Dataset, Exception]] = []

    @seed(0)
    @settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(data)
    def run_examples(rows: Dataset) -> None:
        try:
            law(*arguments, rows)
        except Exception as error:
            failures.append((rows, error))
            raise

    try:
        run_examples()
    except Exception:
        if not failures:
            raise
        # A stateful step fails intermittently, which Hypothesis would report only as flakiness.
        rows, error = failures[-1]
        error.add_note(f"The law {law.__name__} fails on:\n{_format_dataset(rows)}")
        raise error from None


def _format_dataset(data: Dataset) -> str:
    columns = data.schema.columns + data.schema.targets
    lines = [f"  {column.name} ({column.kind}): {data[column.name].tolist()}" for column in columns]
    return "\n".join([*lines, f"  weights: {data.weights.tolist()}"])
