from trigpoint_ml.devices import choose_device
from trigpoint_ml.model.vetting import vet_model
from trigpoint_ml.progress import Progress
from trigpoint_server.installation import Installation
from trigpoint_server.jobs import leases
from trigpoint_server.releases.files import model_folder
from trigpoint_worker.comparing import add_candidate


def vet_upload(installation: Installation, lease: leases.Lease, progress: Progress) -> None:
    assert lease.job.files
    progress.report(0, "Trying the model")
    with model_folder(installation, lease.job.files, "the upload") as folder:
        model = vet_model(folder, choose_device(installation.settings.device))
        add_candidate(installation, lease, model, folder, progress)
