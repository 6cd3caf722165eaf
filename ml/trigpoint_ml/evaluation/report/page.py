"""One HTML file that needs nothing beside it."""

import io
from base64 import b64encode
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from jinja2 import StrictUndefined, Template
from matplotlib.figure import Figure

from trigpoint_ml.evaluation.from_files import Judged
from trigpoint_ml.evaluation.points import Points
from trigpoint_ml.evaluation.report.figures import headline_figures, landmark_figures
from trigpoint_ml.evaluation.report.plots import plots
from trigpoint_ml.evaluation.report.worst_cases import worst_cases
from trigpoint_ml.progress import Progress


def write_report(
    out: Path, title: str, judged: Judged, images: Mapping[str, Path], progress: Progress
) -> None:
    points = Points.of(judged.outcomes, judged.gross)
    source = (files(__package__) / "page.html").read_text("utf-8")
    page = Template(source, autoescape=True, undefined=StrictUndefined).render(
        title=title,
        judged=judged,
        gross_errors=round((1 - float(points.within(points.gross))) * len(points.rows)),
        headline=headline_figures(points, judged.unit),
        landmarks=landmark_figures(points),
        plots=plots(points, judged.unit),
        worst=worst_cases(judged, images, progress),
        embedded=_embedded,
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, "utf-8")


def _embedded(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150)
    return f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"
