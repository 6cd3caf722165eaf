"""The PHD family's crops, its three uncertainty measures and their rules."""

import numpy as np
import pytest
import torch
from scipy.ndimage import zoom

from tests.ml.spots import ALONE, CPU, points_of, spots, trained
from trigpoint_ml.config.settings import LocaliserSettings
from trigpoint_ml.geometry import Size, Transform
from trigpoint_ml.localisers.phd import PatchOutputs, collect_votes, random_crops, smooth_candidates
from trigpoint_ml.localisers.phd_net import PHDNet
from trigpoint_ml.pipeline.model import load_model, save_model
from trigpoint_ml.uncertainty.flags import FlagPolicy
from trigpoint_ml.uncertainty.measures import MEASURES, EnsembleOutput
from trigpoint_ml.uncertainty.votes import (
    DEFAULT_RULE,
    RULE_GRID,
    VoteRule,
    Votes,
    fit_threshold_rule,
    search_rules,
)

VOTES = Votes(
    heat=np.array([[0.8, 0.6, 0.2]]),
    points=np.array([[[0.0, 0], [8, 4], [100, 100]]]),
    displacements=np.array([[1.0, 3, 1]]),
)


def test_candidate_smoothing_agrees_with_a_plain_loop():
    torch.manual_seed(0)
    heat, displacements = torch.rand(20, 24) / 10, 6 * torch.randn(20, 24, 2)
    heat[3:19, 7:23] += 0.5
    ys, xs = np.mgrid[:160, :192]
    votes = np.zeros((160, 192))
    for row in range(3, 19):
        for column in range(7, 23):
            dx, dy = displacements[row, column].tolist()
            votes += np.exp(-((xs - 8 * column - 3.5 - dx) ** 2 + (ys - 8 * row - 3.5 - dy) ** 2) / 2)
    enlarged = zoom(heat.numpy(), 8, order=1, mode="nearest", grid_mode=True)

    smoothed = smooth_candidates(PatchOutputs(heat[None, None], displacements[None, None]), 8)
    np.testing.assert_allclose(smoothed[0, 0], votes * enlarged, atol=1e-4)


def test_the_peak_patch_is_the_hottest_centre_plus_its_displacement(monkeypatch):
    heat, displacements = torch.zeros(1, 1, 4, 6), torch.zeros(1, 1, 4, 6, 2)
    heat[0, 0, 1, 4], displacements[0, 0, 1, 4] = 0.5, torch.tensor([3, -4])
    member = PHDNet(1, LocaliserSettings(width=4), Size(48, 32))
    monkeypatch.setattr(member, "predict_patches", lambda images: PatchOutputs(heat, displacements))
    (votes,) = collect_votes([member], torch.zeros(1, 1, 32, 48), Transform.shifting(np.array([100, 0])))

    points, uncertainties = MEASURES["peak-patch"].score(EnsembleOutput(None, None, None, votes), 1)
    assert points.tolist() == [[35.5 + 3 + 100, 11.5 - 4]]
    assert (uncertainties[0], votes.displacements[0, 0]) == pytest.approx((2, 5), rel=1e-4)


@pytest.mark.parametrize(
    ("threshold", "patches", "point"),
    [(0.5, 3, [2, 1]), (0.6, 3, [0, 0]), (0.9, 1, [0, 0]), (0.9, 2, [2, 1])],
)
def test_adaptive_prediction_takes_the_hot_patches_or_else_the_hottest(threshold, patches, point):
    assert VOTES.average([VoteRule(threshold=threshold, patches=patches)])[0] == pytest.approx(point)


def test_the_grid_search_is_for_each_landmark_and_ignores_missing_labels():
    errors = np.ones((3, len(RULE_GRID), 3))
    errors[:, 20, 0], errors[0, :, 0], errors[:, :, 2] = 0.5, np.nan, np.nan
    assert search_rules(errors) == [RULE_GRID[20], VoteRule(threshold=0.1, patches=1), DEFAULT_RULE]


def test_the_threshold_is_the_error_weighted_height_of_the_worst_tenth():
    heights, errors = np.full(21, 9.0), np.ones(21)
    heights[:2], errors[:3] = (2, 6), (30, 10, np.nan)
    assert fit_threshold_rule(heights, errors).threshold == pytest.approx((30 * 2 + 10 * 6) / 40)
    assert fit_threshold_rule(heights, errors * np.nan) is None


def test_two_thirds_of_the_crops_hold_a_landmark_and_points_follow_their_pixels():
    torch.manual_seed(0)
    images, points = (
        torch.zeros(25, 1, 900, 700),
        torch.tensor([[torch.nan] * 2, [650, 300]]).repeat(25, 1, 1),
    )
    images[..., 300, 650] = 1
    crops, moved = random_crops(images, points)

    holding = crops.flatten(1).any(dim=1)
    assert crops.shape == (200, 1, 128, 128)
    assert holding.float().mean() == pytest.approx(2 / 3, abs=0.08)
    assert torch.equal(crops[:, 0].nonzero()[:, [2, 1]].float(), moved[holding, 1])
    assert moved[:, 0].isnan().all()


@pytest.mark.parametrize("measure", ["candidate-smoothing", "adaptive-prediction"])
def test_a_rule_is_fitted_saved_and_flags_under_any_budget(measure, tmp_path):
    settings = ALONE.with_changes({"localiser": "phd-net", "measure": measure}, "test").with_max_steps(40)
    save_model(trained(settings, count=60), tmp_path)
    model, example = load_model(tmp_path, CPU), spots(100)
    assert all(each.rule for each in model.card.landmarks[:3])

    def under(rule):
        landmarks = [each.model_copy(update={"rule": rule}) for each in model.card.landmarks]
        card = model.card.model_copy(update={"landmarks": landmarks, "familiarity": None})
        return type(model)(card, model.networks)

    def first(rule):
        return under(rule).predict(example.read(), example.spacing, FlagPolicy(rule="budget", share=0.005))[0]

    confidence = 1 / first(None).uncertainty
    assert first(VoteRule(threshold=1.01 * confidence)).reason == "high uncertainty"
    assert first(VoteRule(threshold=0.99 * confidence)).reason != "high uncertainty"
    few, many = (points_of(under(VoteRule(threshold=1, patches=count)), example) for count in (1, 32))
    assert np.array_equal(few, many) == (measure == "candidate-smoothing")
