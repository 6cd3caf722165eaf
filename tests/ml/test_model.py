import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from tests.ml.spots import CPU, SMALL, mean_error, points_of, posed, spots, trained
from trigpoint.demo.heads.radiograph import draw_head
from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.canvas import fit_to_canvas
from trigpoint_ml.pipeline.model import load_model, save_model
from trigpoint_ml.progress import Progress
from trigpoint_ml.uncertainty.flags import FlagPolicy


@pytest.fixture(scope="module")
def model():
    return trained()


@pytest.fixture
def folder(model, tmp_path):
    save_model(model, tmp_path / "model")
    return tmp_path / "model"


def test_it_learns_other_anatomy_from_untidy_images_and_each_stage_helps(model):
    report = model.card.report
    # The mean position is 3 mm off.
    assert mean_error(model) < 0.5
    assert report.errors_mm.refined <= 1.05 * report.errors_mm.fine < report.errors_mm.ensemble
    assert (report.training_images, report.calibration_images) == (64, 16)
    assert set(model.card.learned_from) == set(map(str, range(80)))


@pytest.mark.parametrize(("mirrored", "inverted"), [(True, False), (False, True), (True, True)])
def test_a_mirrored_or_inverted_image_is_predicted_in_its_own_frame(model, mirrored, inverted):
    assert mean_error(model, mirrored, inverted) < 0.5
    example = posed(spots(100), mirrored, inverted)
    assert "unfamiliar image" not in {each.reason for each in model.predict(example.read(), example.spacing)}


@pytest.mark.parametrize(
    "damage",
    [
        lambda pixels: np.full_like(pixels, 0.3),
        lambda pixels: np.random.default_rng(0).random(pixels.shape, np.float32),
        lambda pixels: pixels[::-1],
        lambda pixels: pixels[: len(pixels) * 6 // 10],
        lambda pixels: draw_head(0).pixels.astype(np.float32) / 255,
    ],
    ids=["blank", "noise", "upside down", "cropped", "other anatomy"],
)
def test_an_unfamiliar_image_is_flagged_whole(model, damage):
    estimates = model.predict(damage(spots(100).read()), spots(100).spacing)
    assert {(each.flagged, each.reason) for each in estimates} == {(True, "unfamiliar image")}


def test_a_batch_is_predicted_as_single_images_are(model):
    examples = [posed(spots(seed), seed % 2, False) for seed in range(100, 103)]
    canvases = [fit_to_canvas(each.read(), each.spacing, model.card.plan.canvas) for each in examples]
    for example, estimates in zip(examples, model.predict_batch(canvases, FlagPolicy()), strict=True):
        together = np.array([(each.x, each.y) for each in estimates])
        assert together[:3] == pytest.approx(points_of(model, example)[:3], abs=0.05)


def test_a_saved_model_is_data_and_predicts_the_same(model, folder):
    example = spots(100)
    assert sorted(path.name for path in folder.iterdir()) == ["model.json", "weights.safetensors"]
    assert load_model(folder, CPU).predict(example.read(), example.spacing) == model.predict(
        example.read(), example.spacing
    )


def test_a_point_that_cannot_be_trusted_is_flagged_with_its_reason(model, folder):
    pixels, spacing = spots(100).read(), spots(100).spacing

    def reasons(estimates):
        assert all(each.flagged for each in estimates)
        return {each.reason for each in estimates}

    assert reasons(model.predict(pixels.repeat(2, axis=0), None)) == {"unknown spacing"}
    assert reasons(model.predict(pixels, spacing)[3:]) == {"too little calibration data"}
    broken = load_model(folder, CPU)
    broken.networks.ensemble.members[0].head.bias.data.fill_(torch.nan)
    assert reasons(broken.predict(pixels, spacing)) == {"non-finite uncertainty"}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: shutil.rmtree(folder), "not a model folder"),
        (lambda folder: (folder / "model.json").write_text("{"), "not valid JSON"),
        (lambda folder: (folder / "model.json").write_text("[]"), "model.json"),
        (lambda folder: (folder / "model.json").write_text(json.dumps({"format_version": 99})), "newer"),
        (lambda folder: (folder / "weights.safetensors").write_bytes(b"cut"), "damaged"),
        (
            lambda folder: save_file({"other": torch.ones(1)}, folder / "weights.safetensors"),
            "not the weights",
        ),
    ],
)
def test_a_damaged_folder_is_refused_with_the_cause(folder, damage, cause):
    damage(folder)
    with pytest.raises(InputError, match=cause):
        load_model(folder, CPU)


def test_stages_that_do_not_fit_together_are_refused():
    with pytest.raises(InputError, match="needs a fine network"):
        SMALL.with_changes({"fine": {"members": 0}}, "test")
    with pytest.raises(InputError, match="members"):
        SMALL.with_changes({"localiser": {"members": 1}, "measure": "e-cpv"}, "test")


@pytest.mark.parametrize("steps", [1, 2, 3, 4, 10])
def test_any_number_of_steps_and_a_single_image_will_train(steps):
    reports = []
    model = trained(
        SMALL.with_max_steps(steps), count=1, progress=Progress(lambda done, stage: reports.append(done))
    )

    assert np.isfinite(points_of(model, spots(1))).all()
    assert (np.diff(reports) > -1e-9).all()
    assert reports[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    "changes",
    [
        {"localiser": "phd-net", "measure": "peak-patch"},
        {"refiner": {"name": "cgp"}, "measure": "e-cpv"},
        {"refiner": {"name": "cnn"}, "fine": {"members": 0}},
        {"refiner": {"name": "none"}, "measure": "s-mha"},
    ],
)
def test_every_method_trains_saves_and_predicts_the_same(changes, tmp_path):
    model, example = trained(SMALL.with_changes(changes, "test").with_max_steps(2), count=70), spots(100)
    save_model(model, tmp_path)
    estimates = model.predict(example.read(), example.spacing)

    assert all(each.bin and each.region.scale for each in estimates[:3])
    assert load_model(tmp_path, CPU).predict(example.read(), example.spacing) == estimates
