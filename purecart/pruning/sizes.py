"""Choosing a tree's size by cross-validation or a validation set (Breiman et al., 1984)."""

from collections.abc import Iterable
from concurrent.futures import Executor
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from attrs import asdict, evolve, field, frozen

from purecart.arrays import TOLERANCE, Floats
from purecart.data import Dataset
from purecart.data.encoding import encode_dataset
from purecart.errors import SettingError, check_choice, check_flag, check_number, check_type
from purecart.leaf_models.lookup import resolve_leaf_model
from purecart.pruning.cost_complexity import CostComplexityPath, cost_complexity_path
from purecart.pruning.fold_settings import FoldSetting, check_repeats, to_fold_setting
from purecart.pruning.folds import Folds, make_folds
from purecart.pruning.joined_trials import JoinedTrials, join_small_trials
from purecart.pruning.metrics import HeldOutRows, Metric, Scoring, Trial, check_scoring
from purecart.pruning.path_errors import compute_path_error_sums
from purecart.pruning.risk import Risk, check_risk
from purecart.pruning.steps import Grow, PruneStep, declare_pruner
from purecart.pruning.trials import DeferredSum, ScheduledFolds, grow_trials
from purecart.pruning.validation_error import encode_validation_data
from purecart.tree.tree import Tree, check_tree

type Rule = Literal["1se", "min"]


#: A printed table shows this many rows on each side of the chosen one, and at each end.
CONTEXT_ROW_COUNT = 10
#: Under the 1-SE rule, a score of probabilities must beat the root's by this many standard errors.
ROOT_MARGIN = 1.5


@frozen(repr=False)
class SizeChoice:
    """The held-out error of each member of a cost-complexity path, and the member chosen.

    Attributes:
        alphas: The least alpha of each member, ascending.
        leaves: Each member's number of leaves.
        errors: Each member's mean held-out error.
        standard_errors: The standard errors of those means.
        chosen: The index of the member chosen.
        tree: That member.
        scoring: What `errors` measures. For "brier" and "log_loss" the path is built on impurity,
            and the standard errors are those of each member's difference from the root.
    """

    alphas: tuple[float, ...]
    leaves: tuple[int, ...]
    errors: tuple[float, ...]
    standard_errors: tuple[float, ...]
    chosen: int
    tree: Tree
    scoring: Scoring = "error"

    @property
    def table(self) -> dict[str, list[float]]:
        """The table as a dict of columns, from which pandas, polars and pyarrow make a frame."""
        columns = self.alphas, self.leaves, self.errors, self.standard_errors
        names = "alpha", "leaves", "error", "standard_error"
        return {name: list(column) for name, column in zip(names, columns, strict=True)}

    def __repr__(self) -> str:
        lines = [f"{'alpha':>11} {'leaves':>7} {self.scoring:>11} {'standard error':>15}"]
        for i, row in enumerate(zip(*self.table.values(), strict=True)):
            if min(i, abs(i - self.chosen), len(self.alphas) - 1 - i) <= CONTEXT_ROW_COUNT:
                marker = "  <- chosen" if i == self.chosen else ""
                lines.append("{:11.4g} {:7} {:11.4g} {:15.4g}".format(*row) + marker)
            elif not lines[-1].endswith("..."):
                lines.append(f"{'...':>11}")
        return "\n".join(lines)


def _create_step(keywords: dict[str, Any]) -> PruneStep:
    if keywords.keys().isdisjoint({"validation", "executor"}):
        return CrossValidated(**keywords)
    return lambda tree, data, grow: choose_size(tree, data, grow, **keywords).tree


