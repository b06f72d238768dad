"""A tree as one SQL expression."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from purecart.arrays import TOLERANCE
from purecart.data.scalars import format_value
from purecart.data.schema import Level
from purecart.errors import SettingError, check_choice
from purecart.export.codegen.ir import Output, Program, RoutingStep
from purecart.export.codegen.sql_dialect import Dialect
from purecart.export.codegen.sql_dominant_leaf import write_dominant_leaf
from purecart.export.codegen.sql_expressions import SqlTerms
from purecart.export.codegen.sql_weighted_sum import WeightedSumWriter
from purecart.tree.node_predictions import compute_negative_expected_loss
from purecart.tree.tree import Tree

#: SQLite's parser accepts 18 nested CASEs, minus the nesting of their conditions.
_MAX_NESTING = 8
#: Blended classes are the columns of a subquery, of which PostgreSQL allows 1,664.
MAX_CLASSES = 1600


def to_sql(
    tree: Tree,
    dialect: str = "sqlite",
    *,
    output: Output | Literal["leaf"] = "prediction",
    of: Level | None = None,
) -> str:
    """Return one expression, for `SELECT ... FROM t`, that predicts as the tree does.

    NULL, NaN and unseen levels are missing. Needs the extra `sql`.

    Args:
        tree: The tree.
        dialect: "sqlite", "duckdb", "postgres", "mysql", "mariadb", "bigquery", "snowflake",
            "spark" or "databricks".
        output: "prediction" for the class or the value, "probability", or "leaf" for the node
            number that `apply` returns.
        of: The class whose probability to return, or the name of one of several targets.

    Raises:
        SettingError: If the engine could not run the expression, or could disagree with `predict`.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.cart(), pc.dataset({"x": [1, 2, 3], "y": ["a", "b", "b"]}, "y"))
    >>> print(pc.to_sql(tree))
    CASE
      WHEN CAST(NULLIF(`x`, '') AS REAL) <= 1.5 THEN 'a'
      ELSE 'b'
    END
    """
    check_choice("output", output, ("prediction", "probability", "leaf"))
    if output == "leaf":
        return _write_leaf_number(tree, dialect, of)
    program = Program.from_tree(tree, output)
    terms = SqlTerms(program, Dialect(dialect))
    index = _get_output_index(tree, output, of)
    if index is None:
        labels = terms.dialect.write_classes(tree.schema.targets[0])
        undivided = _write_undivided(terms, lambda leaf: labels[tree._predictions.labels[leaf]])
        divided = _write_least_loss_class(terms, labels) if program.has_fractional_steps else ""
    else:
        values = tree._predictions.outputs[:, index].tolist()
        undivided = _write_undivided(terms, lambda leaf: terms.write_leaf_value(leaf, values[leaf]))
        divided = (
            WeightedSumWriter(terms).write_mean(values) if program.has_fractional_steps else ""
        )
    expression = f"COALESCE({undivided},\n{divided})" if divided else undivided
    # PostgreSQL parses every literal as a decimal, whatever its exponent.
    needs_cast = index is not None and not terms.dialect.is_sqlite
    return f"CAST({expression} AS {terms.dialect.double_type})" if needs_cast else expression


def _write_leaf_number(tree: Tree, dialect: str, of: Level | None) -> str:
    if of is not None:
        raise SettingError(f"of={of!r} does not apply to output='leaf'; omit it.")
    terms = SqlTerms(Program.from_tree(tree, "prediction"), Dialect(dialect))
    undivided = _write_undivided(terms, str)
    if not terms.program.has_fractional_steps:
        return undivided
    return f"COALESCE({undivided},\n{write_dominant_leaf(terms)})"


def _get_output_index(tree: Tree, output: Output, of: Level | None) -> int | None:
    """Return the index of the requested output in a leaf's outputs, or None for its class."""
    if tree.classes and output == "prediction":
        if of is not None:
            raise SettingError(f"of={of!r} picks a class's probability; pass output='probability'.")
        return None
    choices = tree.classes or tuple(target.name for target in tree._output_schema.targets)
    if of is None and len(choices) == 1:
        return 0
    if not np.isscalar(of) or of not in choices:
        raise SettingError(
            f"One expression gives one number, so `of` must be one of "
            f"{format_value.repr(list(choices))}, but it is {format_value.repr(of)}."
        )
    return choices.index(of)


class _Case(NamedTuple):
    """A CASE whose WHENs are listed last first, or with no WHENs just a result."""

    whens: list[tuple[str, _Case]]
    default: str
    nesting: int = 0

    def write_lines(self, indent: str) -> Iterator[str]:
        yield "CASE"
        for condition, then in reversed(self.whens):
            yield f"\n{indent}  WHEN {condition} THEN "
            yield from then.write_lines(indent + "  ") if then.whens else [then.default]
        yield f"\n{indent}  ELSE {self.default}\n{indent}END"


