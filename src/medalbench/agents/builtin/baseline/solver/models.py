"""The models worth trying on a target, the quickest first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sklearn import ensemble, linear_model, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import StandardScaler

from .features import Features
from .targets import Target

MOST_ROWS_FOR_KERNELS = 5_000
MOST_ROWS_FOR_FORESTS = 100_000
FEWEST_ROWS_FOR_BOOSTING = 600
# Boosting grows a tree for each class in each round.
MOST_CLASSES_FOR_BOOSTING = 20


@dataclass(frozen=True)
class Model:
    name: str
    estimator: Any
    matrix: Any


def models_for(target: Target, features: Features, seed: int) -> Iterator[Model]:
    if not target.classes:
        return _regressors(target, features, seed)
    return _classifiers(target, features, seed)


def _classifiers(target: Target, features: Features, seed: int) -> Iterator[Model]:
    dense, rows, classes = features.dense, len(target.rows), len(target.classes)
    yield Model("class shares", DummyClassifier(), dense)
    if classes == 1:
        return
    if features.words is not None:
        yield Model("naive Bayes on words", MultinomialNB(alpha=0.02), features.words)
    if features.wide is not None:
        yield Model("linear SVM on all inputs", svm.LinearSVC(C=0.3, random_state=seed), features.wide)
    if not dense.shape[1]:
        return
    yield Model("logistic regression", linear_model.LogisticRegression(max_iter=200, tol=1e-3), dense)
    if classes > 2:
        yield Model("discriminant analysis", LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.05), dense)
    if rows <= MOST_ROWS_FOR_KERNELS:
        yield Model("kernel SVM", svm.SVC(C=5), dense)
    if rows >= FEWEST_ROWS_FOR_BOOSTING and classes <= MOST_CLASSES_FOR_BOOSTING and not features.mostly_pixels:
        yield Model("gradient boosting", ensemble.HistGradientBoostingClassifier(**_boosting(rows, seed)), dense)
    if rows <= MOST_ROWS_FOR_FORESTS:
        yield Model("extra trees", ensemble.ExtraTreesClassifier(**_forest(rows, seed)), dense)


def _regressors(target: Target, features: Features, seed: int) -> Iterator[Model]:
    dense, rows, absolute = features.dense, len(target.rows), target.task.metric_is("absolute")
    yield Model("a constant", DummyRegressor(strategy="median" if absolute else "mean"), dense)
    if features.wide is not None:
        yield Model("ridge regression on all inputs", linear_model.Ridge(alpha=2, random_state=seed), features.wide)
    if not dense.shape[1]:
        return
    yield Model("ridge regression", linear_model.RidgeCV(alphas=[0.01, 0.1, 1, 10, 100, 1000]), dense)
    if rows <= MOST_ROWS_FOR_KERNELS:
        for name, strength in (("smooth kernel SVM", 0.5), ("close kernel SVM", 5)):
            yield Model(name, TransformedTargetRegressor(svm.SVR(C=strength), transformer=StandardScaler()), dense)
    if rows >= FEWEST_ROWS_FOR_BOOSTING and not features.mostly_pixels:
        loss = "absolute_error" if absolute else "squared_error"
        yield Model("gradient boosting", ensemble.HistGradientBoostingRegressor(loss, **_boosting(rows, seed)), dense)
    if rows <= MOST_ROWS_FOR_FORESTS:
        yield Model("extra trees", ensemble.ExtraTreesRegressor(max_features=0.5, **_forest(rows, seed)), dense)


def _boosting(rows: int, seed: int) -> dict[str, Any]:
    large = rows > 10_000
    rate, rounds = (0.1, 600) if large else (0.05, 200) if rows > 2500 else (0.1, 60)
    return {
        "learning_rate": rate,
        "max_iter": rounds,
        "max_leaf_nodes": 31 if large else 12,
        "max_features": 0.5,
        "early_stopping": large,
        "random_state": seed,
    }


def _forest(rows: int, seed: int) -> dict[str, Any]:
    small = rows < 2000
    return {"n_estimators": 60 if small else 100, "min_samples_leaf": 2 if small else 4, "random_state": seed}
