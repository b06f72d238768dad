"""A tree as the source of a Python function."""

import inspect
from collections.abc import Iterator

from purecart._gc import pause_gc
from purecart.export.codegen import python_runtime
from purecart.export.codegen.ir import Output, Program, RoutingStep
from purecart.export.codegen.python_expressions import PythonTerms, negate_condition, write_literal
from purecart.tree.tree import Tree

#: Python rejects 100 levels of indentation and long runs of elif. Beyond these bounds a split's
#: largest branch continues unindented, so that each further level at least halves the tree.
_MAX_INDENT = 24
_MAX_ELIFS = 16

#: The other names of the runtime that each function depends on.
_DEPENDENCIES = {
    "read_number": ["is_missing", "NarrowFloat"],
    "read_level": ["is_missing", "get_spelling", "match_text"],
    "read_microseconds": ["is_missing"],
    "blend_leaves": ["add_terms"],
    "select_class": ["blend_leaves", "add_terms"],
}
_IMPORTS = {
    "read_microseconds": "from datetime import date, datetime, time, timedelta, timezone",
    "read_level": (
        "from contextlib import suppress\nfrom decimal import Decimal\nfrom enum import Enum\n"
        "from unicodedata import normalize"
    ),
}


@pause_gc()
def to_python(tree: Tree, *, output: Output = "prediction") -> str:
    """Return the source of a module whose `predict(row)` predicts as the tree does.

    The source needs only the standard library. `row` is a dict of cells by column name, in which
    None, NaN and unseen levels are missing.

    Args:
        tree: The tree.
        output: "prediction" for what `predict` gives a row: a class, a value, or a list with a
            value for each target. "probability" for a list in the order of `tree.classes`.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.c45(), pc.dataset(pc.datasets.weather(), target="play"))
    >>> module = {}
    >>> exec(pc.to_python(tree), module)
    >>> module["predict"]({"outlook": "sunny", "humidity": "high", "windy": None})
    'no'
    """
    writer = _Writer(Program.from_tree(tree, output), output)
    terms = writer.terms
    lines = [*(f"    {line}" for line in terms.write_assignments()), *writer.write_body()]
    if writer.has_fractional_steps:
        functions = [
            f"def predict(row: dict):\n    return {writer.write_blend()}",
            'def leaves(row: dict):\n    """Yield (share, outputs) for each leaf reached."""',
        ]
    else:
        functions = ["def predict(row: dict):"]
    functions[-1] = "\n".join([functions[-1], *lines])
    runtime_names = terms.runtime_names.union(
        *(_DEPENDENCIES.get(name, ()) for name in terms.runtime_names)
    )
    header = [
        '"""A decision tree, written by purecart."""\n',
        *(line for name, line in _IMPORTS.items() if name in runtime_names),
        "from math import frexp, inf, isfinite, isnan, nan\nfrom typing import Any\n",
        *(f"{name} = {source}" for source, name in terms.constants.items()),
    ]
    runtime = [
        inspect.getsource(getattr(python_runtime, name)).rstrip() for name in sorted(runtime_names)
    ]
    return "\n\n\n".join(["\n".join(header).rstrip(), *functions, *runtime]) + "\n"


