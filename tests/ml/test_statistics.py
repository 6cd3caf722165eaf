import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from trigpoint_ml.evaluation.bootstrap import bootstrap
from trigpoint_ml.evaluation.outcomes import Outcome, OutcomeTable
from trigpoint_ml.evaluation.summary import summarise
from trigpoint_ml.uncertainty.estimate import Estimate


def outcomes_of(errors, uncertainties):
    """Both are (images, landmarks)."""
    return [
        Outcome(
            str(image),
            Estimate(name=str(landmark), x=0, y=0, uncertainty=doubt, bin=1 + (doubt > 1)),
            (0, 0),
            errors[image, landmark],
            None,
        )
        for (image, landmark), doubt in np.ndenumerate(uncertainties)
    ]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 2**32 - 1))
def test_the_area_under_the_curve_is_scikit_learns_even_with_ties(seed):
    random = np.random.default_rng(seed)
    uncertainties = random.gamma(2, size=(30, 4)).round()
    errors = (1 + uncertainties) * random.rayleigh(size=(30, 4))
    outcomes = outcomes_of(errors, uncertainties)
    points = OutcomeTable.of(outcomes, 4)

    assert points.gross_auc() == pytest.approx(roc_auc_score(errors.ravel() > 4, uncertainties.ravel()))
    assert points.by_landmark("error") == pytest.approx(errors.mean(axis=0))
    assert points.jaccard() == pytest.approx([each.jaccard for each in summarise(outcomes, "mm", 2, 4).bins])


def test_errors_are_caught_most_uncertain_first_and_ties_in_proportion():
    points = OutcomeTable.of(outcomes_of(np.array([[9, 0, 9, 0, 9.0]]), np.array([[5, 3, 3, 2, 1.0]])), 4)
    assert points.gross_caught(np.array([0, 0.2, 0.4, 0.8, 1])) == pytest.approx([0, 1 / 3, 1 / 2, 2 / 3, 1])


def test_the_bootstrap_resamples_images_and_not_points():
    by_image = np.random.default_rng(0).normal(5, 1, 100)
    points = OutcomeTable.of(outcomes_of(by_image.repeat(19).reshape(100, 19), np.ones((100, 19))), 99)
    mean, low, high = bootstrap(points, lambda own: own.mean("error"))

    assert (low - mean, high - mean) == pytest.approx(np.array([-1.96, 1.96]) * by_image.std() / 10, rel=0.15)
    assert bootstrap(points, OutcomeTable.gross_auc).text(".2f") == "-"
