"""The intermediate representation of a tree that the Python and SQL exports share."""

from bisect import bisect_right
from typing import Literal

from attrs import frozen

from purecart.data.schema import Level, Schema
from purecart.errors import SettingError, check_choice
from purecart.kernels.questions import NO_BRANCH
from purecart.kernels.routing import find_fallback_branch
from purecart.tree.from_arrays import decode_questions
from purecart.tree.nodes import Split
from purecart.tree.questions import Groups, Linear, Question, Threshold
from purecart.tree.tree import Tree, check_tree

type Output = Literal["prediction", "probability"]


@frozen
class RoutingStep:
    """A split, as generated code evaluates it.

    Attributes:
        questions: Its question and then its surrogates, each with whether it is flipped.
        children: The children's indices in `tree.nodes`.
        fractions: Each child's fraction of a row that no question routes.
    """

    questions: tuple[tuple[Question, bool], ...]
    children: range
    fractions: tuple[float, ...]

    @property
    def is_fractional(self) -> bool:
        """Whether a row that no question routes goes down several branches."""
        return find_fallback_branch(self.fractions, 0, len(self.fractions)) == NO_BRANCH


@frozen
class Program:
    """A tree's splits and its leaves' linear models, by their indices in `tree.nodes`.

    A model's `cut` is its intercept.
    """

    tree: Tree
    steps: dict[int, RoutingStep]
    models: dict[int, Linear]

    @classmethod
    def from_tree(cls, tree: Tree, output: Output) -> Program:
        """Read a tree, refusing one that is ill formed or that cannot give this output."""
        check_tree(tree)
        check_choice("output", output, ("prediction", "probability"))
        if output == "probability" and not tree.classes:
            raise SettingError("A regression tree has no probabilities; use output='prediction'.")
        predictions, offsets = tree._predictions, tree._arrays.routes.child_offsets.tolist()
        steps = {
            index: _build_step(node, range(offsets[index], offsets[index + 1]))
            for index, node in enumerate(tree.nodes)
            if isinstance(node, Split)
        }
        equations = decode_questions(predictions.equations, tree.schema)
        leaves = (predictions.is_leaf & (predictions.models >= 0)).nonzero()[0].tolist()
        return cls(tree, steps, {leaf: equations[predictions.models[leaf]] for leaf in leaves})

    @property
    def has_fractional_steps(self) -> bool:
        """Whether any split can divide a row."""
        return any(step.is_fractional for step in self.steps.values())


def _build_step(split: Split, children: range) -> RoutingStep:
    questions = ((split.question, False), *((s.question, s.flipped) for s in split.surrogates))
    fallback_index = find_fallback_branch(split.fallback, 0, len(children))
    if fallback_index == NO_BRANCH:
        return RoutingStep(questions, children, split.fallback)
    return RoutingStep(
        questions, children, tuple(float(k == fallback_index) for k in range(len(children)))
    )


def get_branch_levels(question: Threshold | Groups, schema: Schema) -> list[list[Level]]:
    """Return the schema's levels that take each branch of a question on a categorical column."""
    column = schema.column(question.column)
    if isinstance(question, Groups):
        return [[column.levels[column.codes[v]] for v in group] for group in question.groups]
    left_count = bisect_right(range(len(column.levels)), question.cut)
    return [list(column.levels[:left_count]), list(column.levels[left_count:])]
