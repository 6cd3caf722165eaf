"""Cases whose predictions a test writes itself, so that what monitoring should say is known."""

import numpy as np

from harness.dicoms import dicom_bytes, dicom_dataset
from harness.reports import as_moved
from trigpoint_ml.protocols.protocol import load_protocol
from trigpoint_ml.uncertainty.estimate import Estimate, FlagReason, Region
from trigpoint_server.cases.predictions import PredictionInputs
from trigpoint_server.cases.workflow.predictions import store_prediction
from trigpoint_server.models.cases import Case
from trigpoint_server.projects import active_release

NAMES = load_protocol("ceph19").names
MM_A_PIXEL = 0.5
# Digits that nothing else in an answer has.
PREDICTED = {name: (10.171717 + 2 * index, 20.171717 + index**2 / 10) for index, name in enumerate(NAMES)}
# A circle of 2 mm.
REGION = Region(cov_xx=4, cov_xy=0, cov_yy=4, scale=4)
# Under this policy, the bins that a test gives decide the flags.
TOP_BIN = {"rule": "top-bin", "doubtful_classes": False}


def estimates(in_top_bin=2, uncertainty=0.0313131):
    """The first landmarks are in the top bin and flagged, and the others in bin 1."""
    return [
        Estimate(name=name, x=x, y=y, uncertainty=uncertainty, region=REGION, bin=1).model_copy(
            update={"bin": 5, "flagged": True, "reason": FlagReason.TOP_BIN} if index < in_top_bin else {}
        )
        for index, (name, (x, y)) in enumerate(PREDICTED.items())
    ]


def start(site, model=None):
    site.release(model)
    site.admin.put("/api/v1/projects/ceph/flag-policy", json=TOP_BIN).raise_for_status()
    return site


def arrive(site, said=None, count=1, **attributes):
    """Posts images, each of a new patient, stores these predictions for them, and gives their cases' ids."""
    first = len(site.rows(Case)) + 1
    ids, files = range(first, first + count), []
    for number in ids:
        noise = np.random.default_rng(number).integers(0, 255, (80, 80), np.uint8)
        own = {"PatientID": f"patient {number}", "PixelSpacing": [MM_A_PIXEL] * 2} | attributes
        files.append(dicom_bytes(dicom_dataset(noise, **own)))
    site.stow(*files).raise_for_status()
    with site.installation.transaction() as session:
        for case_id, own in zip(ids, said or [estimates()] * count, strict=True):
            case, release = session.get_one(Case, case_id), active_release(session, site.project.id)
            store_prediction(session, case, PredictionInputs.of(case, release), own)
    return list(ids)


def set_share(site, share):
    site.admin.put("/api/v1/projects/ceph/blind-share", json={"share": share}).raise_for_status()


def tracing(off_mm=0.0, **own_mm):
    """Every landmark, this far to the right of its prediction."""
    return as_moved(
        {name: (x + own_mm.get(name, off_mm) / MM_A_PIXEL, y) for name, (x, y) in PREDICTED.items()}
    )


def read(client, case_id):
    return client.get(f"/api/v1/cases/{case_id}").raise_for_status().json()


def save(client, case_id, landmarks, sign=False):
    body = {"revision": read(client, case_id)["revision"], "landmarks": landmarks, "sign": sign}
    return client.put(f"/api/v1/cases/{case_id}/review", json=body)


def ask(client, case_id, **more):
    body = {"revision": read(client, case_id)["revision"], **more}
    return client.post(f"/api/v1/cases/{case_id}/second-opinion", json=body)


def confirmed(*names):
    return [{"name": name, "status": "confirmed"} for name in names]
