"""Flagging a case's points, and choosing the project's flag policy."""

from collections.abc import Sequence
from statistics import fmean

from sqlalchemy import or_, select
from sqlalchemy.orm import Session, selectinload

from trigpoint_ml.uncertainty.flags import ALLOWED_RISK, GROSS_TOLERANCES, Flag, FlagPolicy, find_flags
from trigpoint_server.audit.events import record
from trigpoint_server.cases.predictions import queue_refresh
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.cases import BLIND, Case, CaseState, Prediction
from trigpoint_server.models.projects import Project
from trigpoint_server.models.releases import Release
from trigpoint_server.projects import lock_project

# JOINED: A case's flags, from its stored prediction and its project's policy. They need no model.


def flag_points(case: Case, policy: FlagPolicy | None = None) -> dict[str, Flag]:
    """Under its project's policy, unless another is given."""
    if (prediction := case.prediction) is None:
        return {}
    project, calibration = case.project, prediction.release.flag_calibration
    return find_flags(
        prediction.estimates, policy or project.flagging, calibration, project.protocol, case.image.spacing
    )


# JOINED: Choosing a project's flag policy, and what a choice would cost.


_CASES_PRICED = 100


def change_flag_policy(session: Session, actor: Actor, project: Project, flagging: FlagPolicy) -> None:
    lock_project(session, project.id)
    if flagging == project.flagging:
        return
    before, project.flagging = project.flagging, flagging
    record(session, actor, "project.flags_changed", project, before=dict(before), after=dict(flagging))
    queue_refresh(session, project.id)


class FlagPolicyCost(ResponseSchema):
    release: int
    reviewed: float
    """The share of all points that is flagged, for any reason. Where `cases` is 0, it is `budget`."""
    cases: int
    """How many of the release's latest cases that was counted on."""
    budget: float
    """The share of the release's held-out points that the policy's rule alone flags."""
    missed: float | None
    """The share of the held-out gross errors that the rule misses. Null for `top-bin`, or with none."""
    risk: float | None
    """Those missed errors as a share of all held-out points."""
    allowed_risk: float
    """What `risk-control` holds `risk` to."""
    gross_errors: int | None
    """How many held-out gross errors there are. Null where the release is not calibrated."""
    gross_mm: float
    needs_recalibration: bool
    """Whether the protocol's tolerance is now under the one that the release was calibrated for."""


def estimate_policy_cost(
    session: Session, policy: FlagPolicy, project: Project, release: Release
) -> FlagPolicyCost:
    calibration, protocol = release.flag_calibration, project.protocol
    table, budget = calibration.risk_table, calibration.budget(policy, protocol)
    shares = [
        len(flag_points(case, policy)) / len(protocol.names) for case in _latest_cases(session, release)
    ]
    is_stale = not calibration.holds_for(protocol)
    missed = risk = None
    if table and table.of_gross_errors and calibration.points and policy.rule != "top-bin" and not is_stale:
        unflagged = table.count_missed(budget)
        missed, risk = unflagged / len(table.of_gross_errors), unflagged / calibration.points
    return FlagPolicyCost(
        release=release.number,
        reviewed=fmean(shares) if shares else budget,
        cases=len(shares),
        budget=budget,
        missed=missed,
        risk=risk,
        allowed_risk=ALLOWED_RISK,
        gross_errors=len(table.of_gross_errors) if table else None,
        gross_mm=GROSS_TOLERANCES * protocol.tolerance_mm,
        needs_recalibration=is_stale,
    )


def _latest_cases(session: Session, release: Release) -> Sequence[Case]:
    """A case that waits for a blind reader stays out, since the price would give its flags away."""
    cases = (
        select(Case)
        .where(Case.project_id == release.project_id, Case.state != CaseState.REJECTED)
        .where(Case.predictions.any(Prediction.release_id == release.id))
        .where(or_(Case.awaits.is_(None), Case.awaits.not_in(BLIND)))
        .options(selectinload(Case.predictions))
        .order_by(Case.id.desc())
        .limit(_CASES_PRICED)
    )
    # After a rollback, a case may still show the prediction of the release that was left.
    return [case for case in session.scalars(cases) if case.predictions[-1].release_id == release.id]
