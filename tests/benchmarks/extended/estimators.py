"""Extended rows for the estimators, each against scikit-learn's own on the same call."""

from functools import partial

import numpy as np
from sklearn import ensemble
from sklearn import tree as sklearn_trees

import purecart as pc
from purecart import sklearn as estimators
from tests.benchmarks import tables
from tests.benchmarks.rows import Trial, add_row
from tests.benchmarks.tables import scale_row_count


def make_estimator_trial(make_call, scale):
    """Time `make_call(module, scale)` on purecart's estimators and on scikit-learn's."""
    return Trial(make_call(estimators, scale), {"sklearn": make_call(sklearn_trees, scale)})


def make_fit_call(row_count, class_count, module, scale, column_count=20, **options):
    x, y = tables.make_continuous(scale_row_count(row_count, scale), class_count, column_count)
    estimator_class = module.DecisionTreeClassifier if class_count else module.DecisionTreeRegressor
    return lambda: estimator_class(random_state=0, **options).fit(x, y)


def make_iris_call(module, _):
    *columns, y = pc.datasets.iris().values()
    x, y = np.column_stack(columns), np.unique(y, return_inverse=True)[1]
    return lambda: module.DecisionTreeClassifier().fit(x, y)


def make_bagging_call(module, scale):
    x, y = tables.make_continuous(scale_row_count(20_000, scale))
    return lambda: ensemble.BaggingClassifier(module.DecisionTreeClassifier(), 50).fit(x, y)


def make_pruning_path_call(module, scale):
    x, y = tables.make_continuous(scale_row_count(20_000, scale))
    return lambda: module.DecisionTreeClassifier().cost_complexity_pruning_path(x, y)


def make_sparse_fit_call(make_table, row_count, module, scale, **options):
    x, y = make_table(scale_row_count(row_count, scale))
    return lambda: module.DecisionTreeClassifier(random_state=0, **options).fit(x, y)


def make_sparse_prediction_call(make_table, row_count, module, scale, **options):
    model = make_sparse_fit_call(make_table, row_count, module, 1, **options)()
    return partial(model.predict, make_table(scale_row_count(row_count, scale))[0])


def make_method_call(method, row_count, module, scale, convert=np.asarray):
    x, y = tables.make_continuous(20_000)
    model = module.DecisionTreeClassifier().fit(convert(x), y)
    return partial(
        getattr(model, method), convert(tables.make_test_rows(max(1, round(scale * row_count))))
    )


SQRT, RANDOM = {"max_features": "sqrt"}, {"splitter": "random"}
SPARSE, WORDS = tables.make_sparse, tables.make_word_counts
for name, make_call, target in [
    ("fit, 100,000 x 20, depth 8", partial(make_fit_call, 100_000, 2, max_depth=8), 10),
    ("fit, 100,000 x 20, full", partial(make_fit_call, 100_000, 2), 10),
    ("fit, 100,000 x 20, full regression", partial(make_fit_call, 100_000, 0), 4),
    ("fit, 1,000 x 20", partial(make_fit_call, 1000, 2), 3),
    ("fit, iris", make_iris_call, 0.5),
    ("fit, 1,000 x 20, 4 random columns", partial(make_fit_call, 1000, 2, **SQRT), 1),
    ("fit, 20,000 x 20, 4 random columns", partial(make_fit_call, 20_000, 2, **SQRT), 1),
    ("fit, 20,000 x 20, random thresholds", partial(make_fit_call, 20_000, 2, **RANDOM), 1),
    (
        "fit, 20,000 x 20, random columns and thresholds",
        partial(make_fit_call, 20_000, 2, **SQRT, **RANDOM),
        1,
    ),
    (
        "fit, 2,000 x 5,000, 70 random columns",
        partial(make_fit_call, 2000, 2, column_count=5000, **SQRT),
        1,
    ),
    ("fit, 1,000 x 20, random thresholds", partial(make_fit_call, 1000, 2, **RANDOM), 1),
    (
        "fit, 1,000 x 20, random columns and thresholds",
        partial(make_fit_call, 1000, 2, **SQRT, **RANDOM),
        1,
    ),
    (
        "fit, sparse 1,000 x 2,000, depth 30",
        partial(make_sparse_fit_call, SPARSE, 1000, max_depth=30),
        1,
    ),
    (
        "fit, sparse 10,000 x 2,000, depth 30",
        partial(make_sparse_fit_call, SPARSE, 10_000, max_depth=30),
        1,
    ),
    ("fit, sparse words 3,000 x 30,000", partial(make_sparse_fit_call, WORDS, 3000), 1),
    (
        "fit, sparse words, 173 random columns",
        partial(make_sparse_fit_call, WORDS, 3000, **SQRT),
        1,
    ),
    ("50 bagged trees, 20,000 x 20", make_bagging_call, 3),
    ("cost_complexity_pruning_path, 20,000 x 20", make_pruning_path_call, 1),
    *(
        (f"{method}, 200,000 rows", partial(make_method_call, method, 200_000), 1)
        for method in ("predict", "predict_proba", "apply", "decision_path")
    ),
    (
        "predict, 1,000 rows of pandas",
        partial(make_method_call, "predict", 1000, convert=tables.to_pandas),
        1,
    ),
    (
        "predict, sparse 10,000 x 2,000, depth 30",
        partial(make_sparse_prediction_call, SPARSE, 10_000, max_depth=30),
        1,
    ),
    ("predict, sparse words 3,000 x 30,000", partial(make_sparse_prediction_call, WORDS, 3000), 1),
    *(
        (f"{method}, one row", partial(make_method_call, method, 1), 1)
        for method in ("predict", "apply", "decision_path")
    ),
]:
    check_scaling = make_call not in (make_iris_call, make_bagging_call) and not name.endswith(
        "one row"
    )
    add_row(
        "The scikit-learn estimators",
        name,
        partial(make_estimator_trial, make_call),
        check_scaling=check_scaling,
        targets={"sklearn": target},
    )
