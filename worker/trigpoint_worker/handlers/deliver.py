"""Writing a signed report's files, and sending them to a destination."""

from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_ml.progress import Progress
from trigpoint_server.audit.events import record
from trigpoint_server.core.permissions import WORKER
from trigpoint_server.delivery.deliveries import count_unconnected_attempt, pause_destination
from trigpoint_server.delivery.destinations import send_files
from trigpoint_server.delivery.dicom.results import write_results
from trigpoint_server.delivery.kinds import webhook
from trigpoint_server.delivery.secrets import decrypt_secret
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.models.cases import Report
from trigpoint_server.models.jobs import Job, JobKind
from trigpoint_server.models.pacs import Destination, GoneError, UnconnectedError, UndeliveredError, Webhook


def write_report(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    assert lease.job.report_id
    write_results(installation, lease.job.report_id)


def deliver(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    """Sends a signature, or its withdrawal."""
    job, is_withdrawal = lease.job, lease.job.kind is JobKind.WITHDRAW
    assert job.report_id
    # Its own job may still wait, and whoever hears of a report must be able to fetch it.
    write_results(installation, job.report_id)
    with installation.transaction() as session:
        destination = session.get_one(Destination, job.destination_id)
        report = session.get_one(Report, job.report_id)
        # A withdrawal, or the destination's removal, ends the job. This is the last moment to notice.
        leases.renew(session, lease, 0.0, None)
        if is_withdrawal:
            event, results = webhook.withdrawn_case(report), report.rejection_notes[-1:]
        else:
            event, results = webhook.signed_case(report), report.signed_results
    if destination.switched_off:
        raise InputError("the webhook is switched off, since it answered with status 410")

    try:
        secret = decrypt_secret(installation.settings, destination.secret)
        if isinstance(destination.target, Webhook):
            assert secret
            webhook.send(destination.target, secret, event)
        else:
            files = [_read(installation, each.file_checksum) for each in results]
            send_files(destination.target, secret, files)
    except UndeliveredError as error:
        with installation.transaction() as session:
            _follow_failure(session, lease, error)
        return
    with installation.transaction() as session:
        leases.succeed(session, lease)
        action = "report.withdrawal_delivered" if is_withdrawal else "report.delivered"
        record(session, WORKER, action, report.case, destination=destination.name, job=job.id)


def _follow_failure(session: Session, lease: leases.Lease, error: UndeliveredError) -> None:
    destination = session.get_one(Destination, lease.job.destination_id)
    if isinstance(error, GoneError):
        leases.fail(session, lease, f"{error}, so it is switched off")
        destination.switched_off = True
        record(session, WORKER, "destination.switched_off", destination)
        return
    leases.retry_later(session, lease, str(error))
    if isinstance(error, UnconnectedError):
        count_unconnected_attempt(session.get_one(Job, lease.job.id))
    if error.not_before:
        pause_destination(session, destination.id, error.not_before)


def _read(installation: Installation, checksum: str | None) -> bytes:
    assert checksum
    with installation.store.local_path(checksum) as path:
        return path.read_bytes()
