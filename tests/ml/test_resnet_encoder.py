import copy
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import torch
from torch.nn import functional

from trigpoint_ml.encoders.resnet import ResidualBlock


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
