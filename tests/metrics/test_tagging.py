import pytest
from hypothesis import given
from sklearn.metrics import label_ranking_average_precision_score

from medalbench.metrics.probabilities import label_weighted_ranking_precision
from tests.support.strategies import both_classes, generators, tied_scores


@given(generators)
def test_it_is_scikit_learns_with_each_row_weighted_by_its_tags(rng):
    truth, scores = both_classes(rng, 30).reshape(6, 5), tied_scores(rng, (6, 5))

    expected = label_ranking_average_precision_score(truth, scores, sample_weight=truth.sum(axis=1))
    assert label_weighted_ranking_precision(truth, scores) == pytest.approx(expected)
