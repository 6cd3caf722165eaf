import pytest
from alembic import command
from sqlalchemy import MetaData, Table, select

from trigpoint_server.core.database import alembic_config, changing_schema, connect, migrate
from trigpoint_server.models.base import now
from trigpoint_server.models.jobs import Job
from trigpoint_server.models.releases import ReleaseExample, Training

pytestmark = pytest.mark.sql


def test_a_release_from_the_first_schema_keeps_its_examples(tmp_path, request, database_url):
    server = database_url and request.getfixturevalue("postgres")
    engine = connect(server.url(server.new_database()) if server else f"sqlite:///{tmp_path}/old.db")
    training = {"project_id": 1, "kind": "train", "progress": 1, "attempts": 1, "sent_at": now()}
    picture = {"file_checksum": "", "pixel_checksum": "", "width": 1, "height": 1, "frames": 1}
    documents = {"files": {}, "settings": {}, "report": {}, "interval_factors": {}}
    counts = {"frame": 1, "revision": 0, "touched": False, "flags": 0, "risk": 0}
    rows = [
        ("projects", {"slug": "old", "protocol": {}, "flagging": {}, "synthetic": False}),
        ("patients", {"project_id": 1, "key": "one", "split_by_lot": False}),
        ("images", {"project_id": 1, "patient_id": 1, "search_text": ""} | picture),
        ("cases", {"project_id": 1, "image_id": 1, "state": "signed"} | counts),
        ("releases", {"project_id": 1, "number": 1, "state": "active"} | documents),
        ("jobs", training | {"state": "failed"}),
        ("jobs", training | {"state": "succeeded", "release_id": 1}),
        ("release_examples", {"release_id": 1, "case_id": 1, "split": "train", "points": {"sella": [1, 2]}}),
    ]
    with changing_schema(engine) as connection:
        command.upgrade(alembic_config(connection), "0001")
        for name, values in rows:
            connection.execute(
                Table(name, MetaData(), autoload_with=connection).insert(), values | {"created_at": now()}
            )

    migrate(engine)

    with engine.connect() as connection:
        kept = connection.execute(
            select(Training.release_id, ReleaseExample.points).join(ReleaseExample)
        ).all()
        assert kept == [(1, {"sella": (1, 2)})]
        assert connection.scalars(select(Job.training_id).order_by(Job.id)).all() == [1, 2]
    engine.dispose()
