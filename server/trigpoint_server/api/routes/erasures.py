"""Finding and erasing patients.

The routes that name a patient are POSTs, so that no name or id stands in an address, which proxies log.
"""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field, StringConstraints

from trigpoint_server.api.dependencies import Admin, Context, Transaction
from trigpoint_server.api.paging import Page
from trigpoint_server.core.schemas import RequestSchema, Text
from trigpoint_server.erasure import erasure_requests, patients
from trigpoint_server.erasure.erasure_requests import StartedErasure, UnfinishedErasure
from trigpoint_server.erasure.patients import PatientMatches
from trigpoint_server.erasure.preview import Erasure

router = APIRouter(tags=["Erasure"])


class PatientSearchIn(RequestSchema):
    text: Annotated[Text, StringConstraints(max_length=200)]


@router.post("/patient-searches")
def search_patients(actor: Admin, session: Transaction, body: PatientSearchIn) -> PatientMatches:
    """Finds patients in every project, by any words of a name, an id or a file's name.

    It also finds a name that a correction replaced. Two people under one id are given as `4711#12` and
    `4711#15`.
    """
    return patients.search_patients(session, actor, body.text)


PatientKey = Annotated[Text, StringConstraints(strip_whitespace=False)]


class ErasurePreviewIn(RequestSchema):
    patient: PatientKey
    """The patient, as a search gives it."""
    also: list[PatientKey] = Field(default=[], max_length=1000)
    """The patients in the preview's `related` who are the same person, and are erased too."""


@router.post("/projects/{slug}/erasure-previews")
def preview_erasure(actor: Admin, installation: Context, slug: str, body: ErasurePreviewIn) -> Erasure:
    """Lists all that an erasure would remove, and changes nothing. Answers 409 for an id of two patients.

    `related` lists who may be the same person. They stay unless they are named in `also`.

    | `relation` | The related patient has |
    |---|---|
    | `same_id` | the same id, with another issuer or none |
    | `same_id_other_person` | the same id, with another name or birth date |
    | `same_name` | the same name and birth date |
    | `same_pixels` | an image with the same stored pixels |
    | `file_name` | a file whose name holds this patient's full name or id |
    | `earlier_name` | the name under which an image of this patient was first sent |
    """
    return erasure_requests.preview_erasure(installation, actor, slug, [body.patient, *body.also])


class ErasureIn(ErasurePreviewIn):
    wait: bool = True
    """With false, the response comes at once, and a worker does the erasure."""


@router.post("/projects/{slug}/erasures", responses={202: {"model": StartedErasure}})
def erase_patient(
    actor: Admin, installation: Context, slug: str, body: ErasureIn, response: Response
) -> StartedErasure:
    """Erases a patient from the project for good, and answers 200 once that is `finished`.

    Answers 202, and leaves the rest to a worker, if `wait` is false or if a long read of SQLite or an outage
    of the store holds it up. Answers 409 for an id of two patients, and while a training or one of the
    patient's jobs runs. A request that meets one of the patient's cases as it goes gets 404 or 409.
    """
    erasure = erasure_requests.erase_patient(installation, actor, slug, [body.patient, *body.also], body.wait)
    if not erasure.finished:
        response.status_code = HTTPStatus.ACCEPTED
    return erasure


@router.get("/unfinished-erasures")
def list_unfinished_erasures(_: Admin, session: Transaction) -> Page[UnfinishedErasure]:
    """Lists the unfinished erasures of every project, all on one page."""
    return Page(items=erasure_requests.unfinished_erasures(session), next=None)
