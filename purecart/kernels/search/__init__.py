"""The search for the best split on each column of each node.

From the top down:

- `driver` has the kernel, `search_nodes`, which loops over nodes.
- One module per storage mode loops over a node's columns, and presents each as a sorted sequence
  of items: `presorted`, `sort_on_demand`, `histogram_items` and `sparse`.
- `column` searches one such sequence, by `numeric` for thresholds or `categorical` for groups of
  levels. Both build contingency tables, which `scoring` passes to the criterion in batches.
- `decode_splits` converts the selected candidates to questions.

`types` has the inputs and outputs, and `workspace` the types that only the kernel uses.

A contingency *table* has a *row* per branch, of `width` summed *statistics*. An item adds
`slot_width` numbers to one *slot* of its row, and the first `weight_count` of those are weight:

| target              | slot_width | weight_count | width                 |
| ------------------- | ---------- | ------------ | --------------------- |
| 2 classes           | 2          | 2            | 2                     |
| k classes           | 1          | 1            | k                     |
| t numbers           | 1 + t      | 1            | 1 + t                 |
| absolute error      | 2          | 1            | 2 x distinct targets  |

So `weight_count == slot_width` means classification. *Weight* is what the criterion sums, after
priors and loss. *Size* is what `min_leaf` limits: the rows' own weight, or their count.

To add a constraint on branches, pass it from `Search` through `SplitRules` to `ScoringConfig`, as
`min_weight` is, and test it in:

- `scoring._apply_constraints`, for two-way tables, and in the condition that guards its call;
- `numeric._find_best_by_sweep`, which selects one split before any table is built;
- `categorical.score_multiway_split`;
- `growth/score_questions.py`, for questions that a user proposes.
"""
