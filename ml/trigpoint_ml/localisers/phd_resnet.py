"""PHD-ResNet: a residual trunk under the PHD branches. The layout is ours, at the published size."""

from torch import Tensor, nn
from torch.nn import functional

from trigpoint_ml.config.settings import LocaliserSettings
from trigpoint_ml.encoders.resnet import ResidualBlock, ResNetEncoder
from trigpoint_ml.geometry import Size
from trigpoint_ml.localisers.phd import PatchLocaliser

_WIDTH, _MAX_STRIDE, _MORE_BLOCKS = 64, 16, 3


class _ResidualTrunk(nn.Module):
    """Most weights work at stride 16, where they cost a quarter as much. Their output joins stride 8."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoder = ResNetEncoder(width, _MAX_STRIDE)
        _, self.features, deep = self.encoder.channels
        blocks = (ResidualBlock(deep, deep, 1) for _ in range(_MORE_BLOCKS))
        self.deeper = nn.Sequential(*blocks, nn.Conv2d(deep, self.features, 1))
        self.merge = ResidualBlock(self.features, self.features, 1)

    def forward(self, images: Tensor) -> Tensor:
        _, patches, deep = self.encoder.encode_normalised(images)
        merged: Tensor = self.merge(patches + functional.interpolate(self.deeper(deep), scale_factor=2))
        return merged


class PHDResNet(PatchLocaliser):
    def __init__(self, landmarks: int, settings: LocaliserSettings, size: Size) -> None:
        trunk = _ResidualTrunk(settings.width or _WIDTH)
        super().__init__(landmarks, trunk, trunk.features)
