"""Metrics for a score for each tag, where a row has any number of true tags."""

import numpy as np

from medalbench.metrics.arrays import Floats


def label_weighted_ranking_precision(truth: Floats, scores: Floats) -> float:
    """For each true tag, the share of true ones among its row's tags that score at least as high; then the mean."""
    rows, tags = np.nonzero(truth)
    as_high = scores[rows] >= scores[rows, tags][:, None]
    return float(np.mean((as_high & (truth[rows] == 1)).sum(axis=1) / as_high.sum(axis=1)))
