import numpy as np
import pytest
from scipy.stats import binomtest

from trigpoint_ml.evaluation.proportions import estimate_share
from trigpoint_ml.uncertainty.drift import FALSE_ALARM_RATE, DriftEvidence, DriftSignal, alpha_for_scanner


def first_alarm(values, bound, alpha):
    evidence = DriftEvidence()
    for value in values:
        evidence = evidence.updated(float(value), bound)
        if evidence.is_significant(alpha):
            return evidence
    return None


def test_a_look_after_every_value_keeps_false_alarms_under_alpha_in_the_worst_case():
    """The mean is at the bound, and an image's points are all right or all wrong."""
    streams = np.random.default_rng(0).random((300, 600)) < 0.3
    alarms = sum(first_alarm(stream, 0.3, 0.2) is not None for stream in streams)
    assert 0 < alarms <= 0.2 * 300

    # A test at the same level, made anew at every look, is what this guards against.
    counts = np.arange(1, 601)
    scores = (streams.cumsum(axis=1) - 0.3 * counts) / np.sqrt(0.21 * counts)
    assert (scores > 0.8416).any(axis=1).mean() > 0.7


def test_a_long_quiet_time_does_not_hide_a_change_and_the_change_is_dated():
    random = np.random.default_rng(0)
    for _ in range(10):
        values = np.r_[random.beta(2, 8, 3000), random.beta(6, 4, 60)]
        found = first_alarm(values, 0.3, alpha_for_scanner(1))
        assert found.count > 3000
        assert found.count - found.run == pytest.approx(3000, abs=6)


def test_the_chances_of_all_signals_and_scanners_add_up():
    assert len(DriftSignal) * sum(map(alpha_for_scanner, range(1, 10_000))) == pytest.approx(
        FALSE_ALARM_RATE, rel=1e-3
    )


@pytest.mark.parametrize("hits", [0, 1, 7, 40])
def test_with_one_point_a_patient_the_interval_is_clopper_and_pearsons(hits):
    each = np.ones(40)
    share = estimate_share(np.arange(40) < hits, each, each, np.arange(40))
    assert (share.low, share.high) == pytest.approx(binomtest(hits, 40).proportion_ci(), abs=0.004)


def test_copies_of_a_patients_case_add_no_certainty():
    hits, each = np.array([0, 0, 0, 9, 0, 1, 0, 0, 4, 0]), np.ones(10)
    once = estimate_share(hits, each * 19, each, np.arange(10))
    copied = estimate_share(*(np.tile(part, 20) for part in (hits, each * 19, each, np.arange(10))))
    assert dict(copied) == pytest.approx(dict(once), abs=0.002)


def test_the_estimate_is_unbiased_and_its_interval_holds_when_the_share_changes():
    """The share was raised from 5% to 30% just as errors rose, so a plain mean would be far too high."""
    random = np.random.default_rng(0)
    chances, rates = (
        np.repeat([0.05, 0.3], 1000),
        np.r_[random.beta(0.5, 50, 1000), random.beta(0.5, 10, 1000)],
    )
    missed = random.binomial(19, rates)
    truth, found = missed.mean() / 19, []
    for _ in range(1000):
        drawn = np.flatnonzero(random.random(2000) < chances)
        found.append(estimate_share(missed[drawn], np.full(len(drawn), 19), chances[drawn], drawn))
    assert np.average(missed, weights=chances) / 19 > 1.3 * truth
    assert np.mean([each.value for each in found]) == pytest.approx(truth, rel=0.02)
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.94


def test_no_points_give_no_share_and_one_patient_gives_a_wide_one():
    one = np.ones(1)
    assert estimate_share(0 * one, 0 * one, one, one) is None
    share = estimate_share(3 * one, 19 * one, one, one)
    assert (share.value, share.low < 0.01, share.high > 0.95) == (pytest.approx(3 / 19), True, True)
