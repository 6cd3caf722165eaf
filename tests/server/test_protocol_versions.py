"""A protocol changes by versions, and each signature keeps its own."""

import pytest

from trigpoint_ml.protocols.protocol import load_protocol
from trigpoint_server.cases.protocol_versions import add_protocol_version
from trigpoint_server.core.errors import RequestError
from trigpoint_server.core.permissions import OPERATOR
from trigpoint_server.models.projects import Project


def next_version(site, protocol):
    with site.installation.transaction() as session:
        add_protocol_version(session, OPERATOR, session.get_one(Project, site.project.id), protocol)


@pytest.mark.sql
def test_a_signed_case_keeps_its_version_until_it_is_amended(site, case, new_heads):
    signed, waiting = site.sign(case), site.add_case(new_heads.paths[1].read_bytes())
    protocol = site.project.protocol
    next_version(site, protocol.model_copy(update={"measurements": protocol.measurements[:1]}))

    after = site.case(signed["id"])
    assert after | {"protocol": None} == signed
    assert len(after["protocol"]["measurements"]) == len(protocol.measurements)
    assert [each["id"] for each in site.cases(only="earlier_protocol")] == [signed["id"]]
    assert site.review(waiting).status_code == 409
    assert len(site.case(waiting["id"])["measurements"]) == 1
    assert [site.get(f"/releases/{each}")["protocol_version"] for each in (1, site.release())] == [1, 2]

    body = {"revision": signed["revision"], "reason": "New norms"}
    site.sign(site.admin.post(f"/api/v1/cases/{signed['id']}/amendment", json=body).json())
    report = site.get(f"/cases/{signed['id']}/findings")
    assert (report["findings"]["protocol_version"], site.cases(only="earlier_protocol")) == (2, [])
    assert "The protocol went from version 1 to 2." in report["signers"][-1]["changes"]


def test_a_version_has_the_same_landmarks(site):
    with pytest.raises(RequestError, match="same landmarks"):
        next_version(site, load_protocol("cardiac-sa"))
