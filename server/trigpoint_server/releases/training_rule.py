"""The rule by which trainings start automatically. They make candidates, which only a person activates."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, Field
from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from trigpoint_server.audit.events import record
from trigpoint_server.core.permissions import Actor, Role
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.installation import Installation
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Case
from trigpoint_server.models.imports import ImportedLabels
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.projects import Project
from trigpoint_server.models.releases import Training, TrainingRule
from trigpoint_server.models.reviews import Review
from trigpoint_server.projects import active_release, lock_project
from trigpoint_server.releases.trainings import (
    TRAINING_KINDS,
    StrictRequest,
    TrainingIn,
    find_unfinished_job,
    start_training,
)

_RULE_ACTOR = Actor(None, "training rule", Role.ADMIN)


class RuleOut(ResponseSchema):
    after_reviews: int | None
    every_days: int | None
    next_at: datetime | None
    from_active: bool
    new_reviews: int
    """How many cases were signed since the last training."""


def show_rule(session: Session, project: Project) -> RuleOut:
    rule = _find_rule(session, project) or RuleIn()
    return RuleOut.from_row(rule, new_reviews=_count_new_cases(session, project.id, Review))


# Times are converted to UTC, since SQLite would drop the zone and keep the digits.
UtcDatetime = Annotated[
    AwareDatetime,
    Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC)),
    AfterValidator(lambda moment: moment.astimezone(UTC)),
]


class RuleIn(StrictRequest):
    after_reviews: int | None = Field(default=None, ge=1, le=1_000_000)
    """Train once so many cases have been signed since the last training."""
    every_days: int | None = Field(default=None, ge=1, le=366)
    """Train this often, if there is any new label."""
    next_at: UtcDatetime | None = None
    """The next scheduled training, by default one period from now. Without a period, it is the only one."""
    from_active: bool = True


def set_rule(session: Session, actor: Actor, project: Project, request: RuleIn) -> None:
    lock_project(session, project.id)
    rule = _find_rule(session, project) or TrainingRule(project_id=project.id)
    rule.after_reviews, rule.every_days = request.after_reviews, request.every_days
    rule.next_at = request.next_at or (now() + timedelta(request.every_days) if request.every_days else None)
    rule.from_active = request.from_active
    session.add(rule)
    record(session, actor, "project.training_rule_changed", project, **request.model_dump(mode="json"))


def start_due_trainings(installation: Installation) -> None:
    """Any number of processes may call this at once."""
    with installation.transaction() as session:
        may_be_due = or_(TrainingRule.after_reviews.is_not(None), TrainingRule.next_at <= now())
        for rule in session.scalars(select(TrainingRule).where(may_be_due).order_by(TrainingRule.id)).all():
            # Most calls need no lock. Under the lock, another process may prove to have come first.
            if _is_due(session, rule):
                lock_project(session, rule.project_id)
                if _is_due(session, rule):
                    _run_rule(session, rule)


def _is_due(session: Session, rule: TrainingRule) -> bool:
    if find_unfinished_job(session, rule.project_id, *TRAINING_KINDS, JobKind.IMPORT):
        return False
    if rule.next_at and rule.next_at <= now():
        return True
    return bool(
        rule.after_reviews and _count_new_cases(session, rule.project_id, Review) >= rule.after_reviews
    )


def _run_rule(session: Session, rule: TrainingRule) -> None:
    if rule.next_at and rule.next_at <= now():
        period = timedelta(rule.every_days or 0)
        rule.next_at = rule.next_at + period * ((now() - rule.next_at) // period + 1) if period else None
    if any(_count_new_cases(session, rule.project_id, source) for source in (Review, ImportedLabels)):
        project = session.get_one(Project, rule.project_id)
        from_active = rule.from_active and active_release(session, project.id) is not None
        start_training(session, _RULE_ACTOR, project, TrainingIn(from_active=from_active))


def _count_new_cases(session: Session, project_id: int, source: type[Review | ImportedLabels]) -> int:
    """Count the cases signed or imported since the last training, even a failed one, so none repeats."""
    began = func.max(func.coalesce(Training.snapshot_at, Training.created_at))
    last = session.scalar(select(began).where(Training.project_id == project_id, ~Training.only_calibrates))
    cases = select(func.count(source.case_id.distinct())).join(Case).where(Case.project_id == project_id)
    if source is Review:
        cases = cases.where(Review.signed)
    return session.scalar(cases.where(source.created_at > last) if last else cases) or 0


def _find_rule(session: Session, project: Project) -> TrainingRule | None:
    return session.scalar(select(TrainingRule).where(TrainingRule.project_id == project.id))
