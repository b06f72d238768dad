"""Column selection and projection, shared by linear questions and linear models."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from purecart.arrays import Floats, Ints
from purecart.data import Schema
from purecart.data.feature_matrix import to_feature_matrix
from purecart.errors import SettingError, WrongTypeError
from purecart.kernels.linear import project_samples
from purecart.kernels.questions import QuestionArrays


def to_column_names(value: Iterable[Any] | None) -> tuple[str, ...] | None:
    """Convert None, one column name or an iterable of names to a tuple without duplicates."""
    if value is None or isinstance(value, str):
        return value if value is None else (value,)
    if not isinstance(value, Iterable):
        raise WrongTypeError(f"columns must list the names of columns, not {value!r}.")
    return tuple(dict.fromkeys(map(str, value)))


def resolve_term_columns(schema: Schema, column_names: tuple[str, ...] | None) -> Ints:
    """Return the sorted indices of `column_names`, or of all numeric columns if it is None."""
    if column_names is None:
        return np.flatnonzero([column.kind == "numeric" for column in schema.columns])
    for name in column_names:
        if schema.column(name).kind == "nominal":
            raise SettingError(f"Column {name!r} is nominal, so it cannot be a term of a sum.")
    return np.array(sorted(map(schema.position, column_names)), np.int64)


def round_significant(values: Floats, digits: int) -> list[float]:
    """Round `values` to `digits` significant digits, so that exports show no rounding error."""
    return [float(f"{value:.{digits}g}") for value in values.tolist()]


def compute_projections(
    questions: QuestionArrays, question_indices: Ints, features: Floats, rows: Ints
) -> Floats:
    """Return the weighted sum of question `question_indices[i]` for each row `rows[i]`.

    The result is bitwise equal to the value that routing compares with the threshold.
    """
    results = np.empty(len(rows))
    project_samples(
        questions,
        question_indices.astype(np.int64),
        to_feature_matrix(features),
        rows.astype(np.int64),
        results,
    )
    return results
