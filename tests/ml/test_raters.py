"""Labels uncertainty. Every rater here is simulated."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal

from bench.digits import measure_digits
from bench.latent_raters import OffsetRaters
from harness.needs import real_data
from trigpoint_ml.engine.trainer import Trainer
from trigpoint_ml.geometry import Size, Spacing
from trigpoint_ml.imaging.canvas import fit_to_canvas
from trigpoint_ml.labels.consensus import points_by_rater
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.labels.label import Label, Status
from trigpoint_ml.progress import Progress
from trigpoint_ml.uncertainty.estimate import Estimate, FlagReason, Region, UncertaintySource
from trigpoint_ml.uncertainty.raters import (
    RATER_CUE,
    LandmarkScatter,
    RaterModel,
    attribute_uncertainty,
    rater_scatter,
    select_multi_rater,
)


@pytest.mark.slow
def test_on_mnist_the_swapped_digits_have_five_times_the_labels_uncertainty():
    (labels, epistemic), swapped = measure_digits(real_data("mnist"), seed=0, steps=400)
    assert labels[swapped].mean() > 5 * labels[~swapped].mean()
    assert labels[swapped].mean() > 5 * epistemic[swapped].mean()


def test_latent_offsets_find_each_images_spread_and_the_true_density():
    torch.manual_seed(0)
    images = torch.tensor([[-1.0], [1.0]]).repeat(200, 1)
    offsets = torch.randn(400, 6, 2) * torch.where(images[..., None] > 0, torch.tensor([2, 0.3]), 0.3)
    offsets[::3, 0] = torch.nan
    raters = OffsetRaters(1)
    raters.fit(images, offsets, Trainer(300, Progress()))

    agreed, disputed = raters.uncertainties(images[:2], draws=2000).labels
    assert agreed < 0.3
    assert disputed == pytest.approx(4, rel=0.25)
    fresh = multivariate_normal([0, 0], cov=[4, 0.09], seed=0)
    densities = raters.log_density(images[1:2], torch.tensor(fresh.rvs(500))[None].float())
    assert densities.mean() == pytest.approx(-fresh.entropy(), abs=0.2)


def fitted(cues, points):
    return RaterModel.fit(cues, *np.swapaxes([rater_scatter(each) for each in points], 0, 1))


@pytest.mark.parametrize("slope", [0, 1.5])
def test_two_raters_an_image_give_the_true_spread_of_one(slope):
    random = np.random.default_rng(0)
    cues = random.normal(-1, 0.5, (2000, 3))
    spreads = np.exp(slope * cues / 2) * (1, 3, 1)
    points = 50 + random.normal(size=(2000, 3, 3, 2)) * spreads[:, None, :, None] / np.sqrt(2)
    points[:, 0] = points[9:, 1, 2] = cues[0, 0] = np.nan
    raters = fitted(cues, points)

    assert raters.slope == pytest.approx(slope, abs=0.1)
    assert raters.spreads(cues[1:])[:, :2] == pytest.approx(spreads[1:, :2], rel=0.08)
    assert raters.landmarks[2] is None
    assert raters.spreads(np.full(3, 50))[:2] == pytest.approx(np.nanmax(raters.spreads(cues)[:, :2], 0))


def test_raters_who_copy_each_other_have_no_spread_and_too_few_images_give_no_model():
    cues, points = np.zeros((10, 1)), np.ones((10, 2, 1, 2))
    assert fitted(cues, points).spreads(cues) == pytest.approx(0, abs=0.01)
    assert fitted(cues[:9], points[:9]) is None


def test_only_a_point_that_a_rater_placed_is_an_opinion():
    labels = [
        Label("a", "tip", (x, 0), "", status, rater=str(x))
        for x, status in enumerate([Status.CONFIRMED, Status.UNCHECKED, Status.MOVED, Status.MOVED])
    ]
    assert points_by_rater(labels, ["tip"]).tolist() == [[[2, 0]], [[3, 0]]]
    assert points_by_rater(labels[:3], ["tip"]) is None


def test_no_more_images_are_predicted_than_each_landmark_needs():
    def example(landmark):
        points = np.full((2, 2, 2), np.nan)
        points[:, landmark] = 1
        return Example("", "", 9, 9, Spacing(1, 1, ""), points[0], lambda: None, by_rater=points)

    common, rare = example(0), example(1)
    assert select_multi_rater([replace(common, spacing=None), *[common] * 150, rare]) == [
        *[common] * 100,
        rare,
    ]
    assert select_multi_rater([common] * 9) == []


@pytest.mark.parametrize(
    ("between_two_mm", "error_mm", "reason", "doubt"),
    [
        (3.1, 3, FlagReason.HIGH_RISK, UncertaintySource.READERS),
        (2.9, 3, FlagReason.HIGH_RISK, UncertaintySource.MODEL),
        (2.1, 1, None, UncertaintySource.READERS),
        (1.9, 1, FlagReason.HIGH_RISK, UncertaintySource.MODEL),
        (9, 1, FlagReason.UNFAMILIAR, UncertaintySource.MODEL),
        (None, 1, FlagReason.UNFAMILIAR, UncertaintySource.MODEL),
        (None, 1, FlagReason.HIGH_RISK, None),
    ],
)
def test_the_uncertainty_is_the_raters_where_they_differ_by_more_than_the_model_errs_and_the_tolerance(
    between_two_mm, error_mm, reason, doubt
):
    canvas = fit_to_canvas(np.eye(50, 200, dtype=np.float32), Spacing(0.1, 0.5, ""), Size(64, 64))
    # A chi-squared of two degrees is under 4.605 nine times in ten.
    region = Region(
        cov_xx=0.2 * (error_mm / 0.1) ** 2, cov_xy=0, cov_yy=0.8 * (error_mm / 0.5) ** 2, scale=4.605
    )
    scatter = between_two_mm and LandmarkScatter(images=10, variance=between_two_mm**2 / 2, widest=0)
    estimate = Estimate(name="tip", x=0, y=0, region=region, reason=reason)

    (explained,) = attribute_uncertainty(
        [estimate], RaterModel(slope=1, landmarks=(scatter,)), {RATER_CUE: np.zeros(1)}, canvas, 2
    )
    assert explained.doubt == doubt
