"""Hunt's Concept Learning System."""

from collections.abc import Callable

from attrs import evolve, field, frozen

from purecart.composing.adapters import Select
from purecart.composing.listing import Candidate, CandidateTable
from purecart.criteria.user_function import UserFunction, to_user_function
from purecart.data import Dataset
from purecart.errors import SettingError
from purecart.growth import EachValue, Search, Strategy
from purecart.recipes import id3


@frozen
class SelectByColumn:
    """The function that `cls` gives to `Select`: the candidate on the column `choose` names."""

    choose: UserFunction = field(converter=to_user_function)

    def __call__(self, node: Dataset, candidates: CandidateTable) -> Candidate | None:
        columns = tuple(candidate.column for candidate in candidates)
        name = self.choose.function(node, columns)
        if name is not None and not (isinstance(name, str) and name in columns):
            raise SettingError(f"choose must return one of {columns} or None, not {name!r}.")
        return None if name is None else candidates[name]


def choose_first_column(node: Dataset, columns: tuple[str, ...]) -> str:
    """Return the first of `columns`. It is the default of `cls`."""
    return columns[0]


def cls(
    choose: Callable[[Dataset, tuple[str, ...]], str | None] = choose_first_column,
    *,
    max_depth: int | None = None,
) -> Strategy:
    """The Concept Learning System (Hunt et al., 1966): a branch for each level present.

    At each impure node, `choose(node, columns)` names one of the columns that can split its rows,
    or returns None for a leaf; the default takes the first. Extending the original, a numeric
    column is split at its best threshold, and missing values follow the majority.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.weather(), target="play")
    >>> pc.grow(pc.cls(lambda node, columns: columns[-1]), data).root.question.column
    'windy'
    """
    each_present_level = EachValue(empty=False)
    return evolve(
        id3(max_depth=max_depth),
        propose=Search(nominal=each_present_level, ordinal=each_present_level),
        select=Select(SelectByColumn(choose)),
    )
