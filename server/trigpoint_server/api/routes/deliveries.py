from functools import partial

from fastapi import APIRouter

from trigpoint_server.api.dependencies import Admin, Context, Id, Reader, Transaction
from trigpoint_server.api.paging import Page, Paging
from trigpoint_server.audit.events import record
from trigpoint_server.cases.lookup import get_case
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.core.settings import Settings
from trigpoint_server.delivery import deliveries, destinations, status
from trigpoint_server.delivery.deliveries import resend_all
from trigpoint_server.delivery.destinations import DestinationCheck, DestinationIn, check_destination
from trigpoint_server.delivery.kinds import Target
from trigpoint_server.delivery.status import DeliveryOut, DeliveryProblem
from trigpoint_server.jobs.queue import get_job
from trigpoint_server.models.jobs import Job, JobState
from trigpoint_server.models.pacs import Destination
from trigpoint_server.projects import get_project

router = APIRouter(tags=["deliveries"])


class DestinationOut(ResponseSchema):
    id: int
    name: str
    target: Target
    has_secret: bool
    switched_off: bool
    """A webhook that answered 410. Saving it, or sending a delivery again, switches it on."""


@router.get("/projects/{slug}/destinations")
def list_destinations(actor: Admin, session: Transaction, slug: str, paging: Paging) -> Page[DestinationOut]:
    own = destinations.destinations_of(get_project(session, actor, slug).id)
    return paging.read(session, own, [Destination.id.asc()], DestinationOut.model_validate)


class SavedDestination(DestinationOut):
    signing_key: str | None = None
    """Of a webhook that is new, or has a new address. It cannot be shown again."""


@router.post("/projects/{slug}/destinations", status_code=201)
def add_destination(
    actor: Admin, installation: Context, session: Transaction, slug: str, body: DestinationIn
) -> SavedDestination:
    """It gets the cases that are signed from now on."""
    settings, project = installation.settings, get_project(session, actor, slug)
    return _saved(settings, destinations.add_destination(session, settings, actor, project, body), None)


@router.put("/destinations/{destination_id}")
def change_destination(
    actor: Admin, installation: Context, session: Transaction, destination_id: Id, body: DestinationIn
) -> SavedDestination:
    destination = destinations.get_destination(session, destination_id)
    before = destination.secret
    destinations.change_destination(session, installation.settings, actor, destination, body)
    return _saved(installation.settings, destination, before)


def _saved(settings: Settings, destination: Destination, secret_before: str | None) -> SavedDestination:
    key = destinations.new_signing_key(settings, destination, secret_before)
    return SavedDestination(**dict(DestinationOut.model_validate(destination)), signing_key=key)


@router.delete("/destinations/{destination_id}", status_code=204)
def remove_destination(actor: Admin, session: Transaction, destination_id: Id) -> None:
    """What still waits for it fails."""
    destinations.remove_destination(session, actor, destinations.get_destination(session, destination_id))


@router.post("/destinations/{destination_id}/test")
def test_destination(actor: Admin, installation: Context, destination_id: Id) -> DestinationCheck:
    """A search, a C-ECHO or a test event, with no patient data. 200 also when it does not work."""
    with installation.transaction() as session:
        destination = destinations.get_destination(session, destination_id)
        record(session, actor, "destination.tested", destination)
    return check_destination(installation.settings, destination)


@router.get("/projects/{slug}/deliveries")
def list_deliveries(
    actor: Admin, session: Transaction, slug: str, paging: Paging, state: JobState | None = None
) -> Page[DeliveryOut]:
    """Newest first. A failed one that was sent again gives way to the new one."""
    jobs = status.deliveries_of_project(get_project(session, actor, slug).id)
    if state:
        jobs = jobs.where(Job.state == state)
    return paging.read(session, jobs, [Job.id.desc()], partial(status.show_delivery, session))


@router.get("/cases/{case_id}/deliveries")
def list_case_deliveries(
    actor: Reader, session: Transaction, case_id: Id, paging: Paging
) -> Page[DeliveryOut]:
    """How the latest signature stands at each destination. It changes without the case's revision."""
    jobs = status.deliveries_of_case(get_case(session, actor, case_id).id)
    return paging.read(session, jobs, [Job.id.asc()], partial(status.show_delivery, session))


@router.get("/delivery-problems")
def list_delivery_problems(actor: Admin, session: Transaction) -> Page[DeliveryProblem]:
    """The destinations, in every project, that lack something. All are on one page."""
    return Page(items=status.delivery_problems(session), next=None)


@router.post("/destinations/{destination_id}/resending", status_code=204)
def resend_to_destination(actor: Admin, session: Transaction, destination_id: Id) -> None:
    """Tries now all that waits for it, and sends again all that has failed."""
    resend_all(session, actor, destinations.get_destination(session, destination_id))


@router.post("/deliveries/{job_id}/resending", status_code=202)
def resend_delivery(actor: Admin, session: Transaction, job_id: Id) -> DeliveryOut:
    """One that waits is tried now; one that has ended is sent again as a new job."""
    return status.show_delivery(
        session, deliveries.resend_delivery(session, actor, get_job(session, actor, job_id))
    )
