"""Packing values into integer sort keys, and unpacking sorted keys."""

from purecart.arrays import Array, Ints, Mask
from purecart.kernels.intrinsics import Pointer, bitcast, get_pointer, maximum, select, to_int64
from purecart.kernels.jit import jit_inline, kernel
from purecart.kernels.sort import bit_length, heapsort
from purecart.kernels.types import INDEX_SHIFT, MISSING_FLAG, NEW_VALUE_FLAG, FeatureMatrix

_INT64_MAX = 2**63 - 1


@jit_inline
def to_ordered_integer(value: float) -> int:
    """Return an int64 that is strictly increasing in `value`, and 0 for both zeros."""
    bits = bitcast(value + 0.0)
    return select(bits < 0, -(bits & _INT64_MAX), bits)  # type: ignore[no-any-return]


@jit_inline
def pack_sort_keys(
    values: Pointer, count: int, index_bits: int, missing_key: int, keys: Pointer
) -> int:
    """Write a sort key per value, and return a mask of the value bits that the keys drop.

    A key has its index in the low `index_bits`. Above those are the leading bits of its value, or
    `missing_key`, which is larger, for NaN.
    """
    min_key, max_key, used_bits = _INT64_MAX, -_INT64_MAX, 0
    for i in range(count):
        is_present, keys[i] = values[i] == values[i], to_ordered_integer(values[i])
        # LLVM vectorises these two, but not `minimum` and `maximum` of a `select`.
        min_key = min(min_key, select(is_present, keys[i], _INT64_MAX))
        max_key = max(max_key, select(is_present, keys[i], -_INT64_MAX))
        used_bits |= select(is_present, keys[i], 0)
    shift = maximum(bit_length((max_key >> 1) - (min_key >> 1)) - bit_length(missing_key), 0)
    while (
        max_key >= min_key
        and (max_key >> shift + 1) - (min_key >> shift + 1) > (missing_key >> 1) - 2
    ):
        shift += 1
    for i in range(count):
        value_key = (keys[i] >> shift) - (min_key >> shift)
        keys[i] = select(values[i] == values[i], value_key, missing_key) << index_bits | i
    return used_bits & ((1 << shift) - 1)  # type: ignore[no-any-return]


@jit_inline
def unpack_sort_keys(
    values: Pointer,
    count: int,
    index_bits: int,
    missing_key: int,
    keys: Pointer,
    dropped_bits: int,
    first_sample: int,
    packed_indices: Pointer,
) -> int:
    """Convert sorted keys to packed sample indices; return 1 if any value is tied or missing.

    Runs of keys with equal leading bits are first sorted by their `dropped_bits`.
    """
    start, index_mask, has_ties = (
        0,
        (1 << index_bits) - 1,
        keys[count - 1] >> index_bits == missing_key,
    )
    while start < count:
        value_key, stop = keys[start] >> index_bits, start + 1
        while stop < count and keys[stop] >> index_bits == value_key:
            stop += 1
        flag = MISSING_FLAG if value_key == missing_key else 0
        if stop - start > 1 and dropped_bits and not flag:
            is_sorted = True
            for index in range(start, stop):
                i = keys[index] & index_mask
                keys[index] = (to_ordered_integer(values[i]) & dropped_bits) << index_bits | i
                is_sorted &= index == start or keys[index - 1] < keys[index]
            if not is_sorted:
                heapsort(get_pointer(keys, start), stop - start)
        packed_indices[start] = (
            first_sample + (keys[start] & index_mask) << INDEX_SHIFT | flag | NEW_VALUE_FLAG
        )
        for index in range(start + 1, stop):
            is_new = keys[index] >> index_bits != keys[index - 1] >> index_bits
            packed_indices[index] = (
                first_sample + (keys[index] & index_mask) << INDEX_SHIFT | flag | is_new
            )
            has_ties |= not is_new
        start = stop
    return to_int64(has_ties)


@kernel
def pack_columns(
    features: FeatureMatrix, columns: Ints, index_bits: int, keys: Ints, dropped_bits: Ints
) -> None:
    """Apply `pack_sort_keys` to each of `columns`, writing a row of `keys`."""
    count = keys.shape[1]
    for j in range(len(columns)):
        values = get_pointer(features.values, columns[j] * features.column_stride)
        dropped_bits[j] = pack_sort_keys(
            values, count, index_bits, _INT64_MAX >> index_bits, get_pointer(keys, j * count)
        )


@kernel
def unpack_columns(
    features: FeatureMatrix,
    columns: Ints,
    index_bits: int,
    keys: Ints,
    dropped_bits: Ints,
    packed_indices: Array,
    has_ties: Mask,
) -> None:
    """Apply `unpack_sort_keys` to the sorted row of `keys` of each of `columns`."""
    count = keys.shape[1]
    for j in range(len(columns)):
        values = get_pointer(features.values, columns[j] * features.column_stride)
        column_keys = get_pointer(keys, j * count)
        has_ties[j] = unpack_sort_keys(
            values,
            count,
            index_bits,
            _INT64_MAX >> index_bits,
            column_keys,
            dropped_bits[j],
            0,
            get_pointer(packed_indices, j * count),
        )
