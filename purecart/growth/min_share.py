"""A split search whose minimum branch size is a fraction of each node's size."""

from typing import ClassVar

import numpy as np
from attrs import field, frozen

from purecart.arrays import Ints, compute_offsets, set_read_only
from purecart.criteria import Criterion
from purecart.errors import check_type, make_range_validator
from purecart.growth.candidates import Candidates, create_candidates
from purecart.growth.frontier import Frontier
from purecart.growth.propose import Search
from purecart.growth.search_candidates import search_candidates
from purecart.kernels.questions import QuestionArrays, concatenate_questions
from purecart.kernels.search.types import NO_CONSTRAINTS, SearchConfig, SearchConstraints


@frozen
class MinShare:
    """Propose as `search` does, with branches of at least `share` of the node's size, rounded up.

    This is partykit's `minprob`. `min_leaf` applies as well. Since size limits can forbid every
    good prefix of the sorted levels, all subsets are tried up to the limit of `Subsets`.

    >>> import attrs, purecart as pc
    >>> even = attrs.evolve(pc.cart(), propose=pc.MinShare(0.4))
    >>> split = pc.best_split(even, pc.dataset(pc.datasets.iris(), target="class"))
    >>> [child.summary.weight for child in split.children]
    [60.0, 90.0]
    """

    share: float = field(default=0.01, validator=make_range_validator(0, 0.5))
    search: Search = field(default=Search())
    accepts_constraints: ClassVar[bool] = True
    needs_rows: ClassVar[bool] = True

    def __attrs_post_init__(self) -> None:
        check_type("MinShare's search", self.search, Search, "pass Search(...)")

    def __call__(
        self, criterion: Criterion, frontier: Frontier, limits: SearchConstraints = NO_CONSTRAINTS
    ) -> Candidates:
        search_input, config = self.search._prepare_search(criterion, frontier, limits)
        rules = config.rules
        if rules.max_grouped_levels > 2:
            rules = rules._replace(is_convex=False)
        # The kernel takes one minimum size, so nodes are searched in groups that share it.
        min_sizes = np.maximum(np.ceil(self.share * frontier.size), rules.min_size)
        order = np.argsort(min_sizes, kind="stable")
        parts = []
        for group in np.split(order, np.flatnonzero(np.diff(min_sizes[order])) + 1):
            group_rules = rules._replace(min_size=float(min_sizes[group].max(initial=0)))
            group_config = _take_nodes(config, group)._replace(rules=group_rules)
            parts.append(
                search_candidates(criterion, frontier.only(group), search_input, group_config)
            )
        columns = config.constraints.columns
        return _merge_candidates(frontier, parts, order.argsort(), columns)


def _take_nodes(config: SearchConfig, nodes: Ints) -> SearchConfig:
    """Return the settings for some of the searched nodes."""
    columns, seeds, signs, bounds = config.constraints
    if len(columns):
        columns = set_read_only(columns[nodes])
    seeds, bounds = seeds[nodes] if len(seeds) else seeds, bounds[nodes] if len(bounds) else bounds
    return config._replace(
        rounding_tolerance=config.rounding_tolerance[nodes],
        constraints=SearchConstraints(columns, seeds, signs, bounds),
    )


def _merge_candidates(
    frontier: Frontier, parts: list[Candidates], row_indices: Ints, columns: Ints
) -> Candidates:
    """Return the candidates whose row i is row `row_indices[i]` of the concatenated `parts`."""
    records = np.concatenate([part.records for part in parts])[row_indices]
    offsets, width = compute_offsets(np.array([p.records.size for p in parts])), records.shape[1]

    def get_questions(indices: Ints) -> QuestionArrays:
        stacked = row_indices[indices // width] * width + indices % width
        owners = np.searchsorted(offsets, stacked, "right") - 1
        questions = [
            part.questions(stacked[owners == index] - offsets[index])
            for index, part in enumerate(parts)
        ]
        return concatenate_questions(questions).take(owners.argsort(kind="stable").argsort())

    gain = set_read_only(records["gain"].copy())
    columns = columns if len(columns) else parts[0].columns
    return create_candidates(frontier, records, columns, get_questions, gain, gain)
