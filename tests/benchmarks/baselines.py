"""Calls that grow one tree with another library, including its input conversion."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.benchmarks.rows import SelfMeasured, UnavailableError

WEKA_JAR = Path("/usr/share/java/weka.jar")
THREAD_COUNT = os.process_cpu_count()


def make_sklearn_call(x, y, weights=None, **params):
    model = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    return lambda: model(random_state=0, **params).fit(x, y, sample_weight=weights)


def make_xgboost_params(max_depth, method="exact"):
    """Configure squared error without regularisation, which on two classes equals Gini."""
    return {
        "tree_method": method,
        "max_depth": max_depth or 1000,
        "eta": 1,
        "lambda": 0,
        "min_child_weight": 0,
        "nthread": THREAD_COUNT,
    }


def make_xgboost_call(x, y, max_depth=None, weights=None, method="exact"):
    params = make_xgboost_params(max_depth, method)
    matrix = xgboost.DMatrix if method == "exact" else xgboost.QuantileDMatrix
    return lambda: xgboost.train(params, matrix(x, y, weight=weights), 1)


def make_lightgbm_call(x, y, max_depth):
    params = {
        "max_depth": max_depth,
        "num_leaves": 2**max_depth,
        "learning_rate": 1,
        "min_data_in_leaf": 1,
        "num_threads": THREAD_COUNT,
        "verbose": -1,
    }
    return lambda: lightgbm.train(params, lightgbm.Dataset(x, y), 1)


def make_ydf_call(x, y, max_depth=None):
    """YDF has no build for Python 3.15, so it runs in the interpreter that `YDF_PYTHON` names."""
    script = f"""
        import sys, timeit, numpy, ydf
        columns = dict(numpy.load(sys.argv[1]))
        learner = ydf.CartLearner(
            label="y",
            task=ydf.Task.{"REGRESSION" if y.dtype.kind == "f" else "CLASSIFICATION"},
            max_depth={max_depth + 1 if max_depth else -1},
            min_examples=1,
            validation_ratio=0.0,
            num_threads={THREAD_COUNT},
        )
        print(min(timeit.repeat(lambda: learner.train(columns, verbose=0), number=1, repeat=2)))
    """

    def measure():
        if not (python := os.environ.get("YDF_PYTHON")):
            raise UnavailableError("YDF: set YDF_PYTHON to a Python that has ydf")
        with tempfile.NamedTemporaryFile(suffix=".npz") as file:
            np.savez(file.name, y=y, **{f"x{j}": column for j, column in enumerate(x.T)})
            return float(subprocess.check_output([python, "-c", script, file.name]))

    return SelfMeasured(measure)


def _read_reported_seconds(frame, y, make_command, pattern):
    """Write a table as CSV, run `make_command(path)` and read the time that it reports."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        table = pd.DataFrame(frame).rename(columns=lambda name: f"x{name}")
        table["y"] = y if y.dtype.kind == "f" else [f"c{label}" for label in y]
        table.to_csv(path, index=False, na_rep="?")
        process = subprocess.run(make_command(path), capture_output=True, text=True, check=True)
    return float(re.search(pattern, process.stdout)[1])


def make_j48_call(frame, y):
    def measure():
        if not (WEKA_JAR.exists() and shutil.which("java")):
            raise UnavailableError("J48: install Debian's weka")
        java = [
            "java",
            "-Xmx4g",
            "-cp",
            str(WEKA_JAR),
            "weka.classifiers.trees.J48",
            "-no-cv",
            "-o",
        ]
        return _read_reported_seconds(
            frame, y, lambda path: [*java, "-t", path], r"build model: ([\d.]+)"
        )

    return SelfMeasured(measure)


def make_partykit_call(frame, y, max_depth):
    script = f"""
        table <- read.csv(commandArgs(TRUE)[1], na.strings = "?", stringsAsFactors = TRUE)
        control <- partykit::ctree_control(maxdepth = {max_depth})
        cat("seconds", system.time(partykit::ctree(y ~ ., table, control = control))[["elapsed"]])
    """

    def measure():
        if not is_partykit_installed():
            raise UnavailableError("partykit: install Debian's r-cran-partykit")
        return _read_reported_seconds(
            frame, y, lambda path: ["Rscript", "-e", script, path], r"seconds ([\d.]+)"
        )

    return SelfMeasured(measure)


