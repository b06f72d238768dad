"""Compatibility with the pickles of purecart 0.1.0, which name internal modules and classes.

`import purecart` calls `install_migrations`, after which `pickle.load` and `joblib.load` find the
names in `MOVED_NAMES`. A name is resolved only when a pickle requests it, and always through the
public API, so that internal code can move again without a change here.
"""

import pickle
import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, Self

import attrs

import purecart as pc

#: Returns the object that replaces a name.
type Resolver = Callable[[], Any]


def install_migrations() -> None:
    """Make the names that old pickles contain resolvable."""
    for module_name in MOVED_NAMES:
        if module := sys.modules.get(f"purecart.{module_name}"):
            _ModuleFinder.exec_module(module)
    # Last in the list, so that it receives only the modules that no longer exist.
    sys.meta_path.append(_ModuleFinder)
    # The pickle of a grown tree reads this attribute of the class.
    pc.Tree.from_flat = staticmethod(_restore_array_tree)  # type: ignore[attr-defined]
    for cls in pc.Strategy, pc.CrossValidated, resolve_name("purecart.pruning.sizes:SizeChoice"):
        _accept_missing_fields(cls)


class _ModuleFinder:
    """An import hook that creates the removed modules of `MOVED_NAMES`, with no source file."""

    @classmethod
    def find_spec(cls, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, module_name = name.partition(".")
        if package != "purecart" or module_name not in MOVED_NAMES:
            return None
        return ModuleSpec(name, cls, is_package=True)  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_resolve_moved_name, module.__name__)


def _resolve_moved_name(module_name: str, name: str) -> Any:
    resolver = MOVED_NAMES[module_name.removeprefix("purecart.")].get(name)
    if resolver is None:
        raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
    return resolver()


# State conversions


class _FieldTuple(tuple[Any, ...]):
    """The fields of a removed named tuple."""

    def __new__(cls, *fields: Any) -> Self:
        return super().__new__(cls, fields)


def _restore_array_tree(arrays: _FieldTuple, schema: pc.Schema, *metadata: Any) -> pc.Tree:
    """Convert the state of a grown or pruned tree to version 1 of the pickle format."""
    (question_offsets, questions, child_offsets, fallback_fractions), summaries = arrays
    state = dict(zip(("criterion", "class_weights", "loss", "signs"), metadata, strict=True))
    state["columns"] = list(map(attrs.astuple, schema.columns))
    state["targets"] = list(map(attrs.astuple, schema.targets))
    state["arrays"] = {
        "question_offsets": question_offsets,
        "child_offsets": child_offsets,
        "fallback_fractions": fallback_fractions,
        **dict(zip(("questions", "question_keys", "question_values"), questions, strict=True)),
        **dict(zip(("values", "weights", "impurities"), summaries, strict=True)),
    }
    return pc.tree.restore_tree(1, state)


def _restore_split(preorder: list[Any]) -> pc.Node:
    """Build a subtree from its leaves and the fields of its splits, which hold a child count."""
    stack: list[pc.Node] = []
    for item in reversed(preorder):
        if isinstance(item, tuple):
            question, child_count, *other_fields = item
            item = pc.Split(question, [stack.pop() for _ in range(child_count)], *other_fields)
        stack.append(item)
    return stack[0]


def _restore_function(payload: bytes) -> Any:
    """Return a pickled function in the wrapper that steps and criteria hold."""
    return pc.StopIf(pickle.loads(payload)).function


def _restore_criterion(name: str, statistics: Any, formulas: Any, *other_fields: Any) -> Any:
    """Build a criterion. A built-in one gets the current implementation of its formulas."""
    scorer, sweep, convex, binary = other_fields
    built_in = getattr(pc, name, None)
    modules = [getattr(formula.function, "__module__", "") for formula in formulas]
    if isinstance(built_in, pc.Criterion) and all(m.startswith("purecart.") for m in modules):
        return attrs.evolve(built_in, statistics=statistics, convex=convex, binary=binary)
    return pc.Criterion(name, statistics, formulas, scorer, sweep, convex, binary=binary)


def _accept_missing_fields(cls: Any) -> None:
    """Let an attrs class load a state that predates some fields, which get their defaults."""
    set_state = cls.__setstate__
    defaults = {f.name: f.default for f in attrs.fields(cls) if f.default is not attrs.NOTHING}
    cls.__setstate__ = lambda self, state: set_state(self, defaults | state)


def _make_step_class(example: Any) -> type:
    """Return a class that unpickles to the type of `example`, matching fields by position."""
    step_class = type(example)

    def set_state(step: Any, state: dict[str, Any]) -> None:
        object.__setattr__(step, "__class__", step_class)
        step_class.__init__(step, *state.values())

    return type(step_class.__name__, (step_class,), {"__slots__": (), "__setstate__": set_state})


# Moved names


def _map_public(names: str, package: str = "purecart") -> dict[str, Resolver]:
    """Map each of the space-separated `names` to the public object of the same name."""
    return {name: partial(resolve_name, f"{package}:{name}") for name in names.split()}


def _map_formulas(**locations: tuple[str, int]) -> dict[str, Resolver]:
    """Map each name to a formula, given as the name of a built-in criterion and an index."""

    def get_formula(criterion_name: str, index: int) -> Any:
        return getattr(pc, criterion_name).formulas[index].function

    return {name: partial(get_formula, *location) for name, location in locations.items()}


def _create_monotonic_example() -> pc.Strategy:
    return pc.monotonic(pc.Strategy(missing=pc.Surrogates()), {"x": 1})