@declare_pruner(_create_step)
def choose_size(
    tree: Tree,
    data: Any = None,
    grow: Grow | None = None,
    *,
    folds: FoldSetting = None,
    repeats: int = 1,
    validation: Any = None,
    scoring: Scoring = "error",
    rule: Rule = "1se",
    seed: int = 0,
    risk: Risk = "loss",
    frequency_weights: bool = False,
    executor: Executor | None = None,
    strategy: object = None,
) -> SizeChoice:
    """Choose a member of a tree's cost-complexity path by its error on held-out rows.

    Each fold grows a tree without its own rows, and scores on them that tree pruned at the
    geometric mean of each member's range of alpha (Breiman et al., 1984). Among errors that agree
    within 1e-10, the smallest tree wins.

    A rare class may be no leaf's label. So where `scoring="error"` leaves only the root of a
    classification tree, the Brier score is tried too. If that prefers a larger tree, the result is
    the subtree of least error, or if none beats the root, the Brier score's choice.

    Args:
        tree: The full tree.
        data: The rows that it was grown on.
        grow: Grows a full tree on a dataset.
        folds: How many stratified folds to make, independently of row order: by default 10,
            or fewer if there are fewer rows. Or else a fold's label for each row of the table, the
            name of an extras column of groups to hold out whole, a scikit-learn splitter, or
            (training, held-out) pairs of row indices.
        repeats: How many times to draw the folds, if they are a number or a column of groups.
        validation: Rows to score on instead of folds; `data` and `grow` are then not needed.
        scoring: "error" is the loss under the tree's priors, or the squared error, absolute error
            or deviance of its criterion. "brier" and "log_loss" score class probabilities.
        rule: "min" takes the least error, and "1se" the smallest tree within one standard error.
        seed: Seeds the assignment of rows to folds.
        risk: What the path is built on if `scoring` is "error"; see `prune_cost_complexity`.
        frequency_weights: Whether a weight counts independent observations, which are then divided
            among the folds. By default a row is one observation, held out with all its weight.
        executor: Runs the folds, which otherwise run sequentially.
        strategy: For a tree grown with a `LeafModel`, the strategy that has it; its loss is then
            the error. It is not needed if `grow` is `partial(grow, strategy)`, or comes from `fit`.

    >>> import purecart as pc
    >>> data = pc.dataset(pc.datasets.iris(), target="class")
    >>> tree = pc.grow(pc.cart(), data.take(range(0, 150, 2)))
    >>> pc.choose_size(tree, validation=data.take(range(1, 150, 2)))
          alpha  leaves       error  standard error
              0       6     0.05333         0.02595
       0.006667       4        0.04         0.02263
        0.01333       3     0.05333         0.02595  <- chosen
         0.3067       2      0.3333         0.05443
         0.3333       1      0.6667         0.05443
    """
    _check_settings(scoring, rule, seed, risk, frequency_weights)
    check_tree(tree)
    leaf_model = resolve_leaf_model(tree, grow if strategy is None else strategy)
    metric = Metric.from_tree(tree, scoring, leaf_model)
    trials: Iterable[Trial | JoinedTrials]
    if validation is not None:
        if folds is not None or repeats != 1:
            name = "repeats" if folds is None else "folds"
            raise SettingError(f"Both {name} and validation are given; pass only one of them.")
        data = encode_validation_data(tree, validation)
        observation_weights = np.ones(len(data)) if frequency_weights else data.weights
        rows = HeldOutRows.from_coverage(data, observation_weights)
        trials = [Trial(tree, data, rows.observation_fractions)]
    else:
        if data is None or not callable(grow):
            raise SettingError(
                "Cross-validation needs data and a grow function; pass both, or validation."
            )
        if executor is not None:
            check_type("executor", executor, Executor, "take one from concurrent.futures")
        data = encode_dataset(tree.schema, data)
        if isinstance(grow, ScheduledFolds):
            assignment = grow.folds
        else:
            assignment = make_folds(data, folds, seed, frequency_weights, repeats)
        rows, fold_trials = grow_trials(data, assignment, grow, executor)
        trials = join_small_trials(fold_trials)
    scorer = _PathScorer(tree, risk if scoring == "error" else "impurity", metric, rows, rule)
    if tree.classes and scoring == "error" and tree.n_leaves > 1:
        return _choose_with_fallback(scorer, trials)
    return scorer.choose_member(sum(map(scorer.sum_errors, trials), np.zeros(())))


