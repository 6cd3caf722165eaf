"""ResNet-18 (He et al. 2016) for grey images, with the parameter names of its published weights."""

from collections.abc import Mapping

from torch import Tensor, nn
from torch.nn import functional


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend(
                [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
            )

    def forward(self, features: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_()))
        return functional.relu_(residual + self.downsample(features))


def _level(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    return nn.Sequential(_Block(inputs, outputs, stride), _Block(outputs, outputs, 1))


class ResNetEncoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.channels = [width, 2 * width, 4 * width, 8 * width]
        self.conv1 = nn.Conv2d(1, width, 7, 2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.layer1 = _level(width, width, 1)
        self.layer2 = _level(width, 2 * width, 2)
        self.layer3 = _level(2 * width, 4 * width, 2)
        self.layer4 = _level(4 * width, 8 * width, 2)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Features at strides 4, 8, 16 and 32."""
        features = functional.max_pool2d(self.bn1(self.conv1(images)).relu_(), 3, 2, padding=1)
        levels = []
        for level in (self.layer1, self.layer2, self.layer3, self.layer4):
            features = level(features)
            levels.append(features)
        return levels

    def load_imagenet(self, weights: Mapping[str, Tensor]) -> None:
        own = {name: weights[name] for name in self.state_dict()}
        # Grey is red, green and blue at once, so one summed filter answers as the three did.
        own["conv1.weight"] = own["conv1.weight"].sum(dim=1, keepdim=True)
        self.load_state_dict(own)
