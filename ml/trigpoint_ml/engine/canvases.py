"""Training images, decoded once and kept small."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from trigpoint_ml.geometry import Size, Transform
from trigpoint_ml.labels.examples import Example
from trigpoint_ml.progress import Progress

_CHUNK = 16


@dataclass(frozen=True, eq=False)
class CanvasSet:
    pixels: Tensor
    """Images by rows by columns, in half precision. In main memory, since thousands would fill a GPU."""
    points: Tensor
    """Images by landmarks by (x, y) on the canvas; NaN where no person placed one. On the training device."""

    def __len__(self) -> int:
        return len(self.pixels)

    @classmethod
    def load(cls, examples: Sequence[Example], size: Size, device: torch.device, progress: Progress) -> Self:
        pixels = torch.empty(len(examples), size.height, size.width, dtype=torch.float16)
        points = torch.empty(len(examples), *examples[0].points.shape)
        for index, example in enumerate(progress.over(examples, "Reading images")):
            canvas = example.canvas(size)
            pixels[index] = torch.from_numpy(canvas.pixels)
            points[index] = torch.from_numpy(canvas.from_image.points(example.points))
        return cls(pixels, points.to(device))

    def pictures(self, images: Tensor | int) -> Tensor:
        """These alone, on the training device and in float32."""
        return self.pixels[torch.as_tensor(images).cpu()].to(self.points.device).float()

    def resized(self, size: Size) -> "CanvasSet":
        pixels = torch.cat([resize(chunk, size).half() for chunk in self.pixels.split(_CHUNK)])
        return CanvasSet(
            pixels, transform_points(self.points, Transform.resizing(size_of(self.pixels), size))
        )

    def draw_labelled(self, count: int) -> tuple[Tensor, Tensor]:
        """For each landmark, `count` random images that have it, and its points there.

        A landmark that no image has gets any images, and NaN.
        """
        labelled = self.points.isfinite().all(dim=-1).T
        chances = (labelled | ~labelled.any(dim=1, keepdim=True)).float()
        images = torch.multinomial(chances, count, replacement=True)
        return images, self.points[images, torch.arange(len(images), device=images.device)[:, None]]


def size_of(pictures: Tensor) -> Size:
    return Size(pictures.shape[-1], pictures.shape[-2])


def resize(pictures: Tensor, size: Size) -> Tensor:
    """(pictures, rows, columns), to float32."""
    sides = (size.height, size.width)
    return functional.interpolate(pictures[:, None].float(), sides, mode="bilinear", antialias=True)[:, 0]


def transform_points(points: Tensor, transform: Transform) -> Tensor:
    return points * points.new_tensor(transform.scale) + points.new_tensor(transform.offset)


# JOINED: Square crops on whole pixels, so that no interpolation blurs them.


def cut_crops(canvases: Tensor, images: Tensor, centres: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """Crops of `canvases[images]` around `centres` (..., xy), and the centres that rounding left them with.

    Beyond the canvas, its edge repeats. Only the crops go to the device that `centres` is on.
    """
    corners = (centres - (side - 1) / 2).round().long()
    steps = torch.arange(side, device=canvases.device)
    left, top = corners.to(canvases.device).split(1, dim=-1)
    columns = (left + steps).clamp(0, canvases.shape[2] - 1)
    rows = (top + steps).clamp(0, canvases.shape[1] - 1)
    crops = canvases[images.to(canvases.device)[..., None, None], rows[..., :, None], columns[..., None, :]]
    return crops.to(centres.device).float(), corners + (side - 1) / 2
