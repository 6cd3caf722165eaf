from trigpoint_ml.errors import InputError
from trigpoint_ml.progress import Progress
from trigpoint_server.accounts.actor import WORKER
from trigpoint_server.audit.service import record
from trigpoint_server.deliveries import webhook
from trigpoint_server.deliveries.sealing import unseal
from trigpoint_server.deliveries.sending import send_files
from trigpoint_server.deliveries.tables import Destination
from trigpoint_server.deliveries.targets import UndeliveredError, Webhook
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.results.tables import Report
from trigpoint_server.results.writing import write_results


def write_report(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    assert lease.job.report_id
    write_results(installation, lease.job.report_id)
    with installation.transaction() as session:
        leases.succeed(session, lease)


def deliver(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    job = lease.job
    assert job.report_id
    # Its own job may still wait, and whoever hears of a report must be able to fetch it.
    write_results(installation, job.report_id)
    with installation.transaction() as session:
        destination = session.get_one(Destination, job.destination_id)
        report = session.get_one(Report, job.report_id)
        event, results = webhook.signed_case(report), report.results
    if destination.removed:
        raise InputError("its destination has been removed")

    try:
        secret = unseal(installation.settings, destination.secret)
        if isinstance(destination.target, Webhook):
            assert secret
            webhook.send(destination.target, secret, event)
        else:
            files = [_read(installation, each.file_checksum) for each in results]
            send_files(destination.target, secret, files)
    except UndeliveredError as error:
        with installation.transaction() as session:
            leases.try_later(session, lease, str(error))
        return
    with installation.transaction() as session:
        leases.succeed(session, lease)
        record(session, WORKER, "report.delivered", report.case, destination=destination.name, job=job.id)


def _read(installation: Installation, checksum: str | None) -> bytes:
    assert checksum
    with installation.store.local_path(checksum) as path:
        return path.read_bytes()
