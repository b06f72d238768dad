"""A memo table whose values are typed by the function that computes them."""

from collections.abc import Callable, Hashable


class Cache:
    """Values derived from the cache's owner, which live as long as the owner does.

    The function that computes a value is part of its key, so users of one cache cannot collide,
    and the value has the function's return type. Pass a module-level function or a method of a
    long-lived object: a lambda or a `partial` would be a new key at each call.

    >>> cache = Cache()
    >>> cache.get_or_compute(sorted, [2, 1])
    [1, 2]
    >>> cache.get_or_compute(sorted, [4, 3])
    [1, 2]
    >>> cache.get_or_compute(sorted, [4, 3], key="other")
    [3, 4]
    """

    __slots__ = ("_values",)

    def __init__(self) -> None:
        self._values: dict[tuple[Hashable, Hashable], object] = {}

    def __len__(self) -> int:
        return len(self._values)

    def get_or_compute[*Arguments, Value](
        self, compute: Callable[[*Arguments], Value], *arguments: *Arguments, key: Hashable = None
    ) -> Value:
        """Return the value stored under `(compute, key)`, at first `compute(*arguments)`.

        `arguments` are not part of the key. If they can differ between calls, `key` must too.
        """
        try:
            return self._values[compute, key]  # type: ignore[return-value]
        except KeyError:
            pass
        value = self._values[compute, key] = compute(*arguments)
        return value

    def get[Value](self, compute: Callable[..., Value], key: Hashable = None) -> Value | None:
        """Return the value stored under `(compute, key)`, or None."""
        return self._values.get((compute, key))  # type: ignore[return-value]

    def set[Value](self, compute: Callable[..., Value], value: Value, key: Hashable = None) -> None:
        """Store `value` under `(compute, key)`, in place of calling `compute`."""
        self._values[compute, key] = value
