import copy
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional

from trigpoint_ml.encoders.resnet import ResidualBlock, ResNetEncoder
from trigpoint_ml.errors import InputError
from trigpoint_ml.localisers.pyramid import PyramidLocaliser


def test_the_encoder_is_resnet_18():
    # The published 11,689,512, less the classifier and two of the first layer's three colours.
    assert sum(each.numel() for each in ResNetEncoder().parameters()) == 11_689_512 - 513_000 - 2 * 64 * 49


def test_pretrained_weights_come_from_a_named_folder(tmp_path):
    weights = ResNetEncoder().state_dict() | {
        "conv1.weight": torch.ones(64, 3, 7, 7),
        "fc.bias": torch.ones(9),
    }
    save_file(weights, tmp_path / "model.safetensors")
    localiser = PyramidLocaliser(1, ResNetEncoder())
    localiser.load_pretrained(tmp_path)

    assert (localiser.encoder.conv1.weight == 3).all()
    assert torch.equal(localiser.encoder.layer4[1].conv2.weight, weights["layer4.1.conv2.weight"])
    with pytest.raises(InputError, match="elsewhere"):
        localiser.load_pretrained(tmp_path / "elsewhere")


def test_the_shortcut_is_the_strided_convolution_that_published_weights_expect():
    torch.manual_seed(0)
    block, features = ResidualBlock(8, 16, 2).eval(), torch.randn(2, 8, 9, 12)
    torch.nn.init.zeros_(block.conv2.weight)
    convolution, norm = block.downsample
    expected = norm(functional.conv2d(features, convolution.weight, stride=2)).relu()
    torch.testing.assert_close(block(features), expected)


def _compare_narrow_gradients():
    torch.manual_seed(0)
    for width in range(2, 17):
        block = ResidualBlock(width, 2 * width, 2).to(memory_format=torch.channels_last)
        features = torch.randn(4, width, 32, 32).contiguous(memory_format=torch.channels_last)
        exact = copy.deepcopy(block).double()
        block(features).square().mean().backward()
        exact(features.double()).square().mean().backward()
        found, expected = (each.downsample[0].weight.grad.float() for each in (block, exact))
        torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-3)


def test_a_narrow_block_has_right_gradients_on_a_processor_without_avx512(monkeypatch):
    """In a new process, since oneDNN reads its limit once, and its fault is a crash."""
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(_compare_narrow_gradients).result()
