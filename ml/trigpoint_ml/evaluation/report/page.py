"""The report on one table of predictions."""

from collections.abc import Mapping
from pathlib import Path

from trigpoint_ml.evaluation.from_files import Judged
from trigpoint_ml.evaluation.points import Points
from trigpoint_ml.evaluation.report.figures import headline_figures, landmark_figures
from trigpoint_ml.evaluation.report.plots import plots
from trigpoint_ml.evaluation.report.rendering import write_page
from trigpoint_ml.evaluation.report.worst_cases import worst_cases
from trigpoint_ml.progress import Progress


def write_report(
    out: Path, title: str, judged: Judged, images: Mapping[str, Path], progress: Progress
) -> None:
    points = Points.of(judged.outcomes, judged.gross)
    write_page(
        out,
        "page.html",
        title=title,
        judged=judged,
        gross_errors=round((1 - float(points.within(points.gross))) * len(points.rows)),
        headline=headline_figures(points, judged.unit),
        landmarks=landmark_figures(points),
        plots=plots(points, judged.unit),
        worst=worst_cases(judged, images, progress),
    )
