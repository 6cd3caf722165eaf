"""What admins do over HTTP."""

import numpy as np
import pytest

from harness.dicoms import dicom_bytes, dicom_dataset
from trigpoint_server.jobs import leases


def edit(client, account_id, **change):
    return client.patch(f"/api/v1/accounts/{account_id}", json=change)


@pytest.mark.sql
def test_a_disabled_person_is_out_at_once_and_can_be_let_back(site):
    person = site.person("someone")
    edit(site.admin, person.id, disabled=True).raise_for_status()
    assert person.get("/api/v1/me").status_code == 401
    assert person.post("/api/v1/login", json=person.login).status_code == 401

    edit(site.admin, person.id, disabled=False, role="viewer", password="a new password").raise_for_status()
    assert person.post("/api/v1/login", json=person.login).status_code == 401
    again = person.post("/api/v1/login", json=person.login | {"password": "a new password"})
    assert again.json()["role"] == "viewer"
    assert "a new password" not in str(site.get("/audit"))


@pytest.mark.sql
@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"disabled": True}, 409),
        ({"role": "viewer"}, 409),
        ({"projects": ["none"]}, 404),
        ({"password": "short"}, 422),
        ({"disable": True}, 422),
    ],
)
def test_an_admin_cannot_lock_themselves_out_and_a_bad_change_changes_nothing(site, change, status):
    admin = site.person("chief", "admin")
    before = site.get("/accounts")
    assert edit(admin, admin.id, **{"projects": []} | change).status_code == status
    assert site.get("/accounts") == before


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"protocol": "ml/trigpoint_ml/protocols/built_in/ceph19.yaml"}, "give either protocol"),
        ({}, "give either protocol"),
        ({"protocol_yaml": "name: [unclosed"}, "the protocol, line 1: not valid YAML"),
        ({"protocol": "ceph19", "slug": "No Slug"}, "is no slug"),
    ],
)
def test_a_project_needs_a_slug_and_a_sound_protocol(site, asked, cause):
    response = site.admin.post("/api/v1/projects", json={"slug": "new"} | asked)
    assert (response.status_code, cause in response.json()["detail"]) == (422, True)


@pytest.mark.sql
def test_a_stopped_job_stores_nothing_and_can_be_tried_again(site):
    site.release()
    site.stow(dicom_bytes(dicom_dataset(np.eye(60, 40, dtype=np.uint8))))
    (case,) = site.cases()
    with site.installation.transaction() as session:
        lease = leases.claim(session, 1)
    assert site.admin.post("/api/v1/jobs/1/retry").status_code == 409
    assert site.admin.post("/api/v1/jobs/1/cancellation").json()["error"] == "cancelled by admin"
    with pytest.raises(leases.LeaseLostError), site.installation.transaction() as session:
        leases.succeed(session, lease)
    assert site.case(case["id"])["state"] == "failed"

    assert site.admin.post("/api/v1/jobs/1/retry").status_code == 202
    site.work()
    assert len(site.case(case["id"])["landmarks"]) == 19
    assert site.admin.post("/api/v1/jobs/1/retry").status_code == 409
    assert site.admin.post("/api/v1/jobs/2/cancellation").status_code == 409
