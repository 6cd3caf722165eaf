"""A program written against a release keeps working, and what users stored opens whole in every later one."""

import copy
import csv
import json
import tarfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from harness.service import environment
from tests.cli.test_experiments import run
from tests.promises.interface import breaks, todays_interface
from tests.promises.keep import DESTINATION_SECRET, KEPT, LOGIN, answer
from tests.server.stored import all_bytes
from trigpoint_server.api.app import create_app
from trigpoint_server.core.settings import Settings
from trigpoint_server.delivery.secrets import decrypt_secret
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job
from trigpoint_server.models.pacs import Destination
from trigpoint_server.operations.upgrade import open_and_upgrade
from trigpoint_worker.runner import run_job

SAMPLES = sorted(KEPT.glob("*.tar.xz"))


def has_backup(sample):
    with tarfile.open(sample) as archive:
        return "./backup" in archive.getnames()


def each_of(samples):
    return pytest.mark.parametrize("sample", samples, indirect=True, ids=lambda path: path.name)


@pytest.fixture
def sample(request, tmp_path, monkeypatch):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setattr("os.environ", environment(home=tmp_path / "home", device="cpu"))
    return tmp_path


@pytest.fixture(scope="module")
def today():
    return todays_interface()


def as_far_as(old, new):
    """`new` without the fields that have been added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: as_far_as(old[name], value) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def assert_whole(sample, settings):
    expected = json.loads((sample / "expected.json").read_text())
    installation = open_and_upgrade(settings)
    with installation.transaction() as session:
        upgrades = session.scalars(select(Job.id).where(Job.kind == JobKind.REREAD)).all()
    for job_id in upgrades:
        run_job(installation, job_id)
    headers = {"Authorization": f"Bearer {expected['token']}"}
    with TestClient(create_app(installation), headers=headers) as client:
        for address, before in expected["answers"].items():
            given = answer(client, address)
            if "/audit" in address or address.endswith("/jobs"):
                given["items"] = given["items"][-len(before["items"]) :]
            if address.endswith("/flag-policy"):
                before["rule"] = "risk-control"  # The project never chose one, so it follows the default.
            if address.endswith("/jobs"):
                given["items"] = [job for job in given["items"] if job["kind"] != "refresh"]
            assert as_far_as(before, given) == before, address
        client.post("/api/v1/login", json=LOGIN).raise_for_status()
    with installation.transaction() as session:
        assert (
            decrypt_secret(settings, session.scalars(select(Destination.secret)).one()) == DESTINATION_SECRET
        )
    installation.engine.dispose()
    assert DESTINATION_SECRET.encode() not in all_bytes(installation)


def test_there_is_a_sample_of_each_format():
    assert any(map(has_backup, SAMPLES))


@each_of(SAMPLES)
def test_a_data_folder_opens_whole(sample):
    assert_whole(sample, Settings())


@each_of(list(filter(has_backup, SAMPLES)))
def test_a_backup_restores_whole(sample, monkeypatch):
    key = (sample / "home" / "secret.key").read_text()
    monkeypatch.setattr("os.environ", environment(home=sample / "restored", secret_key=key))
    run("restore", sample / "backup")
    assert_whole(sample, Settings())


@each_of(SAMPLES)
def test_a_model_predicts_as_it_did(sample, monkeypatch):
    monkeypatch.setattr(
        "trigpoint_ml.engine.precision.has_bfloat16", lambda device: True
    )  # as `keep` predicted
    run("predict", sample / "model", sample / "images", "--out", sample / "again.csv")
    before, after = (
        list(csv.DictReader((sample / name).read_text().splitlines()))
        for name in ("predictions.csv", "again.csv")
    )
    assert len(before) == 9
    for old, new in zip(before, after, strict=True):
        assert set(old) <= set(new)
        assert (new["image"], new["landmark"]) == (old["image"], old["landmark"])
        # Another processor rounds otherwise.
        assert [float(new[each]) for each in "xy"] == pytest.approx(
            [float(old[each]) for each in "xy"], abs=0.2
        )
        for each in ("uncertainty", "cov_xx", "cov_yy", "region_scale"):
            assert float(new[each]) == pytest.approx(float(old[each]), rel=0.25), each


@each_of(SAMPLES)
def test_routes_commands_and_settings_still_serve_old_programs(sample, today):
    assert breaks(json.loads((sample / "interface.json").read_text()), today) == []


def schema(interface, name):
    return interface["openapi"]["components"]["schemas"][name]


@pytest.mark.parametrize(
    ("change", "is_break"),
    [
        (lambda new: new["openapi"]["paths"].pop("/api/v1/me"), True),
        (lambda new: schema(new, "UserOut")["properties"].pop("role"), True),
        (lambda new: schema(new, "UserOut")["properties"].update(name={"type": "integer"}), True),
        (
            lambda new: schema(new, "EventOut")["properties"].update(
                id={"anyOf": [{"type": "integer"}, {"type": "null"}]}
            ),
            True,
        ),
        (lambda new: schema(new, "TokenIn")["required"].append("projects"), True),
        (lambda new: schema(new, "TokenIn")["properties"]["name"].update(maxLength=5), True),
        (lambda new: schema(new, "Role")["enum"].remove("sender"), True),
        (lambda new: new["commands"]["trigpoint train"]["properties"].pop("--steps"), True),
        (lambda new: new["commands"]["trigpoint train"]["properties"]["--preset"]["enum"].pop(), True),
        (lambda new: new["commands"].pop("trigpoint user add"), True),
        (lambda new: new["commands"]["TRIGPOINT_*"]["properties"].pop("home"), True),
        (lambda new: schema(new, "Angle").update(properties={"turn": {}}, required=["turn"]), True),
        (lambda new: schema(new, "UserOut")["properties"].update(more={"type": "string"}), False),
        (lambda new: schema(new, "TokenIn")["required"].remove("role"), False),
        (lambda new: schema(new, "Role")["enum"].append("another"), False),
    ],
)
def test_a_break_is_told_from_an_addition(today, change, is_break):
    new = copy.deepcopy(today)
    change(new)
    assert bool(breaks(today, new)) == is_break


def test_the_manual_shows_every_command_and_setting_that_is_promised(today):
    manual = " ".join(page.read_text() for page in Path(__file__).parents[2].glob("docs/*.md"))
    commands = today["commands"]
    settings = [f"TRIGPOINT_{name.upper()}" for name in commands["TRIGPOINT_*"]["properties"]]
    promised = [*(name for name in commands if name.startswith("trigpoint ")), *settings]
    assert [name for name in promised if name not in manual] == []
