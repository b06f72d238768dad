"""A proposer that concatenates the candidates of several others."""

from functools import partial

import numpy as np
from attrs import frozen

from purecart.arrays import Ints, compute_offsets, set_read_only
from purecart.criteria import Criterion
from purecart.errors import WrongTypeError
from purecart.growth.candidates import Candidates, create_candidates
from purecart.growth.capabilities import trusted
from purecart.growth.formatting import format_step
from purecart.growth.frontier import Frontier
from purecart.growth.propose import Proposer
from purecart.growth.steps import apply_propose
from purecart.kernels.questions import QuestionArrays, concatenate_questions


@trusted("propose", many_roots=True)
@frozen(init=False, repr=False)
class Together:
    """Let the questions of several proposers compete.

    Ties go by the strategy's `ties`, and on the same column to the earlier proposer.

    >>> import attrs, purecart as pc
    >>> gaps = pc.Propose(lambda node: [pc.IsMissing("x")])
    >>> strategy = attrs.evolve(pc.cart(), propose=pc.Together(pc.Search(), gaps))
    >>> data = pc.dataset({"x": [1, 2, 3, None, None]}, list("aabcc"))
    >>> pc.grow(strategy, data).root.question
    IsMissing(column='x')
    """

    proposers: tuple[Proposer, ...]

    def __init__(self, *proposers: Proposer) -> None:
        if not proposers or any(isinstance(p, type) or not callable(p) for p in proposers):
            raise WrongTypeError(f"Together takes proposers such as Search(), not {proposers!r}.")
        object.__setattr__(self, "proposers", proposers)

    def __repr__(self) -> str:
        return f"Together({', '.join(map(format_step, self.proposers))})"

    def __call__(self, criterion: Criterion, frontier: Frontier) -> Candidates:
        tables = [apply_propose(proposer, criterion, frontier) for proposer in self.proposers]
        return create_candidates(
            frontier,
            np.hstack([table.records for table in tables]),
            np.hstack([np.broadcast_to(table.columns, table.gain.shape) for table in tables]),
            partial(_get_questions, tables),
            set_read_only(np.hstack([table.gain for table in tables])),
            set_read_only(np.hstack([table.merit for table in tables])),
        )


def _get_questions(tables: list[Candidates], indices: Ints) -> QuestionArrays:
    """Return the questions at flat `indices` of the horizontal concatenation of `tables`."""
    widths = np.array([table.gain.shape[1] for table in tables])
    offsets = compute_offsets(widths)
    nodes, slots = np.divmod(indices, offsets[-1])
    sources = offsets.searchsorted(slots, "right") - 1
    source_indices = nodes * widths[sources] + slots - offsets[sources]
    questions = concatenate_questions(
        [table.questions(source_indices[sources == i]) for i, table in enumerate(tables)]
    )
    return questions.take(sources.argsort(kind="stable").argsort())