def is_partykit_installed():
    command = ["Rscript", "-e", "library(partykit)"]
    return shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode


def make_rpart_call(frame, y):
    """Grow under rpart's default size limits, and cross-validate with 10 folds."""
    script = """
        table <- read.csv(commandArgs(TRUE)[1], na.strings = "?", stringsAsFactors = TRUE)
        control <- rpart::rpart.control(minsplit = 20, minbucket = 7, cp = 0,
            xval = 10, maxcompete = 0, maxsurrogate = if (anyNA(table)) 5 else 0)
        cat("seconds", system.time(rpart::rpart(y ~ ., table, control = control))[["elapsed"]])
    """
    return _make_r_call(frame, y, script)


def _make_r_call(frame, y, script):
    def measure():
        if not shutil.which("Rscript"):
            raise UnavailableError("rpart: install Debian's r-cran-rpart")
        return _read_reported_seconds(
            frame, y, lambda path: ["Rscript", "-e", script, path], r"seconds ([\d.]+)"
        )

    return SelfMeasured(measure)


#: Prints the least time of several 10 x 10 cross-validations, after two that warm up the JVM.
J48_EVALUATION_SOURCE = """
    import weka.classifiers.Evaluation;
    import weka.core.Instances;

    public class Benchmark {
        public static void main(String[] arguments) throws Exception {
            Instances data = weka.core.converters.ConverterUtils.DataSource.read(arguments[0]);
            data.setClassIndex(data.numAttributes() - 1);
            long best = Long.MAX_VALUE;
            for (int run = 0; run < 5; run++) {
                long start = System.nanoTime();
                for (int seed = 0; seed < 10; seed++) {
                    new Evaluation(data).crossValidateModel(
                        new weka.classifiers.trees.J48(), data, 10, new java.util.Random(seed));
                }
                if (run >= 2) best = Math.min(best, System.nanoTime() - start);
            }
            System.out.println("seconds " + best / 1e9);
        }
    }
"""


def make_j48_evaluation_call(frame, y):
    """Run 10 x 10 cross-validation of J48 in a warmed-up JVM."""

    def make_command(path):
        source_path = path.with_name("Benchmark.java")
        source_path.write_text(J48_EVALUATION_SOURCE)
        return ["java", "-cp", WEKA_JAR, source_path, path]

    def measure():
        if not (WEKA_JAR.exists() and shutil.which("javac")):
            raise UnavailableError("J48: install Debian's weka and default-jdk-headless")
        return _read_reported_seconds(frame, y, make_command, r"seconds ([\d.]+)")

    return SelfMeasured(measure)


def make_rpart_evaluation_call(frame, y):
    """Run 10 x 10 cross-validation of rpart: fully grown, and pruned by 10 inner folds and 1 SE.

    Like `cart()`, it finds no surrogates for a complete table. rpart stops at depth 30.
    """
    script = """
        library(rpart)
        table <- read.csv(commandArgs(TRUE)[1], na.strings = "?", stringsAsFactors = TRUE)
        control <- rpart.control(minsplit = 2, minbucket = 1, cp = 0, xval = 10, maxcompete = 0,
            maxsurrogate = if (anyNA(table)) 5 else 0)
        cat("seconds", system.time(for (run in 1:10) {
            folds <- sample(rep_len(1:10, nrow(table)))
            for (fold in 1:10) {
                tree <- rpart(y ~ ., table[folds != fold, ], control = control)
                path <- tree$cptable
                best <- which.min(path[, "xerror"])
                chosen <- which(path[, "xerror"] <= path[best, "xerror"] + path[best, "xstd"])[1]
                predict(prune(tree, path[chosen, "CP"]), table[folds == fold, ])
            }
        })[["elapsed"]])
    """
    return _make_r_call(frame, y, script)
