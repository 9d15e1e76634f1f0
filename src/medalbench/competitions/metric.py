"""Named metrics, and those that many competitions share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from medalbench.metrics import classification, lists, probabilities, regression, text


@dataclass(frozen=True)
class Metric:
    name: str
    # Called as `function(answers.truth, predictions, **answers.context)`.
    function: Callable[..., float]
    lower_is_better: bool = False


ACCURACY = Metric("accuracy", classification.accuracy)
MACRO_F1 = Metric("macro-f1-score", classification.macro_f1)
KAPPA = Metric("quadratic-weighted-kappa", classification.quadratic_weighted_kappa)
KAPPA_BY_VALUE = Metric(KAPPA.name, classification.quadratic_weighted_kappa_by_value)

ROC_AUC = Metric("auc-roc", probabilities.roc_auc)
MEAN_COLUMN_ROC_AUC = Metric("mean-column-wise-roc-auc", probabilities.mean_column_roc_auc)
LOG_LOSS = Metric("log-loss", probabilities.log_loss, lower_is_better=True)
MULTICLASS_LOG_LOSS = Metric("multi-class-log-loss", probabilities.multiclass_log_loss, lower_is_better=True)
KAGGLE_LOG_LOSS = Metric(
    LOG_LOSS.name, partial(probabilities.log_loss, clip=probabilities.KAGGLE_CLIP), lower_is_better=True
)
KAGGLE_MULTICLASS_LOG_LOSS = Metric(
    MULTICLASS_LOG_LOSS.name, probabilities.rescaled_multiclass_log_loss, lower_is_better=True
)

MAE = Metric("mean-absolute-error", regression.mean_absolute_error, lower_is_better=True)
RMSE = Metric("root-mean-squared-error", regression.root_mean_squared_error, lower_is_better=True)
RMSLE = Metric("mean-column-wise-rmsle", regression.root_mean_squared_log_error, lower_is_better=True)
PEARSON = Metric("pearson-correlation", regression.pearson_correlation)

WORD_JACCARD = Metric("mean-word-jaccard", text.mean_word_jaccard)

MAP_AT_5 = Metric("map-at-5", partial(lists.mean_average_precision, k=5))
MICRO_F1 = Metric("micro-f1-score", lists.micro_f1)
MICRO_F1_OF_KNOWN_LABELS = Metric(MICRO_F1.name, lists.micro_f1_of_known_labels)
MEAN_ROW_F1 = Metric("mean-row-f1-score", lists.mean_row_f1)

EDIT_DISTANCE = Metric("levenshtein-distance", text.mean_edit_distance, lower_is_better=True)
EDITS_PER_ITEM = Metric("normalized-levenshtein-distance", text.edits_per_true_item, lower_is_better=True)
