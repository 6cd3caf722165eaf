"""Other people who came under a case's patient id. One of the images may be misfiled."""

from fastapi import APIRouter
from sqlalchemy import exists, select

from trigpoint_server.api.dependencies import Id, Reader, Transaction
from trigpoint_server.api.paging import Page
from trigpoint_server.cases.lookup import get_case
from trigpoint_server.core.permissions import Role
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.ingest.patients import is_other_person
from trigpoint_server.models.images import Image, Patient

router = APIRouter(tags=["cases"])


class Namesake(ResponseSchema):
    name: str
    birth_date: str


@router.get("/cases/{case_id}/namesakes")
def list_namesakes(actor: Reader, session: Transaction, case_id: Id) -> Page[Namesake]:
    """Patients with the same id and issuer, and another name or birth date, in the caller's projects."""
    patient = get_case(session, actor, case_id).image.patient
    has_image = exists().where(Image.patient_id == Patient.id)
    if actor.role is not Role.ADMIN:
        has_image = has_image.where(Image.project_id.in_(actor.project_ids))
    same_id = select(Patient).filter_by(identifier=patient.identifier, issuer=patient.issuer).where(has_image)
    others = (
        each for each in session.scalars(same_id.order_by(Patient.id)) if is_other_person(each, patient)
    )
    return Page(items=list(map(Namesake.model_validate, others)), next=None)
