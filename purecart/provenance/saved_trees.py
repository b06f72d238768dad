"""Saved trees that record their strategy and training data, and their verification."""

import json

from attrs import frozen
lazy import msgspec

from purecart import export
from purecart._version import VERSION
from purecart.data import Dataset
from purecart.errors import DataError, SettingError, TreeError
from purecart.export.difference import Diff
from purecart.fit import fit
from purecart.growth import Strategy, grow
from purecart.growth.start import check_data
from purecart.provenance.decoding import UserObjects
from purecart.provenance.encoding import Json
from purecart.provenance.fingerprints import fingerprint
from purecart.provenance.strategy_json import decode_strategy, encode_strategy, parse_json
from purecart.tree import Tree

_DOCUMENT_END = "\n}\n"
#: `Verification` prints at most this many differences between the trees.
_MAX_PRINTED_DIFFERENCES = 5


def to_json(tree: Tree, strategy: Strategy | None = None, data: Dataset | None = None) -> str:
    """Return a tree as strict JSON in ASCII, one node per line, which `from_json` loads exactly.

    Equal trees give the same text. The criterion is saved by name, so loading needs no code.

    Args:
        tree: The tree to save.
        strategy: The strategy that it was grown or fitted with, which is saved whole.
        data: Its training data, of which only the fingerprint and the row count are saved.

    With `strategy` or `data`, the text also records the version of purecart, and `verify_tree` can
    check it. None of these changes the tree's fingerprint.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.weather(), target="play")
    >>> tree = pc.grow(pc.id3(), data)
    >>> print(pc.to_json(tree).splitlines()[-3])
    {"id": 7, "counts": [0.0, 2.0], "impurity": 0.0}
    >>> pc.from_json(pc.to_json(tree, strategy=pc.id3(), data=data)) == tree
    True
    """
    text = export.to_json(tree)
    if strategy is None and data is None:
        return text
    record: dict[str, Json] = {"version": VERSION}
    if data is not None:
        _check_columns(tree, data)
        record |= {"data_fingerprint": fingerprint(data), "row_count": len(data)}
    if strategy is not None:
        document = encode_strategy(strategy)
        record |= {"strategy_fingerprint": fingerprint(strategy), "strategy": document}
    return f'{text.removesuffix(_DOCUMENT_END)},\n"provenance": {json.dumps(record)}{_DOCUMENT_END}'


def _check_columns(tree: Tree, data: Dataset) -> None:
    check_data(data)
    if names := tree.schema.positions.keys() ^ data.schema.positions.keys():
        raise DataError(
            f"Only one of tree and data has the column {min(names)!r}; pass the dataset that the "
            "tree was grown on."
        )


@frozen(repr=False)
class Verification:
    """The result of `verify_tree`. It is true if neither the tree nor its inputs differ.

    Attributes:
        tree: The regrown tree.
        is_pruned: Whether it comes from `fit`, with the strategy's pruning, rather than `grow`.
        tree_differences: The `diff` of the saved tree and the regrown one.
        input_differences: A sentence for each of the data and the strategy, if its fingerprint is
            not the recorded one.
        saved_version: The version of purecart that saved the tree, if it is recorded.
    """

    tree: Tree
    is_pruned: bool
    tree_differences: Diff
    input_differences: tuple[str, ...]
    saved_version: str | None

    def __bool__(self) -> bool:
        return not (self.tree_differences or self.input_differences)

    def __repr__(self) -> str:
        function, count = "fit" if self.is_pruned else "grow", len(self.tree_differences)
        lines = list(self.input_differences)
        if not count:
            lines.append(f"`{function}` gives the saved tree, {fingerprint(self.tree)}.")
            return "\n".join(lines)
        if self.saved_version not in (None, VERSION):
            lines.append(f"purecart {self.saved_version} saved the tree, and this is {VERSION}.")
        lines.append(f"The saved tree (-) and that of `{function}` (+) have {count} differences:")
        lines += map(str, self.tree_differences[:_MAX_PRINTED_DIFFERENCES])
        return "\n".join(lines + ["…"] * (count > _MAX_PRINTED_DIFFERENCES))


@frozen
class _Provenance:
    """The field "provenance" of a saved tree."""

    version: str | None = None
    data_fingerprint: str | None = None
    row_count: int | None = None
    strategy_fingerprint: str | None = None
    strategy: dict[str, object] | None = None


def verify_tree(
    text: str | bytes,
    data: Dataset,
    *,
    strategy: Strategy | None = None,
    functions: UserObjects = (),
    threads: int | None = None,
) -> Verification:
    """Regrow a saved tree from `data`, and report what differs.

    The saved tree may come from `grow` or from `fit`. If it equals neither result, it is compared
    with the one that has fewer differences; on a tie, that of `fit`.

    Args:
        text: What `to_json` wrote.
        data: The dataset to regrow the tree from.
        strategy: By default, the one that `text` records.
        functions: The user's functions in the recorded strategy, as in `strategy_from_json`.
        threads: As in `grow`.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.weather(), target="play")
    >>> text = pc.to_json(pc.fit(pc.c45(), data), strategy=pc.c45(), data=data)
    >>> bool(pc.verify_tree(text, data)), bool(pc.verify_tree(text, data.take(range(10))))
    (True, False)
    """
    saved, record = export.from_json(text), _read_provenance(text)
    check_data(data)
    if strategy is None:
        if record.strategy is None:
            raise SettingError("The saved tree records no strategy; pass strategy=.")
        strategy = decode_strategy(record.strategy, functions)  # type: ignore[arg-type]
    tree, is_pruned = grow(strategy, data, threads), False
    differences = export.diff(saved, tree)
    if differences and strategy.prune is not None:
        pruned = fit(strategy, data, threads)
        if len(pruned_differences := export.diff(saved, pruned)) <= len(differences):
            tree, is_pruned, differences = pruned, True, pruned_differences
    input_differences = _compare_inputs(record, strategy, data)
    return Verification(tree, is_pruned, differences, input_differences, record.version)


def _read_provenance(text: str | bytes) -> _Provenance:
    document = parse_json(text)
    assert isinstance(document, dict)
    try:
        return msgspec.convert(document.get("provenance", {}), _Provenance)
    except msgspec.ValidationError as error:
        raise TreeError(f"The saved tree's provenance is damaged. {error}.") from None


def _compare_inputs(record: _Provenance, strategy: Strategy, data: Dataset) -> tuple[str, ...]:
    differences = []
    if record.data_fingerprint not in (None, actual := fingerprint(data)):
        differences.append(
            f"The data differs: {record.data_fingerprint} with {record.row_count} rows was "
            f"recorded, and {actual} with {len(data)} rows was given."
        )
    if record.strategy_fingerprint not in (None, actual := fingerprint(strategy)):
        differences.append(
            f"The strategy differs: {record.strategy_fingerprint} was recorded, and {actual} was "
            "used."
        )
    return tuple(differences)
