"""The learned risk and the flag policies, on errors whose law is known."""

import numpy as np
import pytest
from scipy.special import expit

from trigpoint_ml.training.calibrating import cross_fitted_risks
from trigpoint_ml.uncertainty.cues import PRIOR_WEIGHTS
from trigpoint_ml.uncertainty.estimate import Estimate, Region
from trigpoint_ml.uncertainty.flags import FlagPolicy, RiskTable, flag
from trigpoint_ml.uncertainty.risk import Risk


def test_the_risk_finds_the_cue_and_each_landmarks_scale_and_tail():
    random = np.random.default_rng(0)
    cues = dict(zip(["telling", "idle"], random.normal(3, 1, (2, 20_000, 3)), strict=True))
    scales, tails = np.array([0.9, 1.4, 0.9]), np.array([0.2, 0.2, 0.35])
    evidence = 0.8 * (cues["telling"] - 3)
    errors = scales * np.exp(tails * (evidence + random.logistic(size=evidence.shape)))
    errors[::7, 1] = np.nan
    risk = Risk.fit(cues, errors, 3, {"telling": 0, "idle": 0.5})

    assert risk.weights == pytest.approx({"telling": 0.8, "idle": 0}, abs=0.05)
    truth = expit(evidence - np.log(3 / scales) / tails)
    assert risk.of(cues).mean(axis=0) == pytest.approx(truth.mean(axis=0), rel=0.3)


@pytest.mark.parametrize("error", [0, 0.5, 50])
def test_the_risk_stays_finite_when_all_errors_are_alike(error):
    cues = {"cue": np.zeros((12, 2))}
    risks = Risk.fit(cues, np.full((12, 2), float(error)), 4, {"cue": 1}).of(cues)
    assert ((risks > 0.5) if error > 4 else (risks < 0.1)).all()


def test_no_patient_teaches_the_risk_that_judges_them():
    random = np.random.default_rng(0)
    cues = {name: random.normal(0, 0.2, (30, 4)) for name in PRIOR_WEIGHTS}
    errors, folds = random.rayleigh(size=(30, 4)), np.arange(30) % 3
    before, after = (
        cross_fitted_risks(cues, own, 4, folds) for own in (errors, errors * (1 + 9 * (folds == 0))[:, None])
    )

    assert (before == after)[folds == 0].all()
    assert (before < after)[folds != 0].all()


def test_a_budget_flags_its_share_whatever_the_bin():
    table = RiskTable.fit(np.arange(101.0), np.zeros(101), 4)
    region = Region(cov_xx=1, cov_xy=0, cov_yy=1, scale=1)
    points = [
        Estimate(name="a", x=0, y=0, uncertainty=n + 0.5, bin=5 - n // 20, region=region) for n in range(100)
    ]

    def flagged(**policy):
        answers = [flag(each, None, FlagPolicy(**policy), 5, table) for each in points]
        return [index for index, each in enumerate(answers) if each.flagged], {
            each.reason for each in answers
        }

    assert flagged(share=0.07) == ([*range(93, 100)], {"high risk", None})
    assert flagged(share=1) == ([*range(100)], {"high risk"})
    assert flagged(name="top-bin") == ([*range(20)], {"top bin", None})


@pytest.mark.parametrize("allowed", [0.1, 0.25, 0.5])
def test_the_budget_for_a_miss_rate_keeps_it_on_new_errors_and_wastes_little(allowed):
    random, missed = np.random.default_rng(0), []
    for _ in range(300):
        uncertainties = random.random(400)
        gross = random.random(400) < uncertainties**2 / 4
        table = RiskTable.fit(uncertainties, 5.0 * gross, 4)
        # A gross error's uncertainty has the distribution function u ** 3.
        missed.append(max(0, table.threshold(table.budget_for(allowed))) ** 3)
    assert allowed - 0.04 < np.mean(missed) <= allowed


def test_too_few_gross_errors_promise_nothing():
    uncertainties = np.arange(100.0)
    few, none = (RiskTable.fit(uncertainties, 5.0 * (uncertainties >= first), 4) for first in (95, 100))
    assert (few.budget_for(0.1), few.budget_for(0.2), none.budget_for(0.5)) == (1, 0.045, 1)
    assert (few.missed(0.03), none.missed(0.2)) == (0.4, None)
