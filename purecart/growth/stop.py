"""The `stop` steps, which run before the search. Each returns a mask of the nodes to close."""

from attrs import field, frozen

from purecart.arrays import Mask
from purecart.errors import SettingError, make_range_validator
from purecart.growth.capabilities import trusted
from purecart.growth.frontier import Frontier
from purecart.kernels.search.types import SIZE_TOLERANCE


@trusted("stop", many_roots=True)
def is_pure(frontier: Frontier) -> Mask:
    """Stop at nodes whose rows all have the same target."""
    return frontier.tally.is_pure[frontier.nodes]


@trusted("stop", many_roots=True)
def is_too_small_to_split(frontier: Frontier) -> Mask:
    """Stop at nodes that cannot fill two branches of the strategy's `min_leaf`."""
    return frontier.size < 2 * (frontier.setting.strategy.min_leaf or 0) * (1 - 2 * SIZE_TOLERANCE)


@trusted("stop", many_roots=True)
@frozen
class MaxDepth:
    """Stop at nodes whose depth is at least `limit`."""

    limit: int = field(validator=make_range_validator(integer=True))

    def __call__(self, frontier: Frontier) -> Mask:
        return (frontier.nodes >= 0) & (frontier.depth >= self.limit)


@trusted("stop", many_roots=True)
@frozen
class MinSize:
    """Stop at nodes smaller than `limit`, in weight or in rows according to `strategy.sizes`."""

    limit: float = field(validator=make_range_validator())

    def __call__(self, frontier: Frontier) -> Mask:
        check_weight_scale(frontier, self.limit)
        return frontier.size < self.limit * (1 - SIZE_TOLERANCE)


@trusted("stop", many_roots=True)
@frozen
class MinPercent:
    """Stop at nodes smaller than `percent` of the training set."""

    percent: float = field(validator=make_range_validator(0, 100))

    def __call__(self, frontier: Frontier) -> Mask:
        by_weight = frontier.setting.strategy.sizes == "weight"
        total_size = frontier.get_training_stat("weight" if by_weight else "row_count")
        return frontier.size < self.percent * total_size / 100 * (1 - SIZE_TOLERANCE)


def check_weight_scale(frontier: Frontier, limit: float) -> None:
    """Raise SettingError if a root is below `limit` only because its weights are normalised."""
    if frontier.depth or not limit or frontier.setting.strategy.sizes != "weight":
        return
    for row_count, weight in zip(frontier.rows.tolist(), frontier.weight.tolist(), strict=True):
        if weight < limit <= row_count and (abs(weight - 1) < 1e-6 or weight < row_count / 10):
            raise SettingError(
                f"Size limits count weight, and splitting needs {limit:g}, but the weights of the "
                f"{row_count:,} rows add up to only {weight:g}. Scale the weights to a mean of 1, "
                'or set the strategy\'s sizes to "rows".'
            )
