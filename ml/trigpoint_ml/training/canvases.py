"""Training images, decoded once and kept small."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from trigpoint_ml.imaging.canvas import fit_to_canvas
from trigpoint_ml.imaging.geometry import Size
from trigpoint_ml.progress import Progress
from trigpoint_ml.training.example import Example


@dataclass(frozen=True, eq=False)
class Canvases:
    pixels: Tensor
    """Images by rows by columns, in half precision."""
    points: Tensor
    """Images by landmarks by (x, y) on the canvas; NaN where no person placed one."""

    def __len__(self) -> int:
        return len(self.pixels)


def load_canvases(
    examples: Sequence[Example], size: Size, device: torch.device, progress: Progress
) -> Canvases:
    pixels = torch.empty(len(examples), size.height, size.width, dtype=torch.float16)
    points = torch.empty(len(examples), *examples[0].points.shape)
    for index, example in enumerate(progress.over(examples, "Reading images")):
        canvas = fit_to_canvas(example.read(), example.spacing, size)
        pixels[index] = torch.from_numpy(canvas.pixels)
        points[index] = torch.from_numpy(canvas.from_image.points(example.points))
    return Canvases(pixels.to(device), points.to(device))
