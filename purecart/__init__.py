"""Decision trees as immutable values: ID3, C4.5 and CART.

Each layer lists its public names in its own `__all__`.
"""

from purecart._gc import pause_gc as _pause_gc

# The imports create many long-lived objects, and almost no garbage.
with _pause_gc():
    from purecart import (
        composing,
        criteria,
        data,
        datasets,
        errors,
        export,
        growth,
        lookahead,
        provenance,
        pruning,
        tree,
    )
    from purecart._version import VERSION as _VERSION
    from purecart.composing import *
    from purecart.criteria import *
    from purecart.data import *
    from purecart.errors import *
    from purecart.fit import cross_validate, fit, fit_many
    from purecart.growth import *
    from purecart.lookahead import *
    from purecart.migrations import install_migrations as _install_migrations
    from purecart.provenance import *
    from purecart.pruning import *
    from purecart.recipes import c45, cart, ctree, id3, optimized_cart
    from purecart.tree import *

# A fit needs neither of these, and a star import would load every export.
lazy import purecart.curried as curried  # noqa: F401
lazy from purecart.export import (  # noqa: F401
    diff,
    explain,
    from_json,
    rules,
    to_dot,
    to_python,
    to_sql,
    to_svg,
    to_text,
)

__all__: list[str] = [
    "c45",
    "cart",
    "cross_validate",
    "ctree",
    "datasets",
    "fit",
    "fit_many",
    "id3",
    "optimized_cart",
]
__all__ += data.__all__
__all__ += tree.__all__
__all__ += criteria.__all__
__all__ += growth.__all__
__all__ += pruning.__all__
__all__ += lookahead.__all__
__all__ += composing.__all__
__all__ += export.__all__
__all__ += provenance.__all__
__all__ += errors.__all__

__version__ = _VERSION

_install_migrations()
