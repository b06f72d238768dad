"""Trees as JSON text, in the format that docs/json-format.md describes."""

import hashlib
import json
import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import count

import numpy as np
from toolz import interpose, partition_all

from purecart._gc import pause_gc
from purecart.data.schema import CATEGORICAL_KINDS, Column, Level, Schema
from purecart.errors import TreeError
from purecart.tree.nodes import Node, Split
from purecart.tree.questions import Groups, IsMissing, Question, Surrogate, Terms, Threshold
from purecart.tree.summary import Counts, Summary
from purecart.tree.tree import Tree, check_tree

#: Format 2 adds the field `leaf_outputs`, and is written only for a tree that has them.
FORMAT_VERSIONS = (1, 2)
FINGERPRINT_LENGTH = 16
#: Text is processed in chunks that fit in the CPU cache.
_CHUNK_SIZE, _LINES_PER_CHUNK = 2**16, 512


def to_json(tree: Tree) -> str:
    """Return a tree as strict JSON in ASCII, one node per line, which `from_json` loads exactly.

    Equal trees give the same text. The criterion is saved by name, so loading needs no code.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.id3(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> print(pc.to_json(tree).splitlines()[-3])
    {"id": 7, "counts": [0.0, 2.0], "impurity": 0.0}
    >>> pc.from_json(pc.to_json(tree)) == tree
    True
    """
    body = _serialise_body(tree)
    return "".join([_serialise_header(get_format(tree), _compute_digest(body)), *body])


def fingerprint(tree: Tree) -> str:
    """Return 16 hexadecimal digits that identify a tree: the start of a SHA-256 of its JSON.

    Equal trees have the same fingerprint in every process, and `to_json` writes it in the file.

    >>> import purecart as pc
    >>> schema = pc.Schema([], [pc.Column("y")])
    >>> pc.fingerprint(pc.Tree(pc.Leaf(pc.Estimate(1.5)), schema))
    '853ac386fcc8900e'
    """
    return _compute_digest(_serialise_body(tree))


def has_valid_checksum(text: str) -> bool:
    """Return whether `text` starts with a header that holds the hash of the remaining text."""
    offsets = range(len(_serialise_header(1, "0" * FINGERPRINT_LENGTH)), len(text), _CHUNK_SIZE)
    digest = _compute_digest(text[offset : offset + _CHUNK_SIZE] for offset in offsets)
    return text.startswith(tuple(_serialise_header(each, digest) for each in FORMAT_VERSIONS))


def get_format(tree: Tree) -> int:
    """Return the earliest format that can hold `tree`."""
    return 2 if tree.leaf_outputs else 1


def _serialise_header(version: int, fingerprint: str) -> str:
    return f'{{\n"purecart": "tree",\n"format": {version},\n"fingerprint": "{fingerprint}",\n'


def _compute_digest(chunks: Iterable[str]) -> str:
    hasher = hashlib.sha256()
    for chunk in chunks:
        hasher.update(chunk.encode(errors="replace"))
    return hasher.hexdigest()[:FINGERPRINT_LENGTH]


def check_serialisable(tree: Tree) -> None:
    """Raise TreeError if `tree` is malformed, or would not equal itself after a round trip."""
    with np.errstate(all="ignore"):
        outputs = tree._predictions.outputs
    if not np.isfinite(outputs).all() or (tree.classes and outputs.min() < 0):
        raise TreeError("A node's probabilities are negative or overflow; correct its summary.")
    records = tree._arrays.routes.questions.records
    if np.isnan(records["score"]).any() or np.isnan(records["agreement"]).any():
        raise TreeError("A split's gain or a surrogate's agreement is NaN; make it a number.")


def _serialise_body(tree: Tree) -> list[str]:
    """Return the text after the fingerprint in chunks, so that it is concatenated only once."""
    check_tree(tree)
    schema, loss = tree.schema, tree.loss
    with pause_gc():
        check_serialisable(tree)
        fields = {
            "criterion": json.dumps(tree.criterion),
            "columns": _serialise_list(map(_serialise_column, schema.columns)),
            "targets": _serialise_list(map(_serialise_column, schema.targets)),
            "class_weights": json.dumps(tree.class_weights),
            "loss": "null" if loss is None else _serialise_list(map(json.dumps, loss)),
            **({"signs": json.dumps(dict(tree.signs))} if tree.signs else {}),
            **({"leaf_outputs": json.dumps(tree.leaf_outputs)} if tree.leaf_outputs else {}),
        }
        lines = map(
            _NodeSerialiser(schema).serialise_node,
            count(),
            tree.nodes,
            tree._arrays.routes.child_offsets.tolist(),
        )
        return [
            *(f'"{name}": {text},\n' for name, text in fields.items()),
            '"nodes": [\n',
            *interpose(",\n", map(",\n".join, partition_all(_LINES_PER_CHUNK, lines))),
            "\n]\n}\n",
        ]


