from typing import Any

from fastapi import APIRouter

from trigpoint_ml.config.settings import PRESETS, Preset, TrainingSettings
from trigpoint_server.api.dependencies import Admin, Context, Id, Reviewer, Transaction
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.jobs.queue import JobOut
from trigpoint_server.projects import get_project
from trigpoint_server.releases import training_rule, trainings
from trigpoint_server.releases.gate import GateOut, show_gate_needs
from trigpoint_server.releases.provenance import TrainingOut
from trigpoint_server.releases.training_rule import RuleIn, RuleOut, UtcDatetime
from trigpoint_server.releases.trainings import StrictRequest, TrainingIn

router = APIRouter()


@router.post("/projects/{slug}/first-handful", status_code=202)
def choose_first_handful(actor: Reviewer, session: Transaction, slug: str) -> JobOut:
    """The job puts varied cases first in the order for learning. 409 once there is an active release."""
    return JobOut.model_validate(
        trainings.start_image_selection(session, actor, get_project(session, actor, slug))
    )


class ChoicesOut(ResponseSchema):
    presets: dict[Preset, TrainingSettings]
    settings_schema: dict[str, Any]
    """The JSON Schema of a training's settings."""


@router.get("/training-choices")
def read_training_choices(actor: Admin) -> ChoicesOut:
    return ChoicesOut(presets=PRESETS, settings_schema=TrainingSettings.model_json_schema())


@router.post("/projects/{slug}/trainings", status_code=202)
def start_training(actor: Admin, session: Transaction, slug: str, body: TrainingIn | None = None) -> JobOut:
    """The job ends with a candidate, compared with the active release. 409 while another training runs."""
    project = get_project(session, actor, slug)
    return JobOut.model_validate(trainings.start_training(session, actor, project, body or TrainingIn()))


class RecalibrationIn(StrictRequest):
    since: UtcDatetime | None = None
    """Use only the images that came at this time or later, as after a change of scanner."""


@router.post("/projects/{slug}/recalibrations", status_code=202)
def start_recalibration(
    actor: Admin, session: Transaction, slug: str, body: RecalibrationIn | None = None
) -> JobOut:
    """As a training, but the candidate keeps the active release's networks."""
    project, since = get_project(session, actor, slug), body.since if body else None
    return JobOut.model_validate(trainings.start_recalibration(session, actor, project, since))


@router.get("/trainings/{training_id}")
def read_training(actor: Admin, session: Transaction, training_id: Id) -> TrainingOut:
    return TrainingOut.model_validate(trainings.get_training(session, training_id))


@router.get("/projects/{slug}/gate")
def read_gate_needs(actor: Admin, session: Transaction, installation: Context, slug: str) -> GateOut:
    return show_gate_needs(session, installation.store, get_project(session, actor, slug).id)


@router.get("/projects/{slug}/training-rule")
def read_training_rule(actor: Admin, session: Transaction, slug: str) -> RuleOut:
    return training_rule.show_rule(session, get_project(session, actor, slug))


@router.put("/projects/{slug}/training-rule")
def set_training_rule(actor: Admin, session: Transaction, slug: str, body: RuleIn) -> RuleOut:
    """An empty body turns it off."""
    project = get_project(session, actor, slug)
    training_rule.set_rule(session, actor, project, body)
    return training_rule.show_rule(session, project)
