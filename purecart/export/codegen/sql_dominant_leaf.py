"""SQL for the leaf that takes the greatest fraction of a divided row, as `apply` returns it.

Leaves of equal weight have fractions that differ only by rounding. To select the same leaf as
`apply`, each fraction is a float64 product in the same order: from the root down.
"""

from purecart.errors import SettingError
from purecart.export.codegen.ir import RoutingStep
from purecart.export.codegen.sql_expressions import SqlTerms
from purecart.export.codegen.sql_weighted_sum import check_divided_depth

#: MariaDB's default limit on a statement is 16 MiB.
MAX_LENGTH = 16_000_000
#: Scaling by a power of 2 is exact. It delays underflow, on which PostgreSQL raises an error.
_SCALE = 2.0**1000


def write_dominant_leaf(terms: SqlTerms) -> str:
    """Return the number of the leaf with the greatest fraction of a row; on a tie, the leftmost."""
    dialect, steps = terms.dialect, terms.program.steps
    check_divided_depth(terms.program.tree.depth)
    products: dict[int, str] = {}
    length = 0
    stack = [(0, [f"CAST({dialect.write_number(_SCALE)} AS {dialect.double_type})"])]
    while stack:
        node, factors = stack.pop()
        if node in steps:
            fractions = _write_branch_fractions(terms, steps[node])
            children = zip(steps[node].children, fractions, strict=True)
            stack += [(child, [*factors, fraction]) for child, fraction in children][::-1]
            continue
        products[node] = " * ".join(factors)
        if (length := length + 2 * len(products[node])) > MAX_LENGTH:
            raise SettingError(
                f"The tree divides rows, and output='leaf' needs over {MAX_LENGTH:,} characters to "
                "compare its leaves; prune it, limit max_depth, or use `apply`."
            )
    if dialect.name == "duckdb":
        # It would copy the operand of a CASE into each WHEN, which takes quadratic time to plan.
        structs = ",\n".join(
            f"{{'fraction': {product}, 'priority': {-index}, 'leaf': {leaf}}}"
            for index, (leaf, product) in enumerate(products.items())
        )
        return f"struct_extract(list_max([{structs}]), 'leaf')"
    cases = "".join(f"\nWHEN {product} THEN {leaf}" for leaf, product in products.items())
    return f"CASE {dialect.write_maximum(list(products.values()))}{cases}\nEND"


def _write_branch_fractions(terms: SqlTerms, step: RoutingStep) -> list[str]:
    """Return, for each branch, the fraction of a row that it takes."""
    if len(step.children) == 2:
        return terms.write_binary_fractions(step)
    [(question, _)] = step.questions
    fallbacks = map(terms.dialect.write_number, step.fractions)
    unroutable = terms.write_unroutable_condition(question)
    return [
        f"CASE WHEN {condition} THEN 1 WHEN {unroutable} THEN {fallback} ELSE 0 END"
        for condition, fallback in zip(
            terms.write_branch_conditions(question), fallbacks, strict=True
        )
    ]
