"""From densities to a radiograph, with the faults that real ones have."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from trigpoint_ml.arrays import Floats, Pixels

_HIDDEN_WITHIN = 0.85  # of an obstruction's radius; beyond that its edge fades


def textured(bone: Pixels, random: np.random.Generator) -> Pixels:
    """Each person's own mottling and trabeculae, so that a network cannot learn the template's."""
    pattern = sum(
        strength * _clouds(bone, cell, random) for cell, strength in ((40, 0.07), (11, 0.05), (3, 0.06))
    )
    return np.asarray(bone + bone.clip(0, 0.3) * pattern)


def obstructed(
    density: Pixels, points: Floats, random: np.random.Generator
) -> tuple[Pixels, tuple[int, ...]]:
    """Hide a landmark and its neighbours behind metal or a smear, and say which they are."""
    radius = random.uniform(28, 50)
    centre = random.choice(points) + random.uniform(-0.45, 0.45, 2) * radius
    left, top = np.maximum(centre - 2 * radius, 0).astype(int)
    result = density.copy()
    patch = result[top : top + int(4 * radius), left : left + int(4 * radius)]
    rows, columns = np.indices(patch.shape)
    distance = np.hypot(columns + left - centre[0], rows + top - centre[1]) / radius
    if random.random() < 0.5:
        patch += np.interp(distance, (_HIDDEN_WITHIN, 0.92), (1, 0)) * (0.95 - patch)
    else:
        patch += np.interp(distance, (_HIDDEN_WITHIN, 1.4), (1, 0)) * (gaussian_filter(patch, 13) - patch)
    hidden = np.linalg.norm(points - centre, axis=1) < _HIDDEN_WITHIN * radius
    return result, tuple(np.flatnonzero(hidden).tolist())


def exposed(density: Pixels, random: np.random.Generator) -> NDArray[np.uint8]:
    scatter = random.uniform(0.02, 0.06) + 0.008 * _clouds(density, 200, random)
    absorbed = np.tanh(random.uniform(1.3, 1.8) * np.maximum(density + scatter, 0))
    levels = absorbed ** random.uniform(1.1, 1.45)
    # Fewer photons get through bone, so it is grainier.
    grain = random.uniform(0.008, 0.028) * (0.4 + levels) * random.standard_normal(levels.shape, np.float32)
    return np.asarray(np.rint(255 * (levels + grain).clip(0, 1)), np.uint8)


def _clouds(like: Pixels, cell: int, random: np.random.Generator) -> Pixels:
    """Noise that is smooth over `cell` pixels."""
    rows, columns = like.shape
    coarse = random.standard_normal((rows // cell, columns // cell), np.float32)
    return np.asarray(Image.fromarray(coarse).resize((columns, rows), Image.Resampling.BICUBIC))
