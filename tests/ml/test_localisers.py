import math
from typing import get_args

import pytest
import torch
from safetensors.torch import save_file

from tests.ml.spots import ALONE, CPU, mean_error, spots, trained
from trigpoint_ml.config.settings import LocaliserName
from trigpoint_ml.encoders.resnet import ResNetEncoder
from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import Size
from trigpoint_ml.localisers.ensemble import LOCALISERS
from trigpoint_ml.localisers.lannu_net import InstanceNorm, LannUNet
from trigpoint_ml.localisers.pyramid import PyramidLocaliser
from trigpoint_ml.localisers.shape_model import ShapeModel
from trigpoint_ml.pipeline.model import load_model, save_model

# The published schedules are for tens of thousands of steps.
HASTENED = {
    "lannu-net": {"localiser": {"steps": 80}, "schedule": {"optimiser": "adam", "rate": 0.003}},
    "u-net": {"localiser": {"steps": 150}},
    "phd-net": {"localiser": {"width": 16}, "schedule": {"rate": 0.01, "decay": "one-cycle"}},
    "phd-former": {
        "localiser": {"width": 32, "steps": 250},
        "schedule": {"rate": 0.005},
        "measure": "peak-patch",
    },
}


@pytest.mark.parametrize("name", get_args(LocaliserName))
def test_every_localiser_takes_two_steps_saves_loads_and_predicts_the_same(name, tmp_path):
    model, example = (
        trained(ALONE.with_changes({"localiser": name}, "test").with_max_steps(2), count=3),
        spots(100),
    )
    save_model(model, tmp_path)
    estimates = model.predict(example.read(), example.spacing)

    assert all(math.isfinite(each.x + each.y) for each in estimates)
    assert load_model(tmp_path, CPU).predict(example.read(), example.spacing) == estimates


@pytest.mark.slow
@pytest.mark.parametrize("name", get_args(LocaliserName))
def test_every_localiser_learns_saves_loads_and_predicts_the_same(name, tmp_path):
    settings = ALONE.with_changes({"localiser": name}, "test").with_changes(HASTENED.get(name, {}), "test")
    model, example = trained(settings, count=60), spots(100)
    save_model(model, tmp_path)
    estimates = model.predict(example.read(), example.spacing)

    # The mean position is 3 mm off.
    assert mean_error(model) < 2
    assert all(each.bin and each.region.scale for each in estimates[:3])
    assert load_model(tmp_path, CPU).predict(example.read(), example.spacing) == estimates


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("lannu-net", 46e6),
        ("u-net", 1.63e6),
        ("phd-net", 0.06e6),
        ("phd-resnet", 6.6e6),
        ("phd-former", 58e6),
    ],
)
def test_a_localiser_of_one_landmark_has_the_published_size(name, published):
    with torch.device("meta"):
        localiser = LOCALISERS[name](1, None, Size(512, 512))
    assert sum(each.numel() for each in localiser.parameters()) == pytest.approx(published, rel=0.07)


def test_lannu_net_takes_odd_sizes():
    assert LannUNet(3, 4, Size(44, 70)).regressed(torch.rand(1, 1, 70, 44)).shape == (1, 3, 70, 44)


@pytest.mark.parametrize("training", [True, False])
def test_instance_norm_is_torchs(training):
    own, features = InstanceNorm(3).train(training), torch.rand(2, 3, 5, 4)
    own.weight.data, own.bias.data = torch.rand(2, 3)
    expected = torch.nn.functional.instance_norm(features, weight=own.weight, bias=own.bias)
    torch.testing.assert_close(own(features), expected)


def test_a_point_out_of_place_misfits_and_a_moved_turned_or_larger_shape_does_not():
    torch.manual_seed(0)
    usual, shape = 100 * torch.rand(8, 2), ShapeModel(8)
    shape.fit(usual + torch.randn(200, 8, 2), tolerance=2)
    displaced = usual.clone()
    displaced[3] += torch.tensor([12, 9])

    assert shape.misfits(displaced)[3] == pytest.approx(15, abs=0.5)
    assert shape.misfits(usual @ torch.tensor([[1.2, 0.2], [-0.2, 1.2]]) + 30).max() < 1


@pytest.mark.parametrize("name", LOCALISERS)
def test_an_unlabelled_point_teaches_a_localiser_nothing(name):
    localiser = LOCALISERS[name](2, 4, Size(96, 64))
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
    localiser = PyramidLocaliser(1, None)
    localiser.load_pretrained(tmp_path)

    assert (localiser.encoder.conv1.weight == 3).all()
    assert torch.equal(localiser.encoder.layer4[1].conv2.weight, weights["layer4.1.conv2.weight"])
    with pytest.raises(InputError, match="elsewhere"):
        localiser.load_pretrained(tmp_path / "elsewhere")
