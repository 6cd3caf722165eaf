import pytest
import torch
from safetensors.torch import save_file

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.geometry import Size
from trigpoint_ml.localisers.ensemble import LOCALISERS
from trigpoint_ml.localisers.heatmaps import peak_points
from trigpoint_ml.localisers.lannu_net import LannUNet
from trigpoint_ml.localisers.resnet import ResNetLocaliser
from trigpoint_ml.localisers.resnet_encoder import ResNetEncoder
from trigpoint_ml.localisers.shape import Shape
from trigpoint_ml.progress import Progress
from trigpoint_ml.training.course import Course


@pytest.mark.parametrize("name", LOCALISERS)
def test_a_localiser_learns_to_find_a_spot(name):
    torch.manual_seed(0)
    localiser = LOCALISERS[name](1, 8, Size(32, 64))
    rows, columns = torch.meshgrid(torch.arange(64), torch.arange(32), indexing="ij")

    def draw(count):
        points = 6 + torch.rand(count, 1, 2) * torch.tensor([20, 52])
        x, y = points[..., None, None].unbind(dim=2)
        return torch.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 8), points

    Course(200, Progress()).optimise(
        "", localiser, localiser.recipe.schedule(localiser), lambda step: localiser.loss(*draw(4))
    )
    images, points = draw(20)
    assert (peak_points(localiser.heatmaps(images), images.shape) - points).norm(dim=-1).mean() < 1


def test_lannu_net_has_the_published_size_and_takes_odd_ones():
    with torch.device("meta"):
        published = LannUNet(19, None, Size(512, 512))
    assert sum(each.numel() for each in published.parameters()) == pytest.approx(46e6, rel=0.02)
    assert LannUNet(3, 4, Size(44, 70)).regressed(torch.rand(1, 1, 70, 44)).shape == (1, 3, 70, 44)


def test_a_point_out_of_place_misfits_and_a_moved_turned_or_larger_shape_does_not():
    torch.manual_seed(0)
    usual, shape = 100 * torch.rand(8, 2), Shape(8)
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
    localiser = ResNetLocaliser(1, None)
    localiser.load_pretrained(tmp_path)

    assert (localiser.encoder.conv1.weight == 3).all()
    assert torch.equal(localiser.encoder.layer4[1].conv2.weight, weights["layer4.1.conv2.weight"])
    with pytest.raises(InputError, match="elsewhere"):
        localiser.load_pretrained(tmp_path / "elsewhere")
