"""All are POSTs, so that no name or id stands in an address, which proxies log."""

from fastapi import APIRouter

from trigpoint_server.accounts.access import Admin
from trigpoint_server.erasure import finding, service
from trigpoint_server.erasure.schemas import Erasure, ErasureIn, Matches, SearchIn
from trigpoint_server.web.dependencies import Here, Transaction

router = APIRouter(tags=["erasure"])


@router.post("/patient-searches")
def search_patients(actor: Admin, session: Transaction, body: SearchIn) -> Matches:
    """In every project, by any words of a name, an id or a file's name."""
    return finding.search(session, actor, body.text)


@router.post("/projects/{slug}/erasure-previews")
def preview_erasure(actor: Admin, installation: Here, slug: str, body: ErasureIn) -> Erasure:
    """Changes nothing."""
    return service.preview_erasure(installation, actor, slug, body.patient)


@router.post("/projects/{slug}/erasures")
def erase_patient(actor: Admin, installation: Here, slug: str, body: ErasureIn) -> Erasure:
    """For good. 409 while a training, or a job of the patient's, is running."""
    return service.erase_patient(installation, actor, slug, body.patient)