class _Writer:
    """Writes nested ifs that return a leaf or, if rows can be divided, that yield several."""

    def __init__(self, program: Program, output: Output) -> None:
        tree = program.tree
        self.program, self.has_fractional_steps = program, program.has_fractional_steps
        self.terms = PythonTerms(tree.schema, tree._predictions.required_columns)
        self.returns_class = bool(tree.classes) and output == "prediction"
        self.returns_scalar = not tree.classes and len(tree._output_schema.targets) == 1
        self.sizes = [1] * len(tree.nodes)
        for node, step in reversed(program.steps.items()):
            self.sizes[node] += sum(self.sizes[child] for child in step.children)

    def write_blend(self) -> str:
        """Return the prediction, given the leaves that a row reaches."""
        terms, tree = self.terms, self.program.tree
        mean = terms.write_call("blend_leaves", "leaves(row)")
        if not self.returns_class:
            return f"{mean}[0]" if self.returns_scalar else mean
        classes = terms.define_constant(
            "CLASSES", f"[{', '.join(map(write_literal, tree.classes))}]"
        )
        loss = [terms.define_constant("LOSS", repr(tree.loss))] if tree.loss else []
        return f"{classes}[{terms.write_call('select_class', mean, *loss)}]"

    def write_body(self) -> Iterator[str]:
        """Yield the lines that route a row."""
        if self.has_fractional_steps:
            yield "    share1 = 1.0"
        pending: list[str | tuple[int, int]] = [(0, 1)]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                yield item
            elif item[0] in self.program.steps:
                pending += reversed(list(self._write_split(self.program.steps[item[0]], item[1])))
            else:
                yield "    " * item[1] + self._write_leaf(*item)

    def _write_leaf(self, node: int, indent: int) -> str:
        tree = self.program.tree
        if self.returns_class and not self.has_fractional_steps:
            return f"return {write_literal(tree.classes[tree._predictions.labels[node]])}"
        values = list(map(repr, tree._predictions.outputs[node].tolist()))
        if model := self.program.models.get(node):
            fitted = f"{model.cut!r} + {self.terms.write_sum(model.terms)}"
            values = [self.terms.write_call("select_finite", fitted, values[0])]
        if not self.has_fractional_steps:
            return f"return {values[0]}" if self.returns_scalar else f"return [{', '.join(values)}]"
        label = (
            f"  # {write_literal(tree.classes[tree._predictions.labels[node]])}"
            if tree.classes
            else ""
        )
        return f"yield share{indent}, [{', '.join(values)}]{label}"

    def _write_split(self, step: RoutingStep, indent: int) -> Iterator[str | tuple[int, int]]:
        """Yield a split's lines, with (node, indent) where each child belongs."""
        prefix, count = "    " * indent, len(step.children)
        nests = indent < _MAX_INDENT and (self.has_fractional_steps or count <= _MAX_ELIFS)
        last = count - 1 if nests else max(range(count), key=lambda k: self.sizes[step.children[k]])
        questions = [
            (
                self.terms.write_branch_conditions(q)[:: -1 if flipped else 1],
                self.terms.write_routable_condition(q),
                self.terms.write_comment(q),
            )
            for q, flipped in step.questions
        ]
        for k in sorted(range(count), key=last.__eq__):
            fraction = step.fractions[k]
            default = repr(fraction if step.is_fractional else bool(fraction))
            cases = [
                (conditions[k], routable, comment) for conditions, routable, comment in questions
            ]
            flat = k == last and not nests
            if self.has_fractional_steps and flat:
                yield _write_statement(prefix, f"share{indent} *= ", cases, default, "")
            elif self.has_fractional_steps:
                start = f"if share{indent + 1} := share{indent} * "
                yield _write_statement(prefix, start, cases, default, ":")
            elif k != last:
                yield _write_statement(
                    prefix, "elif " if k and nests else "if ", cases, default, ":"
                )
            elif nests:
                yield f"{prefix}else:"
            yield step.children[k], indent + (not flat)


def _write_statement(
    prefix: str, start: str, cases: list[tuple[str, str, str]], default: str, end: str
) -> str:
    """Write the condition of the first routable case; each is (condition, routable, comment)."""
    choices = []
    for i, (condition, routable, comment) in enumerate(cases, 1):
        if routable == "True" or (i == len(cases) and default == "False"):
            choices.append((condition, comment))
            break
        if i == len(cases) and default == "True":
            choices.append((f"{condition} or {negate_condition(routable)}", comment))
            break
        choices.append((f"{condition} if {routable}", comment))
    else:
        choices.append((default, ""))
    if len(cases) == 1:
        choice = " else ".join(text for text, _ in choices)
        omits_parentheses = len(choices) == 1 and start in ("if ", "elif ")
        return f"{prefix}{start}{choice if omits_parentheses else f'({choice})'}{end}{cases[0][2]}"
    lines = f"\n{prefix}    else ".join(text + comment for text, comment in choices)
    return f"{prefix}{start}(\n{prefix}    {lines}\n{prefix}){end}"
