from trigpoint_ml.progress import Progress
from trigpoint_server.cases.predictions import store_prediction
from trigpoint_server.cases.states import Change
from trigpoint_server.cases.tables import Case
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.releases.active import active_release
from trigpoint_server.studies.pixels import stored_pixels
from trigpoint_worker.models import model_of


def predict_case(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    with installation.transaction() as session:
        case = session.get_one(Case, lease.job.case_id)
        flagging = case.project.flagging
        release = active_release(session, case.project_id)
        if not (release and case.allows(Change.PREDICTED)):
            leases.succeed(session, lease)
            return

    pixels = stored_pixels(installation.store, case.image, case.frame)
    model = model_of(installation, release)
    estimates = model.predict(pixels, case.image.spacing, flagging.policy(model.card.risk_table))

    with installation.transaction() as session:
        store_prediction(session, case.id, release.id, case.image.spacing, flagging, estimates)
        leases.succeed(session, lease, release_id=release.id)
