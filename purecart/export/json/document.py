"""The structure of a saved tree, as types that msgspec validates. See docs/json-format.md."""

from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from purecart.errors import TreeError

#: A number that may be infinite. `float` converts either form.
type Number = float | Literal["Infinity", "-Infinity"]
type Vector = tuple[float, ...]
type TermList = list[tuple[str, Number]]
type LevelRecord = str | bool | int | float | InfiniteLevel

#: Error messages quote field names from the file, which can be of any length.
_MAX_MESSAGE_LENGTH = 300


class Record(Struct, forbid_unknown_fields=True, gc=False):
    """A JSON object with no fields other than the declared ones."""


class InfiniteLevel(Record):
    """A float level, wrapped to distinguish it from the string "Infinity"."""

    value: Number = msgspec.field(name="float")


class ColumnRecord(Record):
    """A column or a target."""

    name: str
    kind: str
    levels: list[LevelRecord] | None = None
    utc: bool | None = None


class QuestionRecord(Record):
    """A question. The fields that are present determine its type."""

    column: str | UnsetType = UNSET
    cut: Number | UnsetType = UNSET
    groups: list[list[LevelRecord]] | UnsetType = UNSET
    terms: TermList | UnsetType = UNSET
    missing: str | UnsetType = UNSET


class SurrogateRecord(Record):
    """A surrogate of a split."""

    question: QuestionRecord
    flipped: bool
    agreement: Number
    adjusted: Number


class ModelRecord(Record):
    """The linear model of a node."""

    intercept: Number
    terms: TermList


class NodeRecord(Record, kw_only=True):
    """A leaf, or a split if it has a `question`."""

    id: int
    impurity: float
    question: QuestionRecord | UnsetType = UNSET
    children: list[int] | UnsetType = UNSET
    fallback: Vector | UnsetType = UNSET
    gain: Number | UnsetType = UNSET
    surrogates: list[SurrogateRecord] | None = None


class ClassificationNode(NodeRecord, kw_only=True):
    """A node of a classification tree."""

    counts: Vector
    shares: Vector | None = None


class RegressionNode(NodeRecord, kw_only=True):
    """A node of a regression tree."""

    value: float | Vector
    weight: float
    model: ModelRecord | None = None


class Document[Node](Record):
    """The top-level object of a saved tree."""

    purecart: str
    format: int
    criterion: str
    columns: list[ColumnRecord]
    targets: list[ColumnRecord]
    class_weights: Vector | None
    loss: list[Vector] | None
    nodes: list[Node]
    fingerprint: Any = UNSET
    provenance: Any = UNSET
    signs: dict[str, int] | None = None
    leaf_outputs: tuple[str, ...] = ()


def validate_document(parsed: dict[str, Any]) -> Document[Any]:
    """Convert parsed JSON to records, raising TreeError with the path of an invalid field."""
    match parsed:
        case {"targets": [{"kind": "nominal"}, *_]} if not parsed.get("leaf_outputs"):
            document_type: Any = Document[ClassificationNode]
        case _:
            document_type = Document[RegressionNode]
    try:
        document: Document[Any] = msgspec.convert(parsed, document_type)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise TreeError(f"{error!s:.{_MAX_MESSAGE_LENGTH}}.") from None
    return document
