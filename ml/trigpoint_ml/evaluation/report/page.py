"""The report on one table of predictions."""

import io
from base64 import b64encode
from collections.abc import Iterator, Mapping
from heapq import nlargest
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from trigpoint_ml.errors import InputError
from trigpoint_ml.evaluation.evaluate import Evaluation
from trigpoint_ml.evaluation.headlines import headline_figures, landmark_figures
from trigpoint_ml.evaluation.outcomes import Outcome, OutcomeTable
from trigpoint_ml.evaluation.report.plots import Plot, draw_plots
from trigpoint_ml.files.output import save
from trigpoint_ml.geometry import pixel_size
from trigpoint_ml.imaging.reader import read_pixels
from trigpoint_ml.progress import Progress
from trigpoint_ml.types import Pixels


def write_report(
    out: Path, title: str, judged: Evaluation, images: Mapping[str, Path], progress: Progress
) -> None:
    points = OutcomeTable.of(judged.outcomes, judged.gross)
    write_page(
        out,
        "page.html",
        title=title,
        judged=judged,
        gross_errors=round((1 - float(points.within(points.gross))) * len(points.rows)),
        headline=headline_figures(points, judged.unit),
        landmarks=landmark_figures(points),
        plots=draw_plots(points, judged.unit),
        worst=worst_cases(judged, images, progress),
    )


# JOINED: One HTML file that needs nothing beside it.


def write_page(out: Path, template: str, **values: object) -> None:
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    pages.globals["embedded"] = _embedded
    save(pages.get_template(template).render(values), out)


def _embedded(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150)
    return f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"


# JOINED: Pictures of the largest errors.


_SHOWN = 8
_MODEL, _LABEL = "#ffb020", "#3ddc84"


def worst_cases(judged: Evaluation, images: Mapping[str, Path], progress: Progress) -> Iterator[Plot]:
    """`images` are by their names in the predictions. Without its image, a case is drawn on black."""
    for outcome in nlargest(_SHOWN, judged.outcomes, key=lambda each: each.error):
        frame, estimate, pixels = judged.frames[outcome.image], outcome.estimate, None
        try:
            pixels = read_pixels(images[frame.image], frame.frame) if frame.image in images else None
        except InputError as error:
            progress.warn(f"Drawn without its image: {error}")
        name = frame.image if frame.frame == 1 else f"{frame.image}, frame {frame.frame}"
        caption = f"{outcome.error:.1f} {judged.unit} off, {'flagged' if estimate.flagged else 'not flagged'}"
        x_size, y_size = pixel_size(frame.spacing, frame.aspect)
        yield Plot(f"{estimate.name} on {name}", caption, _picture(outcome, pixels, y_size / x_size))


def _picture(outcome: Outcome, pixels: Pixels | None, aspect: float) -> Figure:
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
        covariance = np.array([[region.cov_xx, region.cov_xy], [region.cov_xy, region.cov_yy]])
        angles = np.linspace(0, 2 * np.pi, 100)
        outline = np.linalg.cholesky(covariance * region.scale) @ [np.cos(angles), np.sin(angles)]
        axes.plot(*(outline + point[:, None]), color=_MODEL, linewidth=1)
    axes.plot(*point, "D", color=_MODEL, markersize=6, markeredgecolor="black")
    axes.plot(*label, "P", color=_LABEL, markersize=9, markeredgecolor="black")
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    return figure
