from datetime import datetime
from typing import Any

from pydantic import ConfigDict, Field

from trigpoint_ml.evaluation.comparison import Comparison
from trigpoint_ml.model.card import Report
from trigpoint_ml.training.settings import Preset, Settings
from trigpoint_ml.training.splits import Split
from trigpoint_server.releases.tables import ReleaseState
from trigpoint_server.web.schemas import Answer, Body


class TrainingIn(Body):
    # A misspelt key would otherwise cost a whole training.
    model_config = ConfigDict(extra="forbid")

    preset: Preset | None = None
    """With none, the active release's settings, or `quick` where there is no release."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Changes to the preset, with the keys of `trigpoint train --config`."""
    steps: int | None = Field(default=None, ge=1)
    """Caps each stage's steps."""


class ComparisonOut(Answer):
    created_at: datetime
    baseline_id: int | None
    """The release that was active then."""
    result: Comparison


class ReleaseOut(Answer):
    id: int
    number: int
    state: ReleaseState
    created_at: datetime
    settings: Settings
    report: Report
    comparison: ComparisonOut | None
    """The latest."""


class ExampleOut(Answer):
    case_id: int
    split: Split
    points: dict[str, tuple[float, float]]
