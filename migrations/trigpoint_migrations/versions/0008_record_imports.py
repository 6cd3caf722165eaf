"""Record each import of labels, so that it can go on in batches and be undone."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from trigpoint_migrations.schema import ENUM, alter_table, column, create_table, reference

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    create_table(
        "imports",
        reference("project_id", "projects", index=True),
        reference("account_id", "accounts", nullable=True),
        reference("undone_by_id", "accounts", nullable=True),
        column("state", ENUM),
        column("raters", sa.JSON),
        *(column(count, sa.Integer) for count in ("images", "points", "spacings", "steps", "steps_done")),
    )
    _create_of_images("waiting_labels", column("labels", sa.JSON))
    _create_of_images("imported_spacings", sa.Column("before", sa.JSON()), column("after", sa.JSON))
    for name in ("is_signature", "is_undone"):
        op.add_column("imported_labels", column(name, sa.Boolean, server_default=sa.false()))
    for name in ("imported_labels", "jobs"):
        with alter_table(name) as table:
            table.add_column(sa.Column("import_id", sa.Integer()))
            table.create_foreign_key(f"fk_{name}_import_id", "imports", ["import_id"], ["id"])
            table.create_index(f"ix_{name}_import_id", ["import_id"])


def _create_of_images(name: str, *columns: sa.Column[Any]) -> None:
    create_table(
        name,
        reference("import_id", "imports", index=True),
        reference("image_id", "images", index=True),
        *columns,
    )
