"""Hypothesis strategies for purecart's values, and laws to check custom steps against."""

from purecart.errors import require_extra

require_extra("hypothesis", "testing")

from purecart.testing import laws  # noqa: E402
from purecart.testing.checks import check_criterion, check_pruner, check_strategy  # noqa: E402
from purecart.testing.data import datasets, schemas, tables  # noqa: E402
from purecart.testing.growth_strategies import strategies  # noqa: E402
from purecart.testing.laws import is_pruning_of  # noqa: E402
from purecart.testing.tree_strategies import trees  # noqa: E402

__all__ = [
    "check_criterion",
    "check_pruner",
    "check_strategy",
    "datasets",
    "is_pruning_of",
    "laws",
    "schemas",
    "strategies",
    "tables",
    "trees",
]