def _serialise_list(items: Iterable[str]) -> str:
    text = ",\n".join(items)
    return f"[\n{text}\n]" if text else "[]"


class _NumberCache(dict[float, str]):
    """The text of infinities and small integers. The key -0.0 matches 0.0."""

    # The repr of a finite float is JSON, and exact.
    __missing__ = staticmethod(repr)


_INFINITIES = {math.inf: '"Infinity"', -math.inf: '"-Infinity"'}
_serialise_number = _NumberCache(_INFINITIES | {n: f"{n}.0" for n in range(100)}).__getitem__


@lru_cache(maxsize=256)
def _serialise_vector(values: tuple[float, ...]) -> str:
    """Serialise finite numbers. Cached, as most nodes share a few fallbacks and counts."""
    return repr([value + 0.0 for value in values])


def _serialise_level(level: Level) -> str:
    if not isinstance(level, float):
        return json.dumps(level)
    return (
        f'{{"float": {_serialise_number(level)}}}'
        if math.isinf(level)
        else _serialise_number(level)
    )


def _serialise_column(column: Column) -> str:
    text = f'"name": {json.dumps(column.name)}, "kind": "{column.kind}"'
    if column.kind in CATEGORICAL_KINDS:
        text += f', "levels": [{", ".join(map(_serialise_level, column.levels))}]'
    if column.kind == "datetime":
        text += f', "utc": {json.dumps(column.utc)}'
    return f"{{{text}}}"


class _NodeSerialiser:
    """Serialises nodes, caching the text of each column name and level."""

    def __init__(self, schema: Schema) -> None:
        self.names = {column.name: json.dumps(column.name) for column in schema.columns}
        # A hand-built question may hold 1.0 or True for the level 1; the schema's is written.
        self.levels = {c.name: {v: _serialise_level(v) for v in c.levels} for c in schema.columns}

    def serialise_question(self, question: Question) -> str:
        if isinstance(question, Threshold):
            return (
                f'"column": {self.names[question.column]}, "cut": {_serialise_number(question.cut)}'
            )
        if isinstance(question, Groups):
            get_level_text = self.levels[question.column].__getitem__
            groups = "], [".join(", ".join(map(get_level_text, group)) for group in question.groups)
            return f'"column": {self.names[question.column]}, "groups": [[{groups}]]'
        if isinstance(question, IsMissing):
            return f'"missing": {self.names[question.column]}'
        terms = self.serialise_terms(question.terms)
        return f'"terms": {terms}, "cut": {_serialise_number(question.cut)}'

    def serialise_terms(self, terms: Terms) -> str:
        pairs = (
            f"[{self.names[name]}, {_serialise_number(coefficient)}]" for name, coefficient in terms
        )
        return f"[{', '.join(pairs)}]"

    def serialise_surrogate(self, surrogate: Surrogate) -> str:
        return (
            f'{{"question": {{{self.serialise_question(surrogate.question)}}}, '
            f'"flipped": {"true" if surrogate.flipped else "false"}, '
            f'"agreement": {_serialise_number(surrogate.agreement)}, '
            f'"adjusted": {_serialise_number(surrogate.adjusted)}}}'
        )

    def serialise_split(self, split: Split, first_child: int) -> str:
        child_count = len(split.children)
        children = (
            f"[{first_child}, {first_child + 1}]"
            if child_count == 2
            else list(range(first_child, first_child + child_count))
        )
        text = (
            f'"question": {{{self.serialise_question(split.question)}}}, '
            f'"children": {children}, "fallback": {_serialise_vector(split.fallback)}, '
            f'"gain": {_serialise_number(split.gain)}, '
        )
        if split.surrogates:
            surrogates = ", ".join(map(self.serialise_surrogate, split.surrogates))
            text += f'"surrogates": [{surrogates}], '
        return text

    def serialise_summary(self, summary: Summary) -> str:
        if isinstance(summary, Counts):
            shares = f', "shares": {_serialise_vector(summary.shares)}' if summary.shares else ""
            return f'"counts": {_serialise_vector(summary.counts)}{shares}'
        value = summary.value
        text = _serialise_vector(value) if isinstance(value, tuple) else _serialise_number(value)
        text = f'"value": {text}, "weight": {_serialise_number(summary.weight)}'
        if (model := summary.model) is not None:
            intercept, terms = _serialise_number(model.intercept), self.serialise_terms(model.terms)
            text += f', "model": {{"intercept": {intercept}, "terms": {terms}}}'
        return text

    def serialise_node(self, index: int, node: Node, first_child: int) -> str:
        split_text = self.serialise_split(node, first_child) if isinstance(node, Split) else ""
        summary_text, impurity = (
            self.serialise_summary(node.summary),
            _serialise_number(node.summary.impurity),
        )
        return f'{{"id": {index}, {split_text}{summary_text}, "impurity": {impurity}}}'
