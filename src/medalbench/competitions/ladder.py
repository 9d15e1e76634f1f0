"""A leaderboard of standard models, for a competition that no human teams have entered."""

import math
import warnings
from collections.abc import Callable
from typing import Any

from medalbench.competitions.facts import PRIVATE_LEADERBOARD
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import Table, new_table
from medalbench.core.errors import UsageError


def write_ladder(
    ctx: Context, metric: Metric, truth: Any, models: dict[str, Any], fit_predict: Callable[[Any], Any]
) -> None:
    """Score each model on the test set, and write the ranking as the private leaderboard."""
    ctx.private.write_table(PRIVATE_LEADERBOARD, ranking_of(metric, truth, models, fit_predict))


def ranking_of(metric: Metric, truth: Any, models: dict[str, Any], fit_predict: Callable[[Any], Any]) -> Table:
    from threadpoolctl import threadpool_limits

    # One thread gives the same sums on every machine, and is quicker on small data.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        scores = {name: round(metric.function(truth, fit_predict(model)), 5) for name, model in models.items()}
    # A constant, for one, has no correlation.
    scored = [(name, score) for name, score in scores.items() if math.isfinite(score)]
    if not scored:
        raise UsageError(f"No standard model has a finite {metric.name}.", "Look for huge values in the target.")
    ranking = sorted(scored, key=lambda entry: entry[1], reverse=not metric.lower_is_better)
    return new_table(ranking, columns=["model", "score"])


def standard_classifiers() -> dict[str, Any]:
    from sklearn import dummy, ensemble, linear_model, naive_bayes, neighbors, tree

    return _standardised(
        {
            "class frequencies": dummy.DummyClassifier(),
            "naive Bayes": naive_bayes.GaussianNB(),
            **{
                f"logistic regression, C={c:g}": linear_model.LogisticRegression(C=c) for c in (0.001, 0.01, 0.1, 1, 10)
            },
            **{f"{k} nearest neighbours": neighbors.KNeighborsClassifier(k) for k in (1, 3, 5, 15, 30)},
            **{f"tree of depth {d}": tree.DecisionTreeClassifier(max_depth=d, random_state=0) for d in (1, 3, 6)},
            **{f"random forest of {n}": ensemble.RandomForestClassifier(n, random_state=0) for n in (10, 100)},
            **{f"extra trees of {n}": ensemble.ExtraTreesClassifier(n, random_state=0) for n in (10, 100)},
            "gradient boosting": ensemble.HistGradientBoostingClassifier(max_iter=50, max_depth=4, random_state=0),
        }
    )


def standard_regressors() -> dict[str, Any]:
    from sklearn import dummy, ensemble, linear_model, neighbors, tree

    return _standardised(
        {
            "mean": dummy.DummyRegressor(),
            "least squares": linear_model.LinearRegression(),
            **{f"ridge, alpha={a:g}": linear_model.Ridge(a) for a in (1, 10, 100, 1000, 10_000)},
            **{f"{k} nearest neighbours": neighbors.KNeighborsRegressor(k) for k in (1, 3, 5, 15, 30)},
            **{f"tree of depth {d}": tree.DecisionTreeRegressor(max_depth=d, random_state=0) for d in (1, 3, 6)},
            **{f"random forest of {n}": ensemble.RandomForestRegressor(n, random_state=0) for n in (10, 100)},
            **{f"extra trees of {n}": ensemble.ExtraTreesRegressor(n, random_state=0) for n in (10, 100)},
            "gradient boosting": ensemble.HistGradientBoostingRegressor(max_iter=50, max_depth=4, random_state=0),
        }
    )


def _standardised(models: dict[str, Any]) -> dict[str, Any]:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return {name: make_pipeline(StandardScaler(), model) for name, model in models.items()}
