"""Those that name a patient are POSTs, so that no name or id stands in an address, which proxies log."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field, StringConstraints

from trigpoint_server.api.dependencies import Admin, Context, Transaction
from trigpoint_server.api.paging import Page
from trigpoint_server.core.schemas import RequestSchema, Text
from trigpoint_server.erasure import erasures, patients
from trigpoint_server.erasure.erasures import StartedErasure, UnfinishedErasure
from trigpoint_server.erasure.patients import PatientMatches
from trigpoint_server.erasure.preview import Erasure

router = APIRouter(tags=["erasure"])


class SearchIn(RequestSchema):
    text: Annotated[Text, StringConstraints(max_length=200)]


@router.post("/patient-searches")
def search_patients(actor: Admin, session: Transaction, body: SearchIn) -> PatientMatches:
    """In every project, by any words of a name, an id or a file's name."""
    return patients.search_patients(session, actor, body.text)


Key = Annotated[Text, StringConstraints(strip_whitespace=False)]


class PreviewIn(RequestSchema):
    patient: Key
    """As a search gives it."""
    also: list[Key] = Field(default=[], max_length=1000)
    """Those of the preview's `related` that are the same person, and go too."""


@router.post("/projects/{slug}/erasure-previews")
def preview_erasure(actor: Admin, installation: Context, slug: str, body: PreviewIn) -> Erasure:
    """Changes nothing. 409 for an id that two patients share."""
    return erasures.preview_erasure(installation, actor, slug, [body.patient, *body.also])


class ErasureIn(PreviewIn):
    wait: bool = True
    """False answers at once, and leaves the work to a worker."""


@router.post("/projects/{slug}/erasures", responses={202: {"model": StartedErasure}})
def erase_patient(
    actor: Admin, installation: Context, slug: str, body: ErasureIn, response: Response
) -> StartedErasure:
    """For good. 200 once it is finished, and 202 while its job goes on.

    409 for an id that two patients share, and while a training, or a job of the patient's, is running.
    """
    erasure = erasures.erase_patient(installation, actor, slug, [body.patient, *body.also], body.wait)
    if not erasure.finished:
        response.status_code = HTTPStatus.ACCEPTED
    return erasure


@router.get("/unfinished-erasures")
def list_unfinished_erasures(actor: Admin, session: Transaction) -> Page[UnfinishedErasure]:
    """In every project. All are on one page."""
    return Page(items=erasures.unfinished_erasures(session), next=None)
