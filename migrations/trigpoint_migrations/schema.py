"""Short forms of Alembic's operations. Released migrations use them, so they must always do the same."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from alembic import op
from alembic.operations import BatchOperations

TIME = sa.DateTime(timezone=True)
ENUM = sa.String(32)


def column(name: str, *kind: Any, nullable: bool = False, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, *kind, nullable=nullable, **options)


def reference(name: str, table: str, **options: Any) -> sa.Column[int]:
    return column(name, sa.Integer, sa.ForeignKey(f"{table}.id"), **options)


def create_table(name: str, *items: sa.schema.SchemaItem, unique_ids: bool = False) -> None:
    """Creates a table with `id` and `created_at`.

    Without `unique_ids`, SQLite gives an erased row's id to the next row, which old links would then open.
    """
    first = column("id", sa.Integer, primary_key=True), column("created_at", TIME)
    op.create_table(name, *first, *items, sqlite_autoincrement=unique_ids)


@contextmanager
def alter_table(name: str) -> Iterator[BatchOperations]:
    """Use it in place of `op.batch_alter_table`, whose copy of an SQLite table forgets the ids it gave."""
    database = op.get_bind()
    unique_ids, last_id = False, None
    if is_sqlite():
        definition = database.exec_driver_sql("SELECT sql FROM sqlite_master WHERE name = ?", (name,))
        unique_ids = "AUTOINCREMENT" in definition.scalar_one()
        last_id = database.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (name,)).scalar()
    with op.batch_alter_table(name, table_kwargs={"sqlite_autoincrement": unique_ids}) as batch:
        yield batch
    if last_id is not None:
        database.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (name,))
        database.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last_id))


def is_sqlite() -> bool:
    return op.get_bind().dialect.name == "sqlite"
