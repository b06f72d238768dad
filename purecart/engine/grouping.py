"""Grouping a stream of work into batches of bounded size."""

from collections.abc import Callable, Iterable, Iterator


def group_by_size[Item](
    items: Iterable[Item],
    get_size: Callable[[Item], int],
    max_size: int,
    are_compatible: Callable[[Item, Item], bool],
) -> Iterator[list[Item]]:
    """Yield `items` in order, in groups of one item or of a total size up to `max_size`.

    Each item is compatible with the first of its group. A group is yielded as soon as another item
    as large as its last would not fit, so at most one item is read ahead.
    """
    group: list[Item] = []
    group_size = 0
    for item in items:
        size = get_size(item)
        if group and (group_size + size > max_size or not are_compatible(group[0], item)):
            yield group
            group, group_size = [], 0
        group.append(item)
        group_size += size
        del item  # It must not outlive its group while the next item is created.
        if group_size + size > max_size:
            yield group
            group, group_size = [], 0
    if group:
        yield group
