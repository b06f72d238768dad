"""A way to grow trees, as a value made of steps."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

from attrs import converters, field, frozen, validators

from purecart.arrays import Mask
from purecart.criteria import Criterion, to_criterion
from purecart.data import Dataset
from purecart.engine.storage import Exact, Storage
from purecart.errors import (
    SettingError,
    WrongTypeError,
    check_choice,
    check_type,
    make_range_validator,
)
from purecart.growth.candidates import Candidates, Choices
from purecart.growth.formatting import format_constructor_call
from purecart.growth.frontier import Frontier
from purecart.growth.missing import Majority, MissingPolicy
from purecart.growth.partial import convert_partial
from purecart.growth.propose import Proposer, Search
from purecart.growth.stop import is_pure
from purecart.growth.ties import TieKey, by_position
from purecart.kernels.thread_pool import ThreadPool
from purecart.leaf_models.node_models import NodeFitter
from purecart.tree.costs import Loss, Priors, convert_loss, convert_priors
from purecart.tree.tree import Tree


class TreeSearch(Protocol):
    """A step that replaces the greedy tree by a better one, as `Lookahead` does."""

    def improve_tree(
        self, strategy: Strategy, tree: Tree, data: Dataset, thread_pool: ThreadPool
    ) -> Tree:
        """Return the replacement of `tree`, which `strategy` grew greedily on `data`."""


def _convert_steps(value: Any) -> tuple[Any, ...]:
    """Return one step, an iterable of steps or None as a tuple."""
    steps = value if isinstance(value, Iterable) else () if value is None else (value,)
    return tuple(map(convert_partial, steps))


def _make_step_validator(example: str, method: str = "__call__") -> Callable[[Any, Any, Any], None]:
    """Return an attrs validator that requires instances with the attribute `method`."""

    def validate(_: Any, attribute: Any, value: Any) -> None:
        for step in value if isinstance(value, tuple) else (value,):
            if isinstance(step, type) or not hasattr(step, method):
                raise WrongTypeError(
                    f"{attribute.name} takes a step such as {example}, not {step!r}."
                )

    return validate


@frozen(kw_only=True, repr=False)
class Strategy:
    """How to grow a tree. Start from a recipe and replace steps with `attrs.evolve`.

    Each depth of the tree passes through `stop`, `propose`, `select`, `refine` and `missing`. A
    field that holds a tuple of steps also accepts one step.

    Attributes:
        criterion: How questions are scored: a `Criterion`, or a built-in one's name. None is Gini
            for classes and squared error otherwise.
        stop: Rules, any of which closes a node.
        propose: Gives the candidate questions.
        select: Steps that rate candidates or rule them out. The one of highest merit is chosen.
        refine: Steps that adjust or withdraw the chosen question.
        missing: How a split routes missing values and unseen levels.
        ties: A sort key for columns; among tied candidates, the lowest wins, then the first.
        min_leaf: The minimum size of a branch, not counting missing values.
        sizes: Whether size limits count "weight" or "rows".
        priors: The prior probability of each class: by label, in class order, or "balanced".
        loss: `loss[true][predicted]`, by label or in class order.
        storage: `Exact()` or `Binned()` search.
        lookahead: A `Lookahead`, which searches for a better tree than the greedy one, or None.
        leaf: A `LeafModel` or `LinearLeaves`, which is fitted in every node before `finish`.
        finish: Steps `(tree, data) -> tree` that `grow` ends with.
        prune: The step `(tree, data, grow) -> tree` or built-in pruner that `fit` adds, if any.

    >>> import attrs, purecart as pc
    >>> shallow = attrs.evolve(pc.id3(), stop=(pc.is_pure, pc.MaxDepth(1)))
    >>> shallow == pc.id3(max_depth=1)
    True
    """

    criterion: Criterion | None = field(default=None, converter=converters.optional(to_criterion))
    stop: tuple[Callable[[Frontier], Mask], ...] = field(
        default=(is_pure,), converter=_convert_steps, validator=_make_step_validator("MaxDepth(3)")
    )
    propose: Proposer = field(default=Search(), validator=_make_step_validator("Search()"))
    select: tuple[Callable[[Candidates], Candidates], ...] = field(
        default=(), converter=_convert_steps, validator=_make_step_validator("gain_ratio")
    )
    refine: tuple[Callable[[Choices], Choices], ...] = field(
        default=(), converter=_convert_steps, validator=_make_step_validator("on_training_values")
    )
    missing: MissingPolicy = field(
        default=Majority(), validator=_make_step_validator("Surrogates()", "searched")
    )
    ties: TieKey = field(default=by_position, validator=_make_step_validator("by_name"))
    min_leaf: float | None = field(
        default=None, validator=validators.optional(make_range_validator())
    )
    sizes: str = "weight"
    priors: Priors | None = field(default=None, converter=convert_priors)
    loss: Loss | None = field(default=None, converter=convert_loss)
    storage: Storage = field(
        default=Exact(), validator=_make_step_validator("Binned()", "build_column_index")
    )
    lookahead: TreeSearch | None = field(
        default=None,
        validator=validators.optional(_make_step_validator("Lookahead()", "improve_tree")),
    )
    leaf: NodeFitter | None = field(
        default=None,
        validator=validators.optional(_make_step_validator("LeafModel(fit, loss)", "fit_nodes")),
    )
    finish: tuple[Callable[[Tree, Dataset], Tree], ...] = field(
        default=(), converter=_convert_steps, validator=_make_step_validator("LinearLeaves()")
    )
    prune: Callable[..., Tree] | None = field(
        default=None,
        converter=convert_partial,
        validator=validators.optional(_make_step_validator("ErrorBased()")),
    )

    def __attrs_post_init__(self) -> None:
        check_choice("sizes", self.sizes, ("weight", "rows"))
        if self.leaf is not None and (self.priors is not None or self.loss is not None):
            raise SettingError(
                f"priors and loss apply to class counts, which leaf={self.leaf!r} replaces; pass "
                "row weights, or put the costs in the leaf model's loss."
            )

    def __repr__(self) -> str:
        return format_constructor_call(self)


def check_strategy(strategy: object) -> None:
    """Raise WrongTypeError if `strategy` is not a Strategy."""
    check_type("strategy", strategy, Strategy, "call a recipe, as in cart() or c45()")
