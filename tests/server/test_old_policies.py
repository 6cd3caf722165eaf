import pytest
from alembic import command
from sqlalchemy import MetaData, Table, select

from trigpoint_ml.protocols.protocol import load_protocol
from trigpoint_server.core.database import alembic_config, connect, migrate, schema_transaction
from trigpoint_server.models.base import now
from trigpoint_server.models.projects import Project
from trigpoint_server.models.releases import Release, Training

pytestmark = pytest.mark.sql

FIFTH = {"rule": "budget", "share": 0.2, "doubtful_classes": True}
HISTORIES = {
    "never chose": [FIFTH],
    "only turned classes off": [FIFTH, FIFTH | {"doubtful_classes": False}],
    "chose a twentieth": [FIFTH, FIFTH | {"share": 0.05}],
    "went back to a fifth": [FIFTH, FIFTH | {"rule": "top-bin"}, FIFTH],
}


def old_rows(protocol):
    for number, (slug, policies) in enumerate(HISTORIES.items(), start=1):
        yield "projects", {"slug": slug, "protocol": protocol, "flagging": policies[-1], "synthetic": False}
        for policy in policies[1:]:
            change = {"actor": "admin", "action": "project.flags_changed", "details": {"after": policy}}
            yield "audit_events", change | {"project_id": number}
    documents = {"files": {}, "settings": {}, "report": {}, "interval_factors": {}}
    for number in (1, 2):
        yield "releases", {"project_id": 1, "number": number, "state": "retired"} | documents
    failed = {"project_id": 1, "kind": "train", "state": "failed", "progress": 0, "attempts": 1}
    for number, error in enumerate(["there is nothing to train on: no image", "cancelled by admin"], start=1):
        yield "trainings", {"project_id": 1, "only_calibrates": False, "curves": {}, "done": 0, "seconds": 0}
        yield "jobs", failed | {"training_id": number, "error": error, "sent_at": now()}


def test_projects_that_never_chose_a_policy_get_the_new_default(tmp_path, request, database_url):
    server = database_url and request.getfixturevalue("postgres")
    engine = connect(server.url(server.new_database()) if server else f"sqlite:///{tmp_path}/old.db")
    protocol = load_protocol("cardiac-sa")
    with schema_transaction(engine) as connection:
        command.upgrade(alembic_config(connection), "0005")
        tables = MetaData()
        for name, values in old_rows(protocol.model_dump(mode="json")):
            connection.execute(
                Table(name, tables, autoload_with=connection).insert(), values | {"created_at": now()}
            )

    migrate(engine)

    with engine.connect() as connection:
        policies = connection.scalars(select(Project.flagging).order_by(Project.id))
        assert [(each.rule, each.share, each.doubtful_classes) for each in policies] == [
            ("risk-control", 0.2, True),
            ("risk-control", 0.2, False),
            ("budget", 0.05, True),
            ("budget", 0.2, True),
        ]
        assert set(connection.scalars(select(Project.blind_share))) == {0}
        assert connection.scalars(select(Release.protocol)).all() == [protocol] * 2
        assert connection.scalars(select(Training.lacks_labels).order_by(Training.id)).all() == [True, False]
    engine.dispose()