@frozen(eq=False)
class _PathScorer:
    """Scores the members of the path of `tree` on `risk`, and applies `rule` to the scores."""

    tree: Tree
    risk: Risk
    metric: Metric
    rows: HeldOutRows
    rule: Rule

    @cached_property
    def path(self) -> CostComplexityPath:
        return cost_complexity_path(self.tree, risk=self.risk)

    @cached_property
    def fold_alphas(self) -> Floats:
        """The geometric mean of each member's range of alpha."""
        square_roots = np.sqrt(self.path.alphas)
        return np.append(square_roots[:-1] * square_roots[1:], np.inf)

    def sum_errors(self, trial: Trial | JoinedTrials) -> Floats:
        """Return the error sums of each member or, in a fold's tree, of its counterpart."""
        is_validation = isinstance(trial, Trial) and trial.held_out is self.rows.data
        alphas = np.array(self.path.alphas) if is_validation else self.fold_alphas
        return compute_path_error_sums(trial, self.risk, alphas, self.metric)

    def choose_member(self, sums: Floats) -> SizeChoice:
        """Return the choice for the total of `sum_errors` over all trials."""
        path, scoring = self.path, self.metric.scoring
        errors, standard_errors = self.rows.estimate_errors(sums, self.metric)
        chosen = _apply_rule(self.rule, scoring, errors, standard_errors)
        columns = path.alphas, path.leaves, tuple(errors.tolist()), tuple(standard_errors.tolist())
        return SizeChoice(*columns, chosen, path[chosen], scoring)


def _choose_with_fallback(
    scorer: _PathScorer, trials: Iterable[Trial | JoinedTrials]
) -> SizeChoice:
    """Choose by label error, and consult the Brier score if that leaves only the root."""
    brier_scorer = evolve(scorer, risk="impurity", metric=scorer.metric._replace(scoring="brier"))
    sums, brier_sums = np.zeros(()), DeferredSum(brier_scorer.sum_errors)
    for trial in trials:
        sums = sums + scorer.sum_errors(trial)
        brier_sums.add(trial)
        del trial  # Free the fold's tree before the next one grows.
    choice = scorer.choose_member(sums)
    if choice.tree.n_leaves > 1:
        return choice
    brier_choice = brier_scorer.choose_member(brier_sums.compute_total())
    if brier_choice.tree.n_leaves == 1:
        return choice  # Neither score finds a signal.
    best = _find_last_within(np.array(choice.errors), min(choice.errors))
    if best == choice.chosen:
        return brier_choice  # No subtree beats the root on label error.
    # Only the 1-SE rule selected the root, so the least label error decides.
    return evolve(choice, chosen=best, tree=scorer.path[best])


@frozen
class CrossValidated:
    """A strategy's pruning step: the tree that `choose_size` picks by cross-validation.

    >>> import attrs, purecart as pc
    >>> strategy = attrs.evolve(pc.c45(), prune=pc.CrossValidated(folds=5, rule="min"))
    >>> pc.fit(strategy, pc.dataset(pc.datasets.iris(), target="class")).n_leaves
    3
    """

    folds: FoldSetting = field(default=None, converter=to_fold_setting)
    rule: Rule = "1se"
    seed: int = 0
    risk: Risk = "loss"
    frequency_weights: bool = field(default=False, kw_only=True)
    repeats: int = field(default=1, kw_only=True)
    scoring: Scoring = field(default="error", kw_only=True)

    def __attrs_post_init__(self) -> None:
        _check_settings(self.scoring, self.rule, self.seed, self.risk, self.frequency_weights)
        check_repeats(self.repeats, self.folds)

    def __call__(
        self, tree: Tree, data: Dataset, grow: Grow, executor: Executor | None = None
    ) -> Tree:
        if tree.n_leaves == 1 and self.folds is None:
            return tree
        settings = asdict(self, recurse=False)
        return choose_size(tree, data, grow, **settings, executor=executor).tree

    def _make_folds(self, data: Dataset) -> Folds:
        return make_folds(data, self.folds, self.seed, self.frequency_weights, self.repeats)


def _check_settings(
    scoring: object, rule: object, seed: object, risk: object, frequency_weights: object
) -> None:
    check_scoring(scoring)
    check_choice("rule", rule, get_args(Rule.__value__))
    check_number("seed", seed, integer=True)
    check_risk(risk)
    check_flag("frequency_weights", frequency_weights)


def _apply_rule(rule: Rule, scoring: Scoring, errors: Floats, standard_errors: Floats) -> int:
    best = _find_last_within(errors, errors.min())
    if rule == "min":
        return best
    if scoring != "error" and errors[-1] - errors[best] <= ROOT_MARGIN * standard_errors[best]:
        return len(errors) - 1
    return _find_last_within(errors, errors[best] + standard_errors[best])


def _find_last_within(errors: Floats, bound: float) -> int:
    return int((errors <= bound + abs(bound) * TOLERANCE).nonzero()[0][-1])
