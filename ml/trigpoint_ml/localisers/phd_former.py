"""PHD-Former: a vision transformer (Dosovitskiy et al.) under the heat and displacement branches."""

from math import gcd

import torch
from torch import Tensor, nn
from torch.nn import functional

from trigpoint_ml.config.settings import LocaliserSettings
from trigpoint_ml.engine.trainer import Recipe
from trigpoint_ml.geometry import Size
from trigpoint_ml.localisers.phd import PatchLocaliser

_PATCH, _WIDTH, _BLOCKS, _HEADS, _DROPOUT = 16, 768, 8, 12, 0.1
_SLOWEST_WAVE = 0.02
# Without this gain, the position encodings would drown the image.
_GAIN = 8


class _TransformerBlock(nn.Module):
    """Replaces torch's own layer, which ignores a processor's mixed precision in prediction."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = gcd(width, _HEADS)
        # The projections into and out of attention. Their names are keys in weights.safetensors.
        self.asking = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.answering = nn.Sequential(nn.Linear(width, width), nn.Dropout(_DROPOUT))
        self.perceptron = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width),
            nn.GELU(),
            nn.Linear(4 * width, width),
            nn.Dropout(_DROPOUT),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        queries, keys, values = self.asking(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(queries, keys, values)
        tokens = tokens + self.answering(attended.transpose(1, 2).flatten(2))
        summed: Tensor = tokens + self.perceptron(tokens)
        return summed


class _TransformerTrunk(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embedding = nn.Conv2d(1, width, _PATCH, _PATCH)
        self.blocks = nn.Sequential(*(_TransformerBlock(width) for _ in range(_BLOCKS)), nn.LayerNorm(width))

    def forward(self, images: Tensor) -> Tensor:
        embedded = self.embedding(images * _GAIN)
        tokens: Tensor = self.blocks(embedded.flatten(2).mT + _encode_positions(embedded))
        return tokens.mT.reshape(embedded.shape)


def _encode_positions(embedded: Tensor) -> Tensor:
    """Return (patches, features): the sines and cosines of each patch's row and column."""
    _, width, *sides = embedded.shape
    places = torch.cartesian_prod(*(torch.arange(side, device=embedded.device) for side in sides))
    angles = places[..., None] * _SLOWEST_WAVE ** torch.linspace(0, 1, -(-width // 4), device=places.device)
    return torch.cat([angles.sin(), angles.cos()], dim=1).mT.flatten(1)[:, :width]


class PHDFormer(PatchLocaliser):
    recipe = Recipe("adamw", 0.0005, "one-cycle")
    patch = _PATCH
    learns_from_crops = False

    def __init__(self, landmarks: int, settings: LocaliserSettings, size: Size) -> None:
        width = settings.width or _WIDTH
        super().__init__(landmarks, _TransformerTrunk(width), width)
