"""PHD-Net: six small convolutions under the heat and displacement branches."""

from torch import nn

from trigpoint_ml.config.settings import LocaliserSettings
from trigpoint_ml.geometry import Size
from trigpoint_ml.localisers.phd import PatchLocaliser

_WIDTH = 32
_POOLED_BLOCKS, _BLOCKS = 3, 6


class PHDNet(PatchLocaliser):
    def __init__(self, landmarks: int, settings: LocaliserSettings, size: Size) -> None:
        width, trunk = settings.width or _WIDTH, nn.Sequential()
        for block in range(_BLOCKS):
            trunk.append(nn.Conv2d(width if block else 1, width, 3, padding=1, bias=False))
            # Pooling before the ReLU gives the same result for a quarter of its work.
            pooling = [nn.MaxPool2d(2)] if block < _POOLED_BLOCKS else []
            trunk.extend([nn.BatchNorm2d(width), *pooling, nn.ReLU()])
        super().__init__(landmarks, trunk, width)