def _get_cls_selector() -> Any:
    """Return the internal callable that the `Select` step of `cls()` wraps."""
    step: Any = pc.cls().select[-1]
    return step.function.function


#: For each module of purecart 0.1.0, the names that its pickles can contain.
MOVED_NAMES: dict[str, dict[str, Resolver]] = {
    "composing.adapters": _map_public("Propose Select StopIf"),
    "composing.early": {
        "_ByColumn": lambda: _make_step_class(_get_cls_selector()),
        "_first": lambda: attrs.astuple(_get_cls_selector(), recurse=False)[0].function,
    },
    "composing.editing": _map_public("refit"),
    "composing.linear_cuts": _map_public("LinearCuts"),
    "composing.linear_leaves": _map_public("LinearLeaves"),
    "composing.scoring": _map_public("Together"),
    "composing.stopping": _map_public("Significant shortens_description"),
    "criteria.absolute": {
        **_map_formulas(_deviation=("absolute_error", 0)),
        "_median_scorer": lambda: pc.absolute_error.scorer,
        "_median_sweep": lambda: pc.absolute_error.sweep,
    },
    "criteria.classification": _map_formulas(
        _square=("gini", 0),
        _gini_mass=("gini", 1),
        bits=("entropy", 0),
        _entropy_mass=("entropy", 1),
        _variance_mass=("variance_impurity", 1),
        _misclassification=("misclassification", 0),
        _twoing=("twoing", 0),
        _ordered_twoing=("ordered_twoing", 0),
        _phi=("phi", 0),
        _phi_of_parent=("phi_of_parent", 0),
    ),
    "criteria.criterion": {"_unpickled": lambda: _restore_criterion},
    "criteria.plain": {"_unpickled": lambda: _restore_function},
    "criteria.ranks": {"Ranks": lambda: type(pc.absolute_error.statistics)},
    "criteria.regression": _map_formulas(
        _squared_error=("squared_error", 0), _poisson=("poisson", 0)
    ),
    "criteria.scorers": {
        "class_sum_scorer": lambda: pc.gini.scorer,
        "class_sum_sweep": lambda: pc.gini.sweep,
        "impurity_scorer": lambda: pc.misclassification.scorer,
        "table_scorer": lambda: pc.twoing.scorer,
    },
    "criteria.statistics": {
        **_map_public("RowStatistics"),
        "ClassCounts": lambda: type(pc.gini.statistics),
        "Deviations": lambda: type(pc.squared_error.statistics),
        "Events": lambda: type(pc.poisson.statistics),
    },
    "data.dataset": _map_public("Dataset"),
    "data.schema": _map_public("Column Schema"),
    "growth.best_first": {
        "KeepBest": lambda: _make_step_class(pc.best_first(pc.Strategy(), 2).finish[0]),
        "Outbid": lambda: _make_step_class(pc.best_first(pc.Strategy(), 2).stop[-1]),
    },
    "growth.missing": _map_public("Fractional LearnedSide Majority Surrogates"),
    "growth.monotonic": {
        "Clip": lambda: _make_step_class(_create_monotonic_example().finish[-1]),
        "Monotonic": lambda: _make_step_class(_create_monotonic_example().propose),
        "Unsigned": lambda: _make_step_class(_create_monotonic_example().missing),
    },
    "growth.propose": _map_public("EachValue OneAgainstRest Search Subsets Thresholds"),
    "growth.randomised": {
        "RandomColumns": lambda: _make_step_class(pc.random_columns(pc.Strategy(), 1).propose),
        "RandomCuts": lambda: _make_step_class(pc.random_cuts(pc.Strategy()).propose),
    },
    "growth.refine": _map_public("on_training_values"),
    "growth.select": _map_public(
        "MinDecrease MinGain at_least_average_gain by_name by_position charge_for_cuts "
        "enough_rows_to_cut gain_ratio on_known_rows"
    ),
    "growth.stop": _map_public("MaxDepth MinPercent MinSize is_pure"),
    "growth.storage": {},
    "growth.storage.layout": _map_public("Binned Exact"),
    "growth.strategy": _map_public("Strategy"),
    "pruning.chi_square": _map_public("prune_chi_square"),
    "pruning.collapsing": _map_public("prune_collapse"),
    "pruning.error_based": _map_public("ErrorBased prune_error_based"),
    "pruning.mdl": _map_public("prune_mdl"),
    "pruning.pessimistic": _map_public("prune_pessimistic"),
    "pruning.reduced_error": _map_public("prune_reduced_error"),
    "pruning.same_class": _map_public("prune_same_class"),
    "pruning.siblings": _map_public("prune_siblings"),
    "sklearn.any_strategy": _map_public("TreeClassifier TreeRegressor", "purecart.sklearn"),
    "sklearn.drop_in": _map_public(
        "DecisionTreeClassifier DecisionTreeRegressor", "purecart.sklearn"
    ),
    "tree.flat": {"Flat": lambda: _FieldTuple},
    "tree.nodes": {**_map_public("Leaf"), "_from_rows": lambda: _restore_split},
    "tree.questions": _map_public("Groups IsMissing Linear Surrogate Threshold"),
    "tree.routes": {"Questions": lambda: _FieldTuple, "Routes": lambda: _FieldTuple},
    "tree.summary": {
        **_map_public("Counts Estimate LinearModel"),
        "Summaries": lambda: _FieldTuple,
    },
    "tree.tree": _map_public("Tree"),
}
