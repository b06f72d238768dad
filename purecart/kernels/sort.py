"""Sorting integers in compiled code, which cannot call numpy's own sort."""

from purecart.kernels.intrinsics import Pointer, count_leading_zeros, get_pointer, minimum
from purecart.kernels.jit import jit_helper, jit_inline

#: The maximum number of values of a digit of `radix_sort`.
RADIX_SIZE = 2**11


@jit_helper
def heapsort(keys: Pointer, count: int) -> None:
    """Sort integers in place."""
    next_root = count // 2
    while count > 1:
        if next_root:
            next_root -= 1
        else:
            count -= 1
            keys[0], keys[count] = keys[count], keys[0]
        index, key = next_root, keys[next_root]
        while 2 * index + 1 < count:
            child = 2 * index + 1
            child += child + 1 < count and keys[child + 1] > keys[child]
            if keys[child] <= key:
                break
            keys[index], index = keys[child], child
        keys[index] = key


@jit_inline
def bit_length(number: int) -> int:
    """Return `number.bit_length()` for a non-negative `number`."""
    return 64 - count_leading_zeros(number)


@jit_helper
def radix_sort(keys: Pointer, count: int, low_bits: int, sort_bits: int) -> None:
    """Sort keys that are already ordered by their `low_bits`, and have `sort_bits` above those.

    `keys` needs a capacity of `2 * count + RADIX_SIZE`.
    """
    if count < 20:
        heapsort(keys, count)
        return
    pass_count = -(-sort_bits // minimum(bit_length(count), bit_length(RADIX_SIZE - 1)))
    digit_bits = -(-sort_bits // pass_count)
    source, target, offsets = keys, get_pointer(keys, count), get_pointer(keys, 2 * count)
    mask = (1 << digit_bits) - 1
    for pass_index in range(pass_count):
        shift, start = low_bits + pass_index * digit_bits, 0
        for digit in range(mask + 1):
            offsets[digit] = 0
        for i in range(count):
            offsets[source[i] >> shift & mask] += 1
        for digit in range(mask + 1):
            offsets[digit], start = start, start + offsets[digit]
        for i in range(count):
            key = source[i]
            index = offsets[key >> shift & mask]
            target[index], offsets[key >> shift & mask] = key, index + 1
        source, target = target, source
    for i in range(count if pass_count & 1 else 0):
        keys[i] = source[i]
