"""The classic algorithms and a better CART, each a few lines of public steps."""

from collections.abc import Callable
from typing import Any

from attrs import evolve

from purecart.arrays import Mask
from purecart.criteria import Criterion, entropy
from purecart.errors import check_flag, check_number
from purecart.growth import (
    EachValue,
    Fractional,
    Frontier,
    IndependenceTest,
    LearnedSide,
    LevelPenalty,
    MaxDepth,
    MinGain,
    MinShare,
    MinSize,
    OneAgainstRest,
    Search,
    Strategy,
    Subsets,
    Surrogates,
    Thresholds,
    at_least_average_gain,
    by_position,
    charge_for_cuts,
    enough_rows_to_cut,
    gain_ratio,
    is_pure,
    on_training_values,
)
from purecart.growth.missing import MissingPolicy
from purecart.growth.ties import TieKey
from purecart.lookahead import CrossValidatedSelection, with_lookahead
from purecart.pruning import CrossValidated, ErrorBased

_FIVE_SURROGATES = Surrogates(5)


def _make_stop_rules(
    max_depth: int | None, min_split: float | None = None
) -> list[Callable[[Frontier], Mask]]:
    rules: list[Callable[[Frontier], Mask]] = [is_pure]
    if max_depth is not None:
        check_number("max_depth", max_depth, integer=True)
        rules.append(MaxDepth(max_depth))
    if min_split is not None:
        check_number("min_split", min_split)
        rules.append(MinSize(min_split))
    return rules


def _make_level_penalty(enabled: bool, **settings: Any) -> list[LevelPenalty]:
    check_flag("level_penalty", enabled)
    return [LevelPenalty(**settings)] if enabled else []


def id3(*, max_depth: int | None = None, ties: TieKey = by_position) -> Strategy:
    """Quinlan's ID3 (1986): a branch for each level of the column with the most information gain.

    Growth stops where nothing is gained, and there is no pruning. Beyond the original, numbers
    are cut at thresholds and missing values follow the majority.

    >>> import purecart as pc
    >>> pc.fit(pc.id3(), pc.dataset(pc.datasets.weather(), target="play")).n_leaves
    5
    """
    return Strategy(
        criterion=entropy,
        stop=_make_stop_rules(max_depth),
        propose=Search(nominal=EachValue(), ordinal=EachValue()),
        select=MinGain(0),
        ties=ties,
    )


def c45(
    confidence: float | None = 0.25,
    min_leaf: float = 2,
    raising: bool = True,
    binary: bool = False,
    *,
    max_depth: int | None = None,
    level_penalty: bool = True,
    ties: TieKey = by_position,
) -> Strategy:
    """Quinlan's C4.5, release 8 (1996): the best gain ratio among splits of at least average gain.

    Args:
        confidence: Of error-based pruning; less prunes more. None only collapses the subtrees
            that correct no training error, as J48's -U does.
        min_leaf: The weight that at least two branches need.
        raising: Whether pruning may replace a node by its heaviest branch.
        binary: Set one level against the rest, in place of a branch for each level.
        max_depth: The maximum number of splits on a path.
        level_penalty: Whether to apply `LevelPenalty` to identifiers and to columns of more than
            100 levels, for which the gain ratio is too weak a correction. J48 does not.
        ties: `by_position`, `by_name` or another sort key for tied columns.

    >>> import purecart as pc
    >>> pc.fit(pc.c45(), pc.dataset(pc.datasets.iris(), target="class")).n_leaves
    5
    """
    check_flag("binary", binary)
    return Strategy(
        criterion=entropy,
        stop=_make_stop_rules(max_depth),
        propose=Search(
            numeric=Thresholds(share=0.1, cap=25),
            nominal=OneAgainstRest(by_ratio=True) if binary else EachValue(),
        ),
        select=(
            enough_rows_to_cut,
            charge_for_cuts,
            *_make_level_penalty(level_penalty, max_levels=100, reduce_gain=True),
            at_least_average_gain,
            gain_ratio,
            MinGain(0),
        ),
        refine=on_training_values,
        missing=Fractional(),
        min_leaf=min_leaf,
        ties=ties,
        prune=ErrorBased(confidence, raising),
    )


