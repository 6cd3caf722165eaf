"""The report's pictures of the largest errors."""

from collections.abc import Iterator, Mapping
from heapq import nlargest
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from trigpoint_ml.errors import InputError
from trigpoint_ml.evaluation.evaluate import Evaluation
from trigpoint_ml.evaluation.outcomes import Outcome
from trigpoint_ml.evaluation.report.plots import Plot
from trigpoint_ml.geometry import pixel_size
from trigpoint_ml.imaging.reader import read_pixels
from trigpoint_ml.progress import Progress
from trigpoint_ml.types import Pixels

_SHOWN = 8
_MODEL, _LABEL = "#ffb020", "#3ddc84"


def draw_worst_cases(
    evaluation: Evaluation, images: Mapping[str, Path], progress: Progress
) -> Iterator[Plot]:
    """`images` are by their names in the predictions. Without its image, a case is drawn on black."""
    for outcome in nlargest(_SHOWN, evaluation.outcomes, key=lambda each: each.error):
        frame, estimate, pixels = evaluation.frames[outcome.image], outcome.estimate, None
        try:
            pixels = read_pixels(images[frame.image], frame.frame) if frame.image in images else None
        except InputError as error:
            progress.warn(f"Drawn without its image: {error}")
        name = frame.image if frame.frame == 1 else f"{frame.image}, frame {frame.frame}"
        caption = (
            f"{outcome.error:.1f} {evaluation.unit} off, {'flagged' if estimate.flagged else 'not flagged'}"
        )
        x_size, y_size = pixel_size(frame.spacing, frame.aspect)
        yield Plot(f"{estimate.name} on {name}", caption, _draw(outcome, pixels, y_size / x_size))


def _draw(outcome: Outcome, pixels: Pixels | None, aspect: float) -> Figure:
    figure = Figure((2.6, 2.6), facecolor="black")
    axes = figure.add_axes((0, 0, 1, 1), aspect=aspect)
    point, label = np.array([outcome.estimate.x, outcome.estimate.y]), np.array(outcome.label)
    reach = max(2.5 * np.linalg.norm((point - label) * [1, aspect]), 10) * np.array([1, 1 / aspect])
    (left, top), (right, bottom) = ((point + label) / 2 + side * reach for side in (-1, 1))

    if pixels is not None:
        seen = pixels[max(0, int(top)) : max(0, int(bottom)), max(0, int(left)) : max(0, int(right))]
        black, white = np.percentile(seen if seen.size else pixels, [1, 99])
        axes.imshow(pixels, "gray", vmin=black, vmax=white, aspect=aspect)
    if (region := outcome.estimate.region) and region.scale:
        angles = np.linspace(0, 2 * np.pi, 100)
        outline = np.linalg.cholesky(region.covariance * region.scale) @ [np.cos(angles), np.sin(angles)]
        axes.plot(*(outline + point[:, None]), color=_MODEL, linewidth=1)
    axes.plot(*point, "D", color=_MODEL, markersize=6, markeredgecolor="black")
    axes.plot(*label, "P", color=_LABEL, markersize=9, markeredgecolor="black")
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    return figure
