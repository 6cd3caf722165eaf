"""The migrations against the database that the first release itself created."""

import tarfile

import pytest
from alembic import command
from sqlalchemy import inspect

from tests.promises.keep import KEPT
from trigpoint_server.core.database import alembic_config, connect, migrate, schema_transaction


@pytest.fixture
def released(tmp_path):
    with tarfile.open(KEPT / "0.1.0-schema-0005.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    engine = connect(f"sqlite:///{tmp_path}/home/trigpoint.db")
    yield engine
    engine.dispose()


def schema_of(engine):
    inspector = inspect(engine)

    def describe(table):
        columns = [
            (*map(str, (each["name"], each["type"], each["default"])), each["nullable"])
            for each in inspector.get_columns(table)
        ]
        indexes = [
            (each["name"], each["column_names"], each["unique"]) for each in inspector.get_indexes(table)
        ]
        constraints = [*inspector.get_foreign_keys(table), *inspector.get_unique_constraints(table)]
        return columns, sorted(indexes), sorted(constraints, key=lambda each: each["name"])

    return {table: describe(table) for table in inspector.get_table_names()}


def tables_with_unique_ids(engine):
    with engine.connect() as connection:
        return set(
            connection.exec_driver_sql(
                "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"
            ).scalars()
        )


def test_the_first_migration_creates_the_first_releases_schema(released, tmp_path):
    created = connect(f"sqlite:///{tmp_path}/new.db")
    with schema_transaction(created) as connection:
        command.upgrade(alembic_config(connection), "0005")
    assert schema_of(created) == schema_of(released)
    assert tables_with_unique_ids(created) == tables_with_unique_ids(released)
    created.dispose()


def test_no_migration_lets_the_id_of_an_erased_row_be_given_again(released):
    before = tables_with_unique_ids(released)
    assert before == {"patients", "images", "cases", "jobs", "reports"}
    with released.begin() as connection:
        connection.exec_driver_sql("UPDATE sqlite_sequence SET seq = 500")

    migrate(released)

    assert tables_with_unique_ids(released) >= before
    with released.connect() as connection:
        last_ids = dict(connection.exec_driver_sql("SELECT name, seq FROM sqlite_sequence").all())
    # The first release's patients became split groups.
    assert min(last_ids[table] for table in before - {"patients"}) >= 500
