"""Bulk construction of frozen objects, one field at a time."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat, starmap
from typing import Any

import numpy as np

from purecart.arrays import Array, Floats, Ints

_INTERNED_INTEGERS = np.array(np.arange(1024.0).tolist(), object)
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def allocate_instances[Value](cls: type[Value], count: int) -> list[Value]:
    """Return `count` uninitialised instances, for `set_fields` to fill."""
    return list(starmap(object.__new__, repeat((cls,), count)))


def set_fields[Value](
    cls: type[Value], instances: list[Value], **fields: Iterable[Any]
) -> list[Value]:
    """Set the slots of new instances directly, several times faster than their `__init__`."""
    for name, values in fields.items():
        # Unlike `map`, this pair makes no tuple of arguments for each call.
        pairs = zip(instances, values, strict=False)
        deque(starmap(getattr(cls, name).__set__, pairs), maxlen=0)
    return instances


def create_instances[Value](cls: type[Value], count: int, **fields: Iterable[Any]) -> list[Value]:
    """Return instances with the given values of each field."""
    return set_fields(cls, allocate_instances(cls, count), **fields)


def to_object_array(values: Sequence[Any]) -> Array:
    """Return an array of objects, even if they are tuples."""
    return np.fromiter(values, object, len(values))


def deduplicate_rows(*columns: Floats) -> tuple[Ints, Ints]:
    """Return the indices of the distinct rows, and each row's index among them.

    The hash table does not resolve collisions, so a few duplicates remain; small inputs keep all.
    """
    rows = np.arange(len(columns[0]))
    if len(rows) < 200 * len(columns):
        return rows, rows
    hashes = np.zeros(len(rows), np.uint64)
    for column in columns:
        hashes = (hashes ^ hashes >> 32 ^ column.view(np.uint64)) * _HASH_MULTIPLIER
    bits = len(rows).bit_length()
    slots, table = (hashes >> 64 - bits).view(np.int64), np.empty(1 << bits, np.int64)
    table[slots] = rows
    candidates = table.take(slots)
    is_equal = np.logical_and.reduce([column.take(candidates) == column for column in columns])
    representatives = np.where(is_equal, candidates, rows)
    kept_indices = (representatives == rows).nonzero()[0]
    rows[kept_indices] = np.arange(len(kept_indices))
    return kept_indices, rows.take(representatives)


def to_interned_floats(values: Floats) -> list[float]:
    """Return Python floats in which equal small integers, as most counts are, are one object."""
    interned: Array = values
    if len(values) >= len(_INTERNED_INTEGERS):
        index = np.clip(values, 0, len(_INTERNED_INTEGERS) - 1).astype(np.int16)
        interned, other_indices = _INTERNED_INTEGERS.take(index), (index != values).nonzero()[0]
        interned[other_indices] = values[other_indices]
    floats: list[float] = interned.tolist()
    return floats


def iter_row_tuples(values: Floats) -> Iterator[tuple[float, ...]]:
    """Yield the rows of `values` as tuples, converting them in batches that fit in the cache."""
    width, flattened = values.shape[1], values.ravel()
    batches = (
        to_interned_floats(flattened[i : i + 2**15]) for i in range(0, len(flattened), 2**15)
    )
    return zip(*[chain.from_iterable(batches)] * width, strict=True)
