"""A Hypothesis strategy for growth strategies."""

from typing import Any

from attrs import evolve
from hypothesis import strategies as st

from purecart import criteria, growth
from purecart.data.schema import Task
from purecart.errors import check_choice
from purecart.growth import Strategy
from purecart.growth.missing import MissingPolicy
from purecart.recipes import c45, cart, id3

_CRITERIA = {
    "classification": [
        criteria.gini,
        criteria.entropy,
        criteria.misclassification,
        criteria.twoing,
    ],
    "regression": [criteria.squared_error, criteria.absolute_error],
}
_MISSING_POLICIES: list[MissingPolicy] = [
    growth.Majority(),
    growth.Surrogates(),
    growth.Fractional(),
    growth.LearnedSide(),
]


def _optional_values(*values: Any) -> st.SearchStrategy[Any]:
    return st.sampled_from([None, None, *values])


@st.composite
def strategies(draw: st.DrawFn, task: Task = "classification") -> Strategy:
    """Draw a growth strategy that suits any dataset of a task. It shrinks to a plain `cart`.

    These are the three recipes under various settings, and `cart` with other questions on
    nominal columns, other policies for missing values and other criteria.
    """
    check_choice("task", task, tuple(_CRITERIA))
    recipe = draw(st.sampled_from([cart, cart, c45, id3] if task == "classification" else [cart]))
    max_depth = draw(_optional_values(1, 2, 3))
    ties = draw(st.sampled_from([growth.by_position, growth.by_name]))
    if recipe is id3:
        return id3(max_depth=max_depth, ties=ties)
    if recipe is c45:
        confidence, min_leaf = draw(_optional_values(0.25, 0.05)), draw(st.sampled_from([1, 2]))
        raising, binary = draw(st.booleans()), draw(st.booleans())
        return c45(confidence, min_leaf, raising, binary, max_depth=max_depth, ties=ties)
    criterion = draw(st.sampled_from(_CRITERIA[task]))
    question_types: list[Any] = [growth.Subsets(), growth.OneAgainstRest()]
    question_types += (
        [] if criterion.binary else [growth.EachValue(), growth.EachValue(empty=False)]
    )
    strategy = cart(
        criterion,
        max_depth=max_depth,
        min_split=draw(_optional_values(4)),
        min_leaf=draw(_optional_values(1, 2)),
        sizes=draw(st.sampled_from(["weight", "rows"])),
        min_gain=draw(_optional_values(0, 0.05)),
        missing=draw(st.sampled_from(_MISSING_POLICIES)),
        ties=ties,
    )
    return evolve(strategy, propose=growth.Search(nominal=draw(st.sampled_from(question_types))))
