"""The whole cluster, end to end: docker-compose.yml's commands on PostgreSQL, Redis and S3, behind TLS."""

import json
import re

import httpx
import pytest
from pydicom import dcmread

from harness.service import open_cases, post, wait_for
from tests.compose import FILE, Cluster, compose_config
from tests.peers import web_peer
from tests.proxy import tls_proxy
from tests.server.test_operations import scrape

SECRETS = dict.fromkeys(["POSTGRES_PASSWORD", "REDIS_PASSWORD", "TRIGPOINT_SECRET_KEY"], "given")
LOGIN = {"name": "reviewer", "password": "a password for tests"}


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    refusal = compose_config(SECRETS | {secret: ""})
    assert (refusal.returncode != 0, secret in refusal.stderr) == (True, True)


def test_only_the_web_port_is_open_and_nothing_of_ours_runs_as_root():
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    ports = {
        name: [each["host_ip"] for each in own["ports"]] for name, own in services.items() if "ports" in own
    }
    assert ports == {"web": ["127.0.0.1"]}
    assert {name for name, own in services.items() if "healthcheck" not in own} == {"migrate"}

    dockerfile = FILE.with_name("Dockerfile").read_text()
    assert re.findall(r"^USER (.*)", dockerfile.rpartition("\nFROM ")[2], re.MULTILINE) == ["10001:10001"]
    assert f" AS {services['train-gpu']['build']['args']['DEVICE']}\n" in dockerfile


@pytest.mark.parametrize("chosen", [{}, {"TRIGPOINT_SUBNET": "10.20.30.0/24"}])
def test_forwarded_headers_are_believed_only_from_the_clusters_own_network(chosen):
    config = json.loads(compose_config(SECRETS | chosen).stdout)
    (network,) = config["networks"]["default"]["ipam"]["config"]
    assert config["services"]["web"]["environment"]["TRIGPOINT_TRUSTED_PROXIES"] == network["subnet"]
    assert network["subnet"] == chosen.get("TRIGPOINT_SUBNET", "172.29.84.0/24")


@pytest.mark.slow
def test_an_image_goes_through_the_whole_cluster(tmp_path, tiny_model, new_heads):
    with Cluster(tmp_path) as cluster, web_peer() as pacs:
        cluster.start_servers()
        assert cluster.is_healthy("postgres")
        assert cluster.is_healthy("redis")
        cluster.run("migrate")
        assert not cluster.is_healthy("predict")
        ports = [cluster.start(service) for service in ("web", "web", "predict", "train")][:2]
        token = cluster.run("web", "trigpoint", "token", "add", "admin", "--role", "admin").strip()
        wait_for(lambda: all(log.read_text() for log in cluster.logs))
        assert all(cluster.is_healthy("web", port) for port in ports)
        url, trust = cluster.enter_context(tls_proxy(tmp_path / "proxy", ports))
        admin, person = (
            cluster.enter_context(httpx.Client(base_url=url, verify=trust, headers=headers, timeout=60))
            for headers in (
                {"Authorization": f"Bearer {token}"},
                {"Origin": url, "X-Forwarded-For": "192.0.2.1"},
            )
        )

        for path, body in {
            "projects": {"slug": "ceph", "protocol": "ceph19"},
            "users": LOGIN | {"role": "reviewer", "projects": ["ceph"]},
            "projects/ceph/destinations": {
                "name": "PACS",
                "target": {"kind": "dicomweb", "url": pacs.url},
                "secret": "for-the-pacs",
            },
        }.items():
            admin.post(f"/api/v1/{path}", json=body).raise_for_status()
        cluster.run("web", "trigpoint", "release", "add", "ceph", tiny_model, "--activate")
        post(admin, new_heads.paths[0])
        (listed,) = wait_for(lambda: open_cases(admin))

        login = log_in_over_tls(person, admin)
        sign(person, listed["id"])
        wait_for(lambda: admin.get("/api/v1/projects/ceph/deliveries?state=succeeded").json()["items"])
        assert [each.headers["Authorization"] for each in pacs.requests] == ["Bearer for-the-pacs"]

        image = dcmread(new_heads.paths[0])
        (study,) = person.get("/dicomweb/ceph/studies", params={"PatientID": image.PatientID}).json()
        (address,) = study["00081190"]["Value"]
        assert address == f"{url}/dicomweb/ceph/studies/{image.StudyInstanceUID}"
        assert new_heads.paths[0].read_bytes() in person.get(address).content

        guesses = [person.post("/api/v1/login", json={"name": "x", "password": "x"}) for _ in range(6)]
        assert [each.status_code for each in guesses] == [401] * 5 + [429]
        wait_for(lambda: scrape(admin).get(("request_seconds_count", "log_in", "401")) == 5)
        wait_for(lambda: scrape(admin)["workers", "train"] == 1)
        assert cluster.is_healthy("train")
        assert "1 predict, 1 train, 1 deliver" in cluster.run(
            "web", "trigpoint", "check", "broker", "store", "workers", "key"
        )
        erasure = admin.post("/api/v1/projects/ceph/erasures", json={"patient": image.PatientID})
        assert (erasure.json()["delivered_to"], person.get(address).status_code) == (["PACS"], 404)

    logs = [path.read_text() for path in (*cluster.logs, *(tmp_path / "proxy").glob("*.log"))]
    lines = [
        json.loads(line)
        for log in logs
        for line in log.splitlines()
        if not line.startswith(("Serving", "Taking"))
    ]
    assert len({line["process"] for line in lines if line.get("route") == "log_in"}) == 2
    assert sum(line.get("request_id") == login.headers["X-Request-ID"] for line in lines) == 2
    private = [image.PatientID, str(image.PatientName), image.StudyInstanceUID, image.SOPInstanceUID, token]
    assert [each for each in [*private, *map(cluster.variables.get, SECRETS)] if each in "".join(logs)] == []


def log_in_over_tls(person, admin):
    login = person.post("/api/v1/login", json=LOGIN).raise_for_status()
    assert all("; Secure" in each for each in login.headers.get_list("Set-Cookie"))
    assert "__Host-trigpoint_login" in login.cookies
    assert "Strict-Transport-Security" in login.headers
    (event,) = admin.get("/api/v1/audit?action=login.").json()["items"]
    assert event["details"] == {"address": "127.0.0.1"}
    return login


def sign(person, case_id):
    case = person.get(f"/api/v1/cases/{case_id}").json()
    confirmed = [{"name": each["name"], "status": "confirmed"} for each in case["landmarks"]]
    review = {"revision": case["revision"], "landmarks": confirmed, "sign": True}
    assert person.put(f"/api/v1/cases/{case_id}/review", json=review).json()["state"] == "signed"
