"""The training loss that lookahead minimises, of nodes and of single rows."""

import math

import numpy as np
from attrs import frozen

from purecart.arrays import Floats, Ints
from purecart.criteria.rank_statistics import RankStatistics
from purecart.data import Dataset
from purecart.growth.context import GrowthContext
from purecart.growth.ties import round_for_ties
from purecart.kernels.subtree_graph import RISK_COUNT
from purecart.tree import Tree, predict, predict_proba
from purecart.tree.summary import SummaryArrays


@frozen(eq=False)
class Objective:
    """The loss that `prune_to_size` minimises too: the cost of errors, or in regression, impurity.

    Attributes:
        costs: The cost of a row, by true and predicted class, under the priors; None in regression.
        class_factors: The multipliers of class counts that give a node's weight for its impurity.
        error_exponent: The power of a row's absolute error that is its loss in regression.
    """

    costs: Floats | None
    class_factors: Floats
    error_exponent: int

    @classmethod
    def from_context(cls, context: GrowthContext) -> Objective:
        """Return the objective for the criterion, priors and loss matrix of `context`."""
        costs, loss = None, context.strategy.loss
        if class_count := len(context.schema.classes):
            costs = 1 - np.eye(class_count) if loss is None else np.array(loss, float)
            if context.class_weights is not None:
                costs *= context.class_weights[:, None]
        is_absolute = isinstance(context.criterion.statistics, RankStatistics)
        return cls(costs, context.class_factors, 1 if is_absolute else 2)

    def compute_risks(self, summaries: SummaryArrays) -> Floats:
        """Return the loss, the weighted impurity and the leaf count of each node as a leaf."""
        values, weight, impurity = summaries
        risks = np.ones((len(weight), RISK_COUNT))
        if self.costs is None:
            risks[:, 0] = risks[:, 1] = weight * impurity
        else:
            risks[:, 0] = np.einsum("nt,tp->pn", values, self.costs).min(0)
            risks[:, 1] = np.einsum("nt,t->n", values, self.class_factors) * impurity
        return risks

    def compute_loss_differences(
        self, data: Dataset, rows: Ints, summaries: SummaryArrays, leaves: Ints
    ) -> Floats:
        """Return the loss of each of `rows` in the node `leaves[1]`, minus that in `leaves[0]`."""
        y = data.y.take(rows, 0)
        if self.costs is None:
            errors = abs(summaries.values.take(leaves, 0) - y.reshape(len(rows), -1))
            losses = (errors**self.error_exponent).sum(2)
        else:
            label_losses = np.einsum("nt,tp->np", summaries.values, self.costs)
            node_costs = self.costs.T[round_for_ties(label_losses).argmin(1)]
            losses = node_costs.take(leaves * len(self.costs) + y)
        differences: Floats = losses[1] - losses[0]
        return differences


def compute_prediction_loss(objective: Objective, tree: Tree, data: Dataset) -> float:
    """Return the total loss of the predictions of `tree` for `data`, the same in any row order."""
    if objective.costs is None:
        errors = abs(predict(tree, data, threads=1) - data.y).reshape(len(data), -1)
        losses = (errors**objective.error_exponent).sum(1)
    else:
        labels = tree._predictions.select_labels(predict_proba(tree, data, threads=1))
        losses = objective.costs[data.y, labels]
    return math.fsum((losses * data.weights).tolist())
