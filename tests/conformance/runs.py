"""Each program's options as a strategy, made of public recipes and steps alone."""

from functools import cache

from attrs import evolve

import purecart as pc

#: What scikit-learn's estimators do beyond a strategy.
ESTIMATOR_OPTIONS = {"max_leaf_nodes", "class_weight", "monotonic_cst"}


def needs_estimator(case):
    return bool(ESTIMATOR_OPTIONS & set(case["options"].get("params", ())))


def select_comparable_cases(cases):
    """Return the cases that `fit_case` must match: those without quirks that need no estimator."""
    return [case for case in cases if not case["quirks"] and not needs_estimator(case)]


@cache
def fit_case(case):
    return pc.fit(build_case_strategy(case), case.data)


def build_case_strategy(case):
    """Return the strategy whose `fit` should give a case's tree."""
    recipe = {
        "id3": pc.id3,
        "j48": _build_j48_strategy,
        "rpart": _build_rpart_strategy,
        "sklearn": _build_sklearn_strategy,
    }[case["tool"]]
    return recipe() if case["tool"] == "id3" else recipe(**case["options"])


def _build_j48_strategy(flags):
    def get_flag_value(flag):
        return float(flags[flags.index(flag) + 1])

    confidence = None if "-U" in flags else get_flag_value("-C")
    return pc.c45(confidence, get_flag_value("-M"), raising="-S" not in flags, binary="-B" in flags)


def _build_rpart_strategy(method, parms, control):
    name = parms.get("split", method)
    criteria = {"information": pc.entropy, "anova": pc.squared_error}
    strategy = pc.cart(
        criterion=criteria.get(name) or getattr(pc, name),
        max_depth=control["maxdepth"],
        min_split=control["minsplit"],
        min_leaf=control["minbucket"],
        sizes="rows",
        min_gain=0,
        priors=parms.get("prior"),
        loss=parms.get("loss"),
        missing=pc.Surrogates(control["maxsurrogate"], everywhere=True),
    )
    return evolve(strategy, prune=pc.CostComplexity(cp=control["cp"]))


def _build_sklearn_strategy(params):
    strategy = pc.cart(
        criterion=getattr(pc, params["criterion"]),
        max_depth=params.get("max_depth"),
        min_leaf=params["min_samples_leaf"],
        sizes="rows",
        missing=pc.LearnedSide(),
    )
    alpha, decrease = params.get("ccp_alpha"), params.get("min_impurity_decrease")
    return evolve(
        strategy,
        select=pc.MinDecrease(decrease) if decrease else (),
        prune=pc.CostComplexity(alpha=alpha, risk="impurity") if alpha else None,
    )
