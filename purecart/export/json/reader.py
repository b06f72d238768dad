"""Loading trees from JSON. Time and memory are linear in the text, and no code is executed."""

import json
from collections.abc import Callable
from typing import Any, NoReturn

from purecart._gc import pause_gc
from purecart.data.scalars import format_value
from purecart.errors import PurecartError, TreeError, WrongTypeError
from purecart.export.json.writer import (
    FORMAT_VERSIONS,
    check_serialisable,
    fingerprint,
    has_valid_checksum,
)
from purecart.tree.tree import Tree
lazy from purecart.export.json.decoding import decode_tree
lazy from purecart.export.json.document import validate_document


def from_json(text: str | bytes) -> Tree:
    """Return the tree that `to_json` wrote, after validating every field and the fingerprint.

    Raises:
        TreeError: If `text` is damaged, was edited, or has a newer format.

    >>> import purecart as pc
    >>> pc.from_json('{"purecart": "tree", "format": 3}')
    Traceback (most recent call last):
    purecart.errors.TreeError: The saved tree has format 3, and this purecart reads formats 1 ...
    """
    if not isinstance(text, str | bytes):
        raise WrongTypeError(
            f"text must be a str or bytes, not {type(text).__name__}; pass a file's contents."
        )
    # Unmodified text is verified by its hash. Reformatted text needs the tree serialised again.
    is_verified = has_valid_checksum(
        text if isinstance(text, str) else text.decode(errors="replace")
    )
    with pause_gc():
        parsed = _parse_json(text, float if is_verified else _parse_float_without_negative_zero)
        _check_header(parsed)
        needs_verification = "fingerprint" in parsed and not is_verified
        try:
            document = validate_document(parsed)
            del parsed  # The nodes can reuse its memory.
            tree = decode_tree(document)
            check_serialisable(tree)
        except PurecartError as error:
            raise TreeError(f"The saved tree is damaged. {error}") from None
        if needs_verification:
            _check_fingerprint(tree, document.fingerprint)
    return tree


def _reject_constant(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


def _parse_float_without_negative_zero(literal: str) -> float:
    return float(literal) + 0.0


def _parse_json(text: str | bytes, parse_float: Callable[[str], float]) -> Any:
    # msgspec's parser rejects UTF-16 files and levels with lone surrogates, which are valid here.
    try:
        # Windows editors start a file with a byte order mark.
        content = text.removeprefix("\ufeff") if isinstance(text, str) else text
        return json.loads(content, parse_float=parse_float, parse_constant=_reject_constant)
    except (ValueError, RecursionError) as error:
        raise TreeError(
            f"The saved tree is truncated or is not JSON ({error}); pass all that `to_json` wrote."
        ) from None


def _check_header(parsed: Any) -> None:
    if type(parsed) is not dict or parsed.get("purecart") != "tree":
        raise TreeError('This JSON is not a saved tree: it lacks the field "purecart": "tree".')
    version = parsed.get("format")
    if type(version) is not int or version not in FORMAT_VERSIONS:
        is_newer = type(version) is int and version > FORMAT_VERSIONS[-1]
        raise TreeError(
            f"The saved tree has format {format_value.repr(version)}, and this purecart reads "
            f"formats 1 and 2; {'upgrade purecart' if is_newer else 'the file is damaged'}."
        )
    if (version == 2) != bool(parsed.get("leaf_outputs")):
        raise TreeError(
            f"The saved tree is damaged. It has format {version}, but the field 'leaf_outputs' is "
            "required in format 2 and not allowed in format 1."
        )


def _check_fingerprint(tree: Tree, expected: Any) -> None:
    if expected != fingerprint(tree):
        raise TreeError(
            "The saved tree has changed since it was given the fingerprint "
            f'{format_value.repr(expected)}; if the edit is yours, delete the field "fingerprint".'
        )