def _write_undivided(terms: SqlTerms, write_leaf: Callable[[int], str]) -> str:
    """Return the result of the leaf that takes all of a row, and NULL if the row is divided.

    A split's most deeply nested branch continues its CASE, so a chain of any length is one CASE.
    """
    cases: dict[int, _Case] = {}
    for node, step in reversed(terms.program.steps.items()):
        children = [cases.pop(c) if c in cases else _Case([], write_leaf(c)) for c in step.children]
        last = max(range(len(children)), key=lambda k: (children[k].nesting, step.fractions[k], k))
        whens, default, nesting = children[last]
        for k, condition in reversed(_write_conditions(terms, step, last)):
            then = _Case([], "NULL") if k is None else children[k]
            if then.nesting < _MAX_NESTING:
                whens.append((condition, then))
                nesting = max(nesting, then.nesting + 1)
            else:
                whens.append((condition, _Case([], then.default)))
                whens += [(f"{condition} AND {inner}", result) for inner, result in then.whens]
        cases[node] = _Case(whens, default, nesting)
    return "".join(cases[0].write_lines("")) if cases else write_leaf(0)


def _write_conditions(
    terms: SqlTerms, step: RoutingStep, last: int
) -> list[tuple[int | None, str]]:
    """Return a condition for each branch but `last`, and under None one for divided rows."""
    question = step.questions[0][0]
    fallback = None if step.is_fractional else step.fractions.index(1)
    if len(step.questions) > 1:
        branch = terms.write_branch_case(
            step, ["0", "1"], str(-1 if fallback is None else fallback)
        )
        conditions: dict[int | None, str] = {k: f"{branch} = {k}" for k in (0, 1)}
        conditions.setdefault(fallback, f"{branch} = -1")
    else:
        conditions = dict(enumerate(terms.write_branch_conditions(question)))
        if fallback != last:
            unroutable = terms.write_unroutable_condition(question)
            conditions[fallback] = (
                unroutable if fallback is None else f"({conditions[fallback]} OR {unroutable})"
            )
    return [(k, condition) for k, condition in conditions.items() if k != last]


def _write_least_loss_class(terms: SqlTerms, labels: list[str]) -> str:
    """Return the class of least expected loss for a divided row; the first within 1e-10."""
    predictions, dialect = terms.program.tree._predictions, terms.dialect
    if len(labels) > MAX_CLASSES:
        raise SettingError(
            f"The tree divides rows among {len(labels):,} classes, and SQL engines hold no more "
            f"than {MAX_CLASSES:,} sums side by side; use `to_python`."
        )
    if len(labels) == 1:
        return labels[0]
    loss, sum_writer = predictions.loss, WeightedSumWriter(terms)
    scores = compute_negative_expected_loss(predictions.outputs, loss)
    tolerance = dialect.write_number(TOLERANCE)
    if len(labels) == 2:
        margin = sum_writer.write_mean((scores[:, 1] - scores[:, 0]).tolist())
        return f"CASE WHEN {margin} > {tolerance} THEN {labels[1]} ELSE {labels[0]} END"
    sums = list(map(sum_writer.write_mean, scores.T.tolist()))
    if not dialect.syntax.has_lateral_subqueries:
        return _write_argmax_by_bisection(dialect, sums, labels)
    # An alias would shadow a column of the same name in the sums after it.
    reserved = {name.lower() for name in terms.schema.positions}
    available = (name for i in count() if (name := f"score{i}") not in reserved)
    aliases = [next(available) for _ in labels]
    select_list = ",\n".join(
        f"{total} AS {name}" for total, name in zip(sums, aliases, strict=True)
    )
    cases = " ".join(
        f"WHEN {name} >= cutoff THEN {label}" for name, label in zip(aliases, labels, strict=True)
    )
    return (
        f"(SELECT CASE {cases} END\n"
        f"FROM (SELECT sums.*, {dialect.write_maximum(aliases)} - {tolerance} AS cutoff "
        f"FROM (SELECT\n{select_list}) AS sums) AS ranked)"
    )


def _write_argmax_by_bisection(dialect: Dialect, scores: list[str], labels: list[str]) -> str:
    """Return the label of the greatest score without a subquery, using each score log2(K) times.

    The first half of the labels wins a tie within the tolerance.
    """
    if len(labels) == 1:
        return labels[0]
    halves = slice(len(labels) // 2), slice(len(labels) // 2, None)
    left_maximum, right_maximum = (dialect.write_maximum(scores[half]) for half in halves)
    left, right = (_write_argmax_by_bisection(dialect, scores[h], labels[h]) for h in halves)
    cutoff = f"{right_maximum} - {dialect.write_number(TOLERANCE)}"
    return f"CASE WHEN {left_maximum} >= {cutoff}\nTHEN {left} ELSE {right} END"
