"""ResNet-18 (He et al. 2016) for grey images, with the parameter names of its published weights."""

from collections.abc import Mapping
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.stride = stride
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend([nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs)])

    def forward(self, features: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_()))
        # Sliced, since with AVX2 the gradient of a narrow strided 1 x 1 convolution corrupts memory:
        # https://github.com/uxlfoundation/oneDNN/issues/6035
        shortcut = self.downsample(features[..., :: self.stride, :: self.stride])
        return functional.relu_(residual.add_(shortcut))


def _level(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    return nn.Sequential(ResidualBlock(inputs, outputs, stride), ResidualBlock(outputs, outputs, 1))


class ResNetEncoder(nn.Module):
    def __init__(self, width: int, levels: int = 4) -> None:
        super().__init__()
        self.channels = [width << level for level in range(levels)]
        self.conv1 = nn.Conv2d(1, width, 7, 2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.levels = [_level(width, width, 1), *(_level(*pair, 2) for pair in pairwise(self.channels))]
        for number, level in enumerate(self.levels, start=1):
            self.add_module(f"layer{number}", level)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Each level's features, at strides 4, 8 and so on."""
        features = functional.max_pool2d(self.bn1(self.conv1(images)), 3, 2, padding=1).relu()
        levels = []
        for level in self.levels:
            features = level(features)
            levels.append(features)
        return levels

    def load_imagenet(self, weights: Mapping[str, Tensor]) -> None:
        own = {name: weights[name] for name in self.state_dict()}
        # Grey is red, green and blue at once, so one summed filter answers as the three did.
        own["conv1.weight"] = own["conv1.weight"].sum(dim=1, keepdim=True)
        self.load_state_dict(own)
