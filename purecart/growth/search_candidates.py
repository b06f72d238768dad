"""Running the split search on a frontier, and wrapping its result as `Candidates`."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import starmap

import numpy as np

from purecart.arrays import Array, Ints, get_max_int, set_read_only
from purecart.criteria import Criterion
from purecart.engine.local_store import LocalStore
from purecart.engine.search_scheduler import SearchResult, decode_candidates
from purecart.errors import SettingError
from purecart.growth.candidates import Candidates, create_candidates
from purecart.growth.frontier import Frontier
from purecart.kernels.callbacks import NO_CALLBACK, Callback, capture_failing_tables
from purecart.kernels.search.decode_splits import assign_category_offsets
from purecart.kernels.search.types import (
    CANDIDATE_DTYPE,
    CategoryBuffer,
    CriterionCallbacks,
    SearchConfig,
    SearchInput,
    SplitRules,
)

#: The maximum number of floats in the contingency table of one multiway question.
MAX_TABLE_SIZE = 2**28


def search_candidates(
    criterion: Criterion,
    frontier: Frontier,
    search_input: SearchInput,
    config: SearchConfig,
    min_sizes: Sequence[tuple[float, slice]] = (),
) -> Candidates:
    """Return the best candidate for each open node and searched column.

    `min_sizes`, if given, divides the open nodes into slices with their own `rules.min_size`.
    """
    store, nodes, rules = frontier.store, frontier.nodes, config.rules
    subsets, categories = config.constraints.columns, None
    columns = subsets if len(subsets) else _get_all_columns(len(rules.modes))
    records = np.zeros((len(nodes), columns.shape[1]), CANDIDATE_DTYPE)
    if rules.max_grouped_levels:
        sample_counts, widths = store.sample_counts[nodes], search_input.contributions.widths
        categories = _allocate_categories(
            records, columns, sample_counts, get_max_int(widths), rules
        )
    result = SearchResult(records, categories)

    def search_slice(min_size: float, part: slice) -> bool:
        part_config = config.slice_nodes(part)._replace(rules=rules._replace(min_size=min_size))
        part_result = SearchResult(records[part], categories)
        return store.search(search_input, nodes[part], part_config, part_result)

    if min_sizes:
        has_succeeded = all(starmap(search_slice, min_sizes))
    else:
        has_succeeded = store.search(search_input, nodes, config, result)
    if not has_succeeded:
        if not isinstance(store, LocalStore):
            raise criterion._create_error()

        def repeat_search(scorer: Callback) -> bool:
            exhaustive = config._replace(
                callbacks=CriterionCallbacks(scorer, NO_CALLBACK),
                rules=rules._replace(is_convex=False),
            )
            return store.search(search_input, nodes, exhaustive, result)

        tables = capture_failing_tables(config.callbacks.scorer, repeat_search)
        raise criterion._create_error(tables)
    gain = set_read_only(records["gain"].copy())
    questions = partial(decode_candidates, result, columns, search_input)
    return create_candidates(frontier, records, columns, questions, gain, gain)


@lru_cache(maxsize=8)
def _get_all_columns(column_count: int) -> Ints:
    return set_read_only(np.arange(column_count)[None])


def _allocate_categories(
    records: Array, columns: Ints, sample_counts: Ints, width: int, rules: SplitRules
) -> CategoryBuffer:
    """Return a buffer with a range for each record's levels, after a shared run of 0, 1, 2, ..."""
    shared_size = rules.max_multiway_levels
    table_size = min(shared_size, get_max_int(sample_counts)) * width
    if table_size > MAX_TABLE_SIZE:
        raise SettingError(
            f"A question with a branch for each level needs a table of {table_size:,} numbers, "
            f"above the limit of {MAX_TABLE_SIZE:,}; search with Subsets()."
        )
    size = assign_category_offsets(
        records, columns, sample_counts, rules.modes, rules.level_counts, shared_size
    )
    keys, branches = np.empty(size, np.int32), np.empty(size)
    keys[:shared_size] = branches[:shared_size] = np.arange(shared_size)
    return CategoryBuffer(keys, branches)
