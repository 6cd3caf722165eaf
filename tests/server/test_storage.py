import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from trigpoint_ml.errors import InputError
from trigpoint_server.app import create_app
from trigpoint_server.database import migrate
from trigpoint_server.store import Store
from trigpoint_server.tables import Base


def test_the_migrations_make_the_tables_that_the_code_expects(site):
    with site.installation.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_from_a_later_version_is_left_alone(site):
    with site.installation.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer"):
        migrate(site.installation.engine)


@pytest.mark.parametrize("scheme", ["", "file://", "memory://"])
def test_the_store_gives_back_what_it_took_by_checksum(tmp_path, scheme):
    store, source = Store(f"{scheme}{tmp_path}/store"), tmp_path / "file"
    source.write_bytes(b"pixels")

    assert store.put(source) == store.put(source) == hashlib.sha256(b"pixels").hexdigest()
    with store.local_path(store.put(source)) as path:
        assert path.read_bytes() == b"pixels"


def test_the_front_ends_types_come_from_todays_routes():
    kept = json.loads((Path(__file__).parents[2] / "frontend" / "openapi.json").read_text())
    assert kept == create_app(None).openapi(), "run `make openapi`"


def test_neither_the_web_process_nor_the_worker_that_delivers_loads_torch():
    modules = "trigpoint.main, trigpoint.serving, trigpoint.demo.preparing, trigpoint_worker.supervisor"
    modules += ", trigpoint_worker.consumer, trigpoint_worker.delivering"
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True
    )
    assert "fastapi" in loaded.split()
    assert "torch" not in loaded.split()
