"""One method's judged points, and which runs can be compared point for point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from trigpoint_ml.evaluation.outcome import Outcome
from trigpoint_ml.evaluation.points import Points
from trigpoint_ml.evaluation.summary import Unit


@dataclass(frozen=True)
class Run:
    name: str
    outcomes: Sequence[Outcome]
    unit: Unit
    gross: float
    patients: Mapping[str, str]
    """Of the outcomes' images, where known."""


@dataclass(frozen=True)
class Matched:
    """Runs on the very same points. The first is the baseline."""

    points: dict[str, Points]
    """Each point's `image` is its patient, so that the bootstrap draws whole patients."""
    unit: Unit
    images: int
    patients: int


def match_runs(runs: Sequence[Run]) -> list[Matched]:
    """Runs that only overlap stay apart: two views of one patient may share their names and nothing else."""
    groups: dict[object, list[Run]] = {}
    for run in runs:
        points = frozenset((each.image, each.estimate.name) for each in run.outcomes)
        groups.setdefault((points, run.unit, run.gross), []).append(run)
    return [_matched(group) for group in groups.values()]


def _matched(runs: Sequence[Run]) -> Matched:
    first = runs[0]
    patients = {each.image: each.image for each in first.outcomes}
    for run in runs:
        patients |= run.patients
    points = {
        run.name: Points.of([replace(each, image=patients[each.image]) for each in run.outcomes], run.gross)
        for run in runs
    }
    return Matched(points, first.unit, len(patients), len(set(patients.values())))
