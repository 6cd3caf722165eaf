import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.geometry import distances
from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.localisers.ensemble import LOCALISERS
from trigpoint_ml.localisers.resnet_encoder import ResNetEncoder
from trigpoint_ml.model.folder import load_model, save_model
from trigpoint_ml.progress import Progress
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.training.example import Example
from trigpoint_ml.training.settings import LocaliserSettings, Settings
from trigpoint_ml.training.splits import hold_out_calibration
from trigpoint_ml.training.train import train

CPU = torch.device("cpu")
PROTOCOL = Protocol(name="spots", tolerance_mm=2, landmarks=["bright", "dark", "never_labelled"])
SMALL = Settings().changed(
    {
        "localiser": {"members": 2, "steps": 150, "input_size": 64, "width": 8, "pretrained": False},
        "refiner": {"steps": 4, "batch": 2, "inducing_patches": 4},
    },
    "test",
)


def spots(seed):
    """Other anatomy, in images of mixed sizes whose pixels are twice as high as wide."""
    random = np.random.default_rng(seed)
    width, height = random.integers(110, 130), random.integers(60, 75)
    points = (random.uniform(0.2, 0.4, (2, 2)) + np.array([[0], [0.4]])) * (width, height)
    rows, columns = np.mgrid[:height, :width]
    bright, dark = (np.exp(-((columns - x) ** 2 + (2 * (rows - y)) ** 2) / 50) for x, y in points)
    pixels = (0.5 + 0.4 * (bright - dark) + random.normal(0, 0.02, rows.shape)).astype(np.float32)
    labels = np.vstack([points, [np.nan, np.nan]])
    return Example(str(seed), str(seed), width, height, Spacing(0.5, 1, "test"), labels, lambda: pixels)


def trained(settings=SMALL, device=CPU, count=60, **options):
    split = hold_out_calibration([spots(seed) for seed in range(count)])
    return train(*split, PROTOCOL, settings, device=device, **{"progress": Progress()} | options)


def points_of(model, example):
    return np.array([(each.x, each.y) for each in model.predict(example.read(), example.spacing)])


def mean_error(model):
    unseen = [spots(seed) for seed in range(100, 120)]
    return np.nanmean([distances(points_of(model, each), each.points, each.spacing) for each in unseen])


@pytest.fixture(scope="module")
def model():
    return trained()


@pytest.fixture
def folder(model, tmp_path):
    save_model(model, tmp_path / "model")
    return tmp_path / "model"


def test_it_learns_other_anatomy_from_a_protocol_alone(model):
    # The mean position is 4.7 mm off.
    assert mean_error(model) < 1
    assert (model.card.report.training_images, model.card.report.calibration_images) == (48, 12)
    assert set(model.card.learned_from) == set(map(str, range(60)))


def test_a_saved_model_is_data_and_predicts_the_same(model, folder):
    example = spots(100)
    assert sorted(path.name for path in folder.iterdir()) == ["model.json", "weights.safetensors"]
    assert load_model(folder, CPU).predict(example.read(), example.spacing) == model.predict(
        example.read(), example.spacing
    )


def test_doubt_flags_and_says_why(model, folder):
    pixels, spacing = spots(100).read(), spots(100).spacing

    def reasons(estimates):
        assert all(each.flagged for each in estimates)
        return {each.reason for each in estimates}

    assert reasons(model.predict(pixels, None)) == {"unknown spacing"}
    assert reasons(model.predict(np.zeros_like(pixels), spacing)) == {"unfamiliar image"}
    assert reasons(model.predict(pixels, spacing)[2:]) == {"too little calibration data"}
    broken = load_model(folder, CPU)
    broken.networks.ensemble.members[0].head.bias.data.fill_(torch.nan)
    assert reasons(broken.predict(pixels, spacing)) == {"non-finite uncertainty"}


@pytest.mark.parametrize(
    ("spoil", "cause"),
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
def test_a_spoilt_folder_is_refused_with_the_cause(folder, spoil, cause):
    spoil(folder)
    with pytest.raises(InputError, match=cause):
        load_model(folder, CPU)


def test_a_lone_member_cannot_disagree_with_itself():
    with pytest.raises(InputError, match="members"):
        SMALL.changed({"localiser": {"members": 1}, "measure": "e-cpv"}, "test")


@pytest.mark.parametrize("steps", [1, 2, 3, 4, 10])
def test_any_number_of_steps_and_a_single_image_will_train(steps):
    reports = []
    model = trained(SMALL.capped(steps), count=1, progress=Progress(lambda done, stage: reports.append(done)))

    assert np.isfinite(points_of(model, spots(1))).all()
    assert (np.diff(reports) > -1e-9).all()
    assert reports[-1] == pytest.approx(1)


@pytest.mark.parametrize("name", LOCALISERS)
def test_an_unlabelled_point_teaches_a_localiser_nothing(name):
    localiser = LOCALISERS[name](2, LocaliserSettings(name=name, width=4))
    images = torch.rand(2, 1, 64, 96)

    localiser.loss(images, torch.full((2, 2, 2), torch.nan)).backward()
    assert not any(parameter.grad.any() for parameter in localiser.parameters())
    localiser.loss(images, torch.tensor([[[5, 5], [torch.nan] * 2]] * 2)).backward()
    assert any(parameter.grad.any() for parameter in localiser.parameters())


def test_the_encoder_is_resnet_18():
    # The published 11,689,512, less the classifier and two of the first layer's three colours.
    assert sum(each.numel() for each in ResNetEncoder(64).parameters()) == 11_689_512 - 513_000 - 2 * 64 * 49


def test_pretrained_weights_come_from_a_named_folder(tmp_path):
    weights = ResNetEncoder(64).state_dict() | {
        "conv1.weight": torch.ones(64, 3, 7, 7),
        "fc.bias": torch.ones(9),
    }
    save_file(weights, tmp_path / "model.safetensors")
    localiser = LOCALISERS["resnet"](1, LocaliserSettings())
    localiser.load_pretrained(tmp_path)

    assert (localiser.encoder.conv1.weight == 3).all()
    assert torch.equal(localiser.encoder.layer4[1].conv2.weight, weights["layer4.1.conv2.weight"])
    with pytest.raises(InputError, match="elsewhere"):
        localiser.load_pretrained(tmp_path / "elsewhere")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_trains_as_well_as_the_cpu_and_predicts_the_same(tmp_path):
    on_cuda = trained(device=torch.device("cuda"))
    save_model(on_cuda, tmp_path)

    assert mean_error(on_cuda) < 1
    example = spots(100)
    assert points_of(on_cuda, example)[:2] == pytest.approx(
        points_of(load_model(tmp_path, CPU), example)[:2], abs=0.05
    )
