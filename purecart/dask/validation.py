"""Rejecting the strategies that need rows, since only histograms leave the Dask workers."""

from purecart.criteria.rank_statistics import RankStatistics
from purecart.engine.storage import Binned, Exact
from purecart.errors import SettingError
from purecart.growth import Strategy
from purecart.growth.capabilities import get_step_name, has_capability, iter_steps
from purecart.growth.strategy import check_strategy

#: The fields whose steps run at each depth.
_DEPTH_FIELDS = ("criterion", "stop", "propose", "select", "refine", "missing")


def resolve_binning(strategy: Strategy) -> Binned:
    """Return the storage that `strategy` runs with on Dask, or raise SettingError if it cannot."""
    check_strategy(strategy)
    if not isinstance(strategy.storage, Exact | Binned):
        raise SettingError(
            f"On Dask, storage must be Binned() or Exact(), not {strategy.storage!r}."
        )
    for field in _DEPTH_FIELDS:
        for _, step in iter_steps(getattr(strategy, field)):
            uses_ranks = isinstance(getattr(step, "statistics", None), RankStatistics)
            if uses_ranks or has_capability(step, "needs_rows"):
                raise _create_step_error(field, step)
    if strategy.lookahead is not None:
        raise _create_step_error("lookahead", strategy.lookahead)
    if strategy.leaf is not None:
        raise _create_step_error("leaf", strategy.leaf)
    for step in strategy.finish:
        # A finish step receives the data, so it is assumed to read the rows.
        if has_capability(step, "needs_rows", default=True):
            raise _create_step_error("finish", step)
    return strategy.storage if isinstance(strategy.storage, Binned) else Binned()


def create_row_access_error(subject: str) -> SettingError:
    """Return the error for `subject`, a description of something that reads the rows."""
    return SettingError(
        f"{subject} needs the rows, but purecart.dask.grow transfers only histograms. Remove it, "
        "or call purecart.grow on a sample."
    )


def _create_step_error(field: str, step: object) -> SettingError:
    return create_row_access_error(f"{get_step_name(step)}, in the strategy's {field},")
