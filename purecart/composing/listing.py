"""One node's candidates, as plain values."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from attrs import frozen

from purecart.arrays import Mask
from purecart.data import Schema
from purecart.data.schema import make_missing_column_error
from purecart.growth import Candidates
from purecart.growth.capabilities import get_step_name
from purecart.tree import Linear, Question
from purecart.tree.from_arrays import decode_questions
lazy from purecart.export.abbreviation import MAX_SHOWN_LEAVES, SHOWN_LEAF_COUNT, abbreviate_line
lazy from purecart.export.formatting import format_branches


@frozen
class Candidate:
    """A question proposed for a node.

    Attributes:
        question: The question.
        gain: The criterion's score times `known`, after any charge by a select step.
        split_information: The entropy of its branch fractions, with missing values as a branch.
        known: The fraction of the node's weight that it assigns to a branch.
        merit: The value that selection maximises; -inf if it is ruled out.
        ruled_out_by: The select step that ruled it out, if one did.
        p_value: The adjusted p-value of its column under `IndependenceTest`; NaN if that step
            did not test it, and None without that step.
    """

    question: Question
    gain: float
    split_information: float
    known: float
    merit: float
    ruled_out_by: Any = None
    p_value: float | None = None

    @property
    def column(self) -> str | None:
        """The column that it asks about; None for a linear question."""
        return None if isinstance(self.question, Linear) else self.question.column


@frozen(repr=False)
class CandidateTable:
    """A node's candidates in the order proposed, which for `Search` is that of the columns.

    It is a sequence, and a column's name also selects the first candidate on that column. It prints
    in the order of `ranked`.

    Attributes:
        rows: The candidates.
        best: The one that the strategy chooses, if any is left.
        schema: The columns that they ask about.
    """

    rows: tuple[Candidate, ...]
    best: Candidate | None
    schema: Schema

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self.rows)

    def __getitem__(self, key: int | str) -> Candidate:
        if isinstance(key, str):
            by_column = {row.column: row for row in reversed(self.rows) if row.column is not None}
            if key not in by_column:
                raise make_missing_column_error(key, by_column, "The table of candidates")
            return by_column[key]
        return self.rows[key]

    @property
    def ranked(self) -> tuple[Candidate, ...]:
        """The best, then the others by falling merit, and by gain among those that are out."""
        return tuple(sorted(self.rows, key=lambda c: (c is not self.best, -c.merit, -c.gain)))

    @property
    def table(self) -> dict[str, list[Any]]:
        """The table as a dict of columns, from which pandas, polars and pyarrow make a frame."""
        score_names = ["gain", "split_information", "known", "merit"]
        score_names += ["p_value"] * self._has_p_values
        steps = [row.ruled_out_by for row in self]
        return {
            "column": [row.column for row in self],
            "question": [self._format_question(row) for row in self],
            **{name: [getattr(row, name) for row in self] for name in score_names},
            "ruled_out_by": [None if step is None else get_step_name(step) for step in steps],
        }

    @property
    def _has_p_values(self) -> bool:
        return any(row.p_value is not None for row in self)

    def _format_question(self, row: Candidate) -> str:
        if row.question.branches > 2:
            return f"{row.column} ({row.question.branches} branches)"
        return format_branches(self.schema, row.question)[0]

    def __repr__(self) -> str:
        is_large = len(self) > MAX_SHOWN_LEAVES
        rows = self.ranked[:SHOWN_LEAF_COUNT] if is_large else self.ranked
        texts = ["question", *(abbreviate_line(self._format_question(row)) for row in rows)]
        width = max(map(len, texts))
        p_header = f" {'p-value':>10}" * self._has_p_values
        lines = [f"{texts[0]:{width}} {'gain':>9} {'split info':>11}{p_header} {'merit':>9}"]
        for text, row in zip(texts[1:], rows, strict=True):
            merit = f"{row.merit:9.4g}" + ("  <- best" if row is self.best else "")
            if row.ruled_out_by is not None:
                merit = f"{'-':>9}  {get_step_name(row.ruled_out_by)}"
            scores = f"{row.gain:9.4g} {row.split_information:11.4g}"
            p_value = "" if row.p_value is None else f" {row.p_value:10.4g}"
            lines.append(f"{text:{width}} {scores}{p_value} {merit}")
        if is_large:
            lines.append(f"(Abbreviated. `ranked` and `table` hold all {len(self):,} candidates.)")
        return "\n".join(lines)


def iter_candidate_tables(
    candidates: Candidates, is_listed: Mask, ruled_out_by: Mapping[int, object]
) -> Iterator[CandidateTable]:
    """Yield each open node's table of the candidates for which `is_listed` is true.

    `ruled_out_by` maps the flat index of a candidate to the select step that ruled it out.
    """
    schema, indices = candidates.frontier.setting.schema, np.flatnonzero(is_listed)
    questions = decode_questions(candidates.questions(indices), schema)
    tables = candidates.gain, candidates.split_information, candidates.known, candidates.merit
    # Adding 0.0 turns -0.0 into 0.0.
    scores = np.stack([table.take(indices) + 0.0 for table in tables], 1)
    p_values = [None] * len(indices)
    if candidates.p_values is not None:
        p_values = candidates.p_values.take(indices).tolist()
    start = 0
    for count, best in zip(is_listed.sum(1).tolist(), candidates.best()[0].tolist(), strict=True):
        rows = {
            index: Candidate(
                questions[i], *scores[i].tolist(), ruled_out_by.get(index), p_values[i]
            )  # type: ignore[call-arg]
            for i, index in enumerate(indices[start : start + count].tolist(), start)
        }
        start += count
        yield CandidateTable(tuple(rows.values()), rows.get(best), schema)
