"""The `Criterion` type and its constructors."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
from attrs import astuple, evolve, field, frozen

from purecart.arrays import SMALLEST_FLOAT, Floats
from purecart.criteria.compilation import compile_loop
from purecart.criteria.kinds import CriterionKind, get_kind, reproduce_exception
from purecart.criteria.parameters import order_parameters, validate_parameters
from purecart.criteria.rank_statistics import RankStatistics
from purecart.criteria.statistics import (
    ClassCountStatistics,
    DeviationStatistics,
    PoissonStatistics,
    RowStatistics,
    Statistics,
)
from purecart.criteria.user_function import UserFunction, to_user_function
from purecart.errors import SettingError, WrongTypeError, check_type
from purecart.kernels.callbacks import SCORER, SWEEP, Formula, Parameters
from purecart.kernels.contingency import score_stacked_tables
from purecart.kernels.jit import is_jit_helper
from purecart.kernels.score_callbacks import (
    make_class_sum_scorer,
    make_class_sum_sweep,
    make_impurity_scorer,
    make_table_scorer,
)


@frozen(repr=False, getstate_setstate=False)
class Criterion:
    """A split criterion: a score of a contingency table of branches by summed statistics.

    Make one with `from_impurity`, `from_class_terms` or `from_table_score`.

    Attributes:
        name: The name that trees record and error messages show.
        statistics: The statistics that the table sums for each branch.
        formulas: The plain functions that define the score.
        scorer: Builds, from the formulas, the loop that scores tables.
        sweep: Builds the optional loop that scores all thresholds of a column in one pass.
        convex: Whether the score is convex in the first branch's row when the table is 2 by 2.
            The search can then skip ranges that cannot contain the best threshold, and sorts
            levels instead of trying every subset. If None, the impurity is tested numerically.
        binary: Whether the score is defined for two branches only.
        parameters: The numbers that the formulas take as their last arguments, by name.
    """

    name: str
    statistics: Statistics
    formulas: tuple[UserFunction, ...]
    scorer: Formula
    sweep: Formula | None = None
    convex: bool | None = False
    binary: bool = field(default=False, kw_only=True)
    parameters: Mapping[str, float] = field(
        default=frozendict(), converter=validate_parameters, kw_only=True
    )

    def __attrs_post_init__(self) -> None:
        check_type("A criterion's name", self.name, str, "pass a string")
        if not isinstance(
            self.statistics,
            ClassCountStatistics
            | DeviationStatistics
            | PoissonStatistics
            | RankStatistics
            | RowStatistics,
        ):
            raise WrongTypeError(
                f"statistics must be a RowStatistics or those of a built-in criterion, not "
                f"{self.statistics!r}."
            )
        # A sweep reads the statistics of single rows, in the layout that it was written for.
        expected = ClassCountStatistics if self.sweep is make_class_sum_sweep else RankStatistics
        is_valid = (
            isinstance(self.formulas, tuple)
            and {type(formula) for formula in self.formulas} == {UserFunction}
            and callable(self.scorer)
            and (
                self.sweep is None
                or (callable(self.sweep) and isinstance(self.statistics, expected))
            )
        )
        if not is_valid:
            raise SettingError(
                f"The statistics, formulas, scorer and sweep of {self.name} do not match; create "
                "it with `from_impurity`, `from_class_terms` or `from_table_score`."
            )

    def with_parameters(self, /, **values: float) -> Criterion:
        """Return the criterion with other values of some `parameters`. Nothing is recompiled.

        >>> import purecart as pc
        >>> power = pc.from_impurity(lambda p, q: 1 - (p**q).sum(), parameters={"q": 2})
        >>> power.impurity([1, 1]), power.with_parameters(q=3).impurity([1, 1])
        (0.5, 0.75)
        """
        if unknown := sorted(values.keys() - self.parameters.keys()):
            raise SettingError(
                f"The criterion {self.name} has no parameter {unknown[0]!r}; it has "
                f"{list(self.parameters)}."
            )
        return evolve(self, parameters={**self.parameters, **values})

    @property
    def _parameter_values(self) -> Parameters:
        return tuple(self.parameters.values())

    @cached_property
    def _kind(self) -> CriterionKind:
        """The form in which `formulas` define the score."""
        return get_kind(self.scorer)

    @cached_property
    def _built_in_scorer(self) -> Any:
        """The compiled `scorer`, or None for users' formulas, whose globals can change."""
        is_built_in = all(is_jit_helper(formula.function) for formula in self.formulas)
        return compile_loop(self.scorer, SCORER, self.formulas, ()) if is_built_in else None

    @cached_property
    def _concavity_cache(self) -> dict[Any, bool]:
        return {}

    @property
    def _scorer_callback(self) -> Any:
        """The compiled `scorer`, for the current values of the globals that the formulas read."""
        return self._built_in_scorer or compile_loop(
            self.scorer, SCORER, self.formulas, self._parameter_values
        )

    @property
    def _is_class_sum(self) -> bool:
        """Whether the impurity is a sum of one term per class, as in `from_class_terms`."""
        return self._kind is CriterionKind.CLASS_TERMS

    @cached_property
    def _built_in_sweep(self) -> Any:
        """Like `_built_in_scorer`, for `sweep`."""
        assert self.sweep is not None
        return self._built_in_scorer and compile_loop(self.sweep, SWEEP, self.formulas, ())

    @property
    def _sweep_callback(self) -> Any:
        """The compiled `sweep`."""
        assert self.sweep is not None
        return self._built_in_sweep or compile_loop(
            self.sweep, SWEEP, self.formulas, self._parameter_values
        )

    @property
    def is_convex(self) -> bool:
        """`convex` or, if None, whether the two-class impurity is concave at 4,000 points."""
        if self.convex is not None:
            return bool(self.convex)
        if (scorer := self._scorer_callback) not in self._concavity_cache:
            self._concavity_cache[scorer] = (
                self._kind is not CriterionKind.TABLE_SCORE and self._test_concavity()
            )
        return self._concavity_cache[scorer]

    def _test_concavity(self) -> bool:
        tail = np.geomspace(1e-7, 1e-3, 200, endpoint=False)
        proportions = np.concatenate(
            [[0], tail, np.linspace(1e-3, 1 - 1e-3, 3601), 1 - tail[::-1], [1]]
        )
        curve = self._evaluate_tables(
            np.stack([proportions, 1 - proportions], 1)[:, None], check_finite=False
        )
        position = (proportions[1:-1] - proportions[:-2]) / (proportions[2:] - proportions[:-2])
        chord = curve[:-2] + position * (curve[2:] - curve[:-2])
        return bool((curve[1:-1] >= chord - 1e-13 * abs(curve).max()).all())

    def score(self, table: Any) -> float:
        """Return the score of a table with a row for each branch.

        >>> import purecart as pc
        >>> pc.gini.score([[5, 0], [0, 5]])
        0.5
        """
        return float(self.scores(_validate_finite(table, 2)[None])[0])

    def impurity(self, counts: Any) -> float:
        """Return the impurity of class counts; Gini's if the score is not a drop in impurity.

        >>> import purecart as pc
        >>> pc.entropy.impurity([12, 12])
        1.0
        """
        return float(self.impurities(_validate_finite(counts, 1)[None])[0])

    def scores(self, tables: Floats) -> Floats:
        """Return the score of each of several tables with the same column totals."""
        tables = _validate_batch("tables", tables, 3)
        if tables.shape[1] < 2:
            raise SettingError(f"A table needs two or more branches, but has {tables.shape[1]}.")
        self._check_branch_count(tables.shape[1])
        return self._evaluate_tables(tables)

    def impurities(self, counts: Floats) -> Floats:
        """Return the impurity of each row of class counts."""
        counts = _validate_batch("counts", counts, 2)
        if self._kind is CriterionKind.TABLE_SCORE:
            probabilities = counts / np.maximum(counts.sum(1, keepdims=True), SMALLEST_FLOAT)
            gini: Floats = (probabilities * (1 - probabilities)).sum(1)
            return gini
        return self._evaluate_tables(counts[:, None])

    def _check_branch_count(self, branch_count: int) -> None:
        """Raise SettingError if the criterion is binary and `branch_count` exceeds 2."""
        if self.binary and branch_count > 2:
            raise SettingError(
                f"The criterion {self.name} compares two branches, but a question has "
                f"{branch_count}; search with Subsets() or OneAgainstRest()."
            )

    def _create_error(self, tables: Iterable[Floats] = ()) -> SettingError:
        """Return the error for a formula that raised, or returned NaN or infinity.

        It shows the first of `tables` that fails, and chains the formula's exception.
        """
        table = next((each for each in tables if self._run_scorer(each[None], True) is None), None)
        cause, outcome = None, "returned NaN or infinity, or raised an exception"
        if table is not None:
            functions = [partial(each.function, **self.parameters) for each in self.formulas]
            cause = reproduce_exception(self._kind, functions, table)
            outcome = f"raised {cause!r}" if cause else "returned NaN or infinity"
            outcome += f" on the table {table.tolist()}"
        error = SettingError(
            f"The criterion {self} {outcome}. It must "
            "return a number for every table, including those with counts of 0 (handle log(0) and "
            "0 / 0); a table score may return -inf to forbid a question."
        )
        error.__cause__ = cause
        return error

    def _evaluate_tables(self, tables: Floats, check_finite: bool = True) -> Floats:
        results = self._run_scorer(tables, check_finite)
        if results is None:
            raise self._create_error(tables)
        return results

    def _run_scorer(self, tables: Floats, check_finite: bool) -> Floats | None:
        """Return the score of each table, or None if a formula fails."""
        results, tables = np.empty(len(tables)), np.ascontiguousarray(tables, float)
        scratch = np.empty(tables.shape[2])
        return (
            results
            if score_stacked_tables(
                (self._scorer_callback,), tables, results, scratch, check_finite
            )
            else None
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_criterion, astuple(self, recurse=False)

    def __deepcopy__(self, _: object) -> Criterion:
        return self

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{self.name}({arguments})" if arguments else self.name


def _restore_criterion(*fields: Any) -> Criterion:
    """Rebuild a criterion. Saved pickles refer to this function by name."""
    # A pickle of purecart 0.1.0 ends before `parameters`.
    keywords = dict(zip(("binary", "parameters"), fields[6:], strict=False))
    return Criterion(*fields[:6], **keywords)


def _validate_batch(name: str, value: Any, dimensions: int) -> Floats:
    try:
        array: Floats = np.asarray(value, float)
    except TypeError, ValueError:
        array = np.empty(0)
    if array.ndim != dimensions or not array.shape[-1]:
        raise SettingError(f"{name} must be a {dimensions}-D array of numbers, but is {value!r}.")
    return array


def _validate_finite(value: Any, dimensions: int) -> Floats:
    try:
        array: Floats = np.array(value, float)
    except TypeError, ValueError:
        array = np.empty(0)
    if array.ndim != dimensions or not array.size or not np.isfinite(array).all():
        shape = "row" if dimensions == 1 else "table"
        raise SettingError(f"Expected a {shape} of finite numbers, but got {value!r}.")
    return array


def from_impurity(
    impurity: Callable[..., float], *, parameters: Mapping[str, float] | None = None
) -> Criterion:
    """Make a criterion that scores a question by its drop in `impurity(proportions)`.

    The function gets an array with the class proportions of a node, and is compiled by numba on
    first use. It is tested for concavity on two classes, which lets the search skip most
    thresholds.

    `parameters` are further arguments of the function, by name: with `{"q": 1.5}` the call is
    `impurity(proportions, q)`. They are passed as floats, and one compilation serves all values.

    >>> import purecart as pc
    >>> @pc.from_impurity
    ... def cubic(proportions):
    ...     return 1 - (proportions**3).sum()
    >>> cubic.score([[4, 0], [0, 4]])
    0.75
    """
    formula = to_user_function(impurity)
    return Criterion(
        formula.name,
        ClassCountStatistics(),
        (formula,),
        make_impurity_scorer,
        convex=None,
        parameters=order_parameters(parameters, [formula], [1]),
    )


def from_class_terms(
    name: str,
    term: Callable[..., float],
    mass: Callable[..., float],
    *,
    parameters: Mapping[str, float] | None = None,
) -> Criterion:
    """Make a criterion from an impurity that is a sum over the classes.

    Weight times impurity must be `mass(weight, sum(term(count) for count in counts))`, with
    `term(0) == mass(0, 0) == 0`. The cost per threshold is then independent of the class count.
    Both functions take the `parameters`, as in `from_impurity`.

    >>> import purecart as pc
    >>> cubic = pc.from_class_terms("cubic", lambda c: c**3, lambda w, s: w and w - s / w**2)
    >>> cubic.impurity([4, 4])
    0.75
    """
    formulas = to_user_function(term), to_user_function(mass)
    return Criterion(
        name,
        ClassCountStatistics(),
        formulas,
        make_class_sum_scorer,
        make_class_sum_sweep,
        None,
        parameters=order_parameters(parameters, formulas, [1, 2]),
    )


def from_table_score(
    score: Callable[..., float],
    statistics: Statistics | None = None,
    *,
    convex: bool = False,
    binary: bool = False,
    parameters: Mapping[str, float] | None = None,
) -> Criterion:
    """Make a criterion that scores a question by `score(table)`; higher is better.

    The table has a row for each branch, holding its class counts or else the given `statistics`.
    The function is compiled by numba on first use, and may return -inf to forbid a question.
    `Criterion` explains `convex` and `binary`, and `from_impurity` explains `parameters`.

    >>> import purecart as pc
    >>> @pc.from_table_score
    ... def accuracy(table):
    ...     return sum([row.max() for row in table]) / table.sum()
    >>> accuracy.score([[3, 1], [0, 4]])
    0.875
    """
    formula = to_user_function(score)
    table_statistics = statistics or ClassCountStatistics()
    return Criterion(
        formula.name,
        table_statistics,
        (formula,),
        make_table_scorer,
        None,
        convex,
        binary=binary,
        parameters=order_parameters(parameters, [formula], [1]),
    )
