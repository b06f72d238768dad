"""Questions and routing tables as arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from purecart.arrays import Array, Floats, Ints, compute_offsets, concatenate_ranges

THRESHOLD, GROUPS, IS_MISSING, LINEAR = range(4)

#: The branch of a row that a question cannot route.
NO_BRANCH = -1

QUESTION_DTYPE = np.dtype(
    [
        ("cut", "f8"),
        ("score", "f8"),  # a split's gain, or a surrogate's adjusted agreement
        ("agreement", "f8"),
        ("start", "i8"),  # the offset of the question's `count` keys and values
        ("count", "i4"),
        ("column", "i4"),
        ("branches", "i4"),
        ("kind", "i2"),
        ("flipped", "i2"),
    ]
)


class QuestionArrays(NamedTuple):
    """A sequence of questions.

    Attributes:
        records: One QUESTION_DTYPE record per question.
        keys: Ascending level codes for GROUPS; column indices for LINEAR.
        values: The branches of those levels, or the coefficients of those columns.
    """

    records: Array
    keys: Ints
    values: Floats

    def take(self, indices: Array) -> QuestionArrays:
        """Return the questions at `indices`, with only the keys and values that they use."""
        records = self.records.take(indices)
        if not len(self.keys):
            return QuestionArrays(records, self.keys, self.values)
        counts = records["count"]
        key_indices = concatenate_ranges(records["start"], counts)
        records["start"] = compute_offsets(counts)[:-1]
        return QuestionArrays(records, self.keys[key_indices], self.values[key_indices])


NO_QUESTIONS = QuestionArrays(np.empty(0, QUESTION_DTYPE), np.empty(0, np.int32), np.empty(0))


def concatenate_questions(batches: Sequence[QuestionArrays]) -> QuestionArrays:
    """Return the questions of all `batches`, in order."""
    # `np.concatenate` is slow on records: it compares the fields of every pair of arrays.
    buffer = bytearray().join([batch.records.tobytes() for batch in batches])
    records = np.frombuffer(buffer, QUESTION_DTYPE)
    _, keys, values = zip(*batches, strict=True)
    key_offsets = compute_offsets(np.array(list(map(len, keys))))
    if key_offsets[-1]:
        records["start"] += np.repeat(key_offsets[:-1], [len(batch.records) for batch in batches])
    return QuestionArrays(records, np.concatenate(keys), np.concatenate(values))


class RoutingTable(NamedTuple):
    """How each of a sequence of nodes routes a row.

    Attributes:
        question_offsets: Node i has the questions `question_offsets[i]` to
            `question_offsets[i + 1]`: its primary question, then its surrogates.
        questions: The questions of all nodes.
        child_offsets: Node i has the children `child_offsets[i]` to `child_offsets[i + 1]`.
            During growth, children are numbered from 0 within their depth. In a tree, they are
            numbered from 1, and index 0 of `fallback_fractions` is the root's.
        fallback_fractions: Each child's fraction of a row that no question of its parent routes.
    """

    question_offsets: Ints
    questions: QuestionArrays
    child_offsets: Ints
    fallback_fractions: Floats
