from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from trigpoint_ml.types import Record
from trigpoint_ml.uncertainty.flags import FlagPolicy, FlagRule
from trigpoint_server.api.dependencies import Admin, Reader, Transaction
from trigpoint_server.cases.flags import FlagPolicyCost, change_flag_policy, estimate_policy_cost
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.projects import active_release, get_project

router = APIRouter(tags=["flags"], prefix="/projects/{slug}")


@router.get("/flag-policy")
def read_flag_policy(actor: Reader, session: Transaction, slug: str) -> FlagPolicy:
    return get_project(session, actor, slug).flagging


@router.put("/flag-policy")
def set_flag_policy(actor: Admin, session: Transaction, slug: str, body: FlagPolicy) -> FlagPolicy:
    """A job then flags anew the cases that nobody has touched."""
    change_flag_policy(session, actor, get_project(session, actor, slug), body)
    return body


class PolicyQuery(Record):
    """A flag policy, of which any part may be left out."""

    rule: FlagRule | None = None
    share: float | None = Field(default=None, gt=0, le=1)
    doubtful_classes: bool = True


class CostOut(ResponseSchema):
    cost: FlagPolicyCost | None
    """Null with no active release."""


@router.get("/flag-cost")
def read_flag_cost(
    actor: Admin, session: Transaction, slug: str, asked: Annotated[PolicyQuery, Query()]
) -> CostOut:
    """What a policy would cost with the active release. It changes nothing."""
    project = get_project(session, actor, slug)
    release = active_release(session, project.id)
    policy = FlagPolicy.from_options(asked.rule, asked.share, asked.doubtful_classes, "the policy")
    return CostOut(cost=estimate_policy_cost(session, policy, project, release) if release else None)