def cart(
    criterion: Criterion | str | None = None,
    max_depth: int | None = None,
    min_split: float | None = None,
    min_leaf: float | None = None,
    sizes: str = "weight",
    min_gain: float | None = None,
    priors: Any = None,
    loss: Any = None,
    missing: MissingPolicy = _FIVE_SURROGATES,
    *,
    level_penalty: bool = True,
    ties: TieKey = by_position,
) -> Strategy:
    """CART (Breiman et al., 1984): two-way splits, pruned by cross-validated cost-complexity.

    Args:
        criterion: A `Criterion`, or a built-in one's name, such as "entropy". By default `gini` for
            classes and `squared_error` for numbers.
        max_depth: The maximum number of splits on a path.
        min_split: The minimum size of a node that is split.
        min_leaf: The minimum size of a branch.
        sizes: Whether those two count "weight" or "rows".
        min_gain: What a split's gain must exceed. None lets XOR's first split through.
        priors: The prior probability of each class: a mapping or Series by label, a list
            in class order, or "balanced".
        loss: `loss[true][predicted]`: a nested mapping or frame by label, or lists in class order.
        missing: `Surrogates`, `LearnedSide()`, `Fractional()` or `Majority()`.
        level_penalty: Whether to apply `LevelPenalty` to columns with many levels. rpart does not.
        ties: `by_position`, `by_name` or another sort key for tied columns.

    >>> import purecart as pc
    >>> pc.grow(pc.cart(max_depth=1), pc.dataset(pc.datasets.iris(), target="class")).root.question
    Threshold(column='petallength', cut=2.45)
    """
    select: list[Any] = _make_level_penalty(level_penalty)
    if min_gain is not None:
        check_number("min_gain", min_gain)
        select.append(MinGain(min_gain))
    return Strategy(
        criterion=criterion,
        stop=_make_stop_rules(max_depth, min_split),
        select=select,
        missing=missing,
        min_leaf=min_leaf,
        sizes=sizes,
        priors=priors,
        loss=loss,
        ties=ties,
        prune=CrossValidated(),
    )


def ctree(
    alpha: float = 0.05,
    min_split: float = 20,
    min_leaf: float = 7,
    max_depth: int | None = None,
    *,
    ties: TieKey = by_position,
) -> Strategy:
    """A conditional inference tree (Hothorn, Hornik and Zeileis, 2006), with partykit's defaults.

    A permutation test selects the column, without favouring those that offer many splits, and the
    two-sample statistic selects its split. Growth stops where no test is significant, so there is
    no pruning. Missing values follow the majority.

    Args:
        alpha: The significance level, for p-values adjusted for the number of columns.
        min_split: The minimum weight of a node that is split.
        min_leaf: The minimum weight of a branch. A branch also needs 1% of its node's weight.
        max_depth: The maximum number of splits on a path.
        ties: `by_position`, `by_name` or another sort key for tied columns.

    >>> import purecart as pc
    >>> pc.fit(pc.ctree(), pc.dataset(pc.datasets.iris(), target="class")).n_leaves
    4
    """
    return Strategy(
        stop=_make_stop_rules(max_depth, min_split),
        propose=MinShare(0.01, Search(nominal=Subsets(exhaustive=16))),
        select=IndependenceTest(alpha),
        min_leaf=min_leaf,
        ties=ties,
    )


def optimized_cart(max_depth: int | None = None, max_leaves: int | None = 16) -> Strategy:
    """A small tree tuned for held-out accuracy and probabilities; no published algorithm.

    It is `cart` with a learned side for missing values and the penalty for columns with many
    levels. Cross-validation chooses between greedy growth and lookahead, the number of leaves, and
    the strength of shrinkage. `grow` alone gives the lookahead tree.

    Args:
        max_depth: The maximum number of splits on a path.
        max_leaves: The maximum number of leaves. It may be None if there is a `max_depth`.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> pc.fit(pc.optimized_cart(max_leaves=3), data).n_leaves
    3
    """
    greedy = cart(max_depth=max_depth, missing=LearnedSide())
    return evolve(with_lookahead(greedy, max_leaves), prune=CrossValidatedSelection())
