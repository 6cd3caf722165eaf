import numpy as np
import pytest

from trigpoint_ml.evaluation.quality_filter import choose_dropped_bins, keep_images

RISING = np.arange(100.0)[:, None]


def dropped(uncertainties, bins):
    return np.flatnonzero(~keep_images(uncertainties, bins)).tolist()


def test_an_image_goes_with_any_landmark_in_a_dropped_bin_whatever_that_landmarks_scale():
    uncertainties = np.hstack([RISING, RISING[::-1] / 1000])
    assert dropped(uncertainties, 0) == []
    assert dropped(uncertainties, 2) == [0, 1, 2, 3, 96, 97, 98, 99]


def test_ties_stay_an_unknown_uncertainty_goes_first_and_a_persons_point_never():
    uncertainties = np.array([[1, -np.inf], [1, -np.inf], [np.nan, -np.inf], [-np.inf, np.nan]])
    assert dropped(uncertainties, 0) == []
    assert dropped(uncertainties, 1) == dropped(uncertainties, 49) == [2, 3]


@pytest.mark.parametrize("bins", [-1, 50])
def test_a_count_of_bins_out_of_range_is_refused(bins):
    with pytest.raises(ValueError, match="from 0 to 49"):
        keep_images(RISING, bins)


def test_the_search_outlasts_one_failure_and_stops_at_two_running():
    scores = iter([0.5, 0.6, 0.55, 0.7, 0.7, 0.65, 0.99])
    assert choose_dropped_bins(RISING, lambda kept: next(scores)) == 3
    assert next(scores) == 0.99


def test_empty_bins_do_not_end_the_search():
    uncertainties = RISING[:10]
    bins = choose_dropped_bins(uncertainties, lambda kept: -abs(kept.sum() - 7))
    assert dropped(uncertainties, bins) == [7, 8, 9]
