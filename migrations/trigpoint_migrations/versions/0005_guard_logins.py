"""Guard logins and secrets, count requests and workers, and let a patient be erased."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_NAMED_FROM_OUTSIDE = ("patients", "images", "cases", "jobs", "reports")


def upgrade() -> None:
    op.add_column("credentials", sa.Column("active_at", sa.DateTime(timezone=True)))
    op.execute("UPDATE credentials SET active_at = CURRENT_TIMESTAMP WHERE expires_at IS NOT NULL")
    # The key is not at hand here. The next web process to start seals them.
    op.execute("UPDATE destinations SET secret = 'plain:' || secret WHERE secret IS NOT NULL")

    _create_rows(
        "login_attempts",
        sa.Column("name_hash", sa.String(), nullable=False, index=True),
        sa.Column("source", sa.String(), nullable=False, index=True),
        sa.Column("is_marked", sa.Boolean(), nullable=False),
    )
    _create_rows(
        "superseded_files",
        sa.Column("image_id", sa.Integer(), sa.ForeignKey("images.id"), nullable=False, index=True),
        sa.Column("file_checksum", sa.String(), nullable=False),
    )
    _create_rows(
        "erased_files",
        sa.Column("checksum", sa.String(), nullable=False, index=True),
        sa.Column("is_removed", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "request_counts",
        sa.Column("route", sa.String(), primary_key=True),
        sa.Column("status", sa.Integer(), primary_key=True),
        sa.Column("within_ms", sa.Integer(), primary_key=True),
        sa.Column("requests", sa.BigInteger(), nullable=False),
        sa.Column("microseconds", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "workers",
        sa.Column("host", sa.String(), primary_key=True),
        sa.Column("process", sa.Integer(), primary_key=True),
        sa.Column("queue", sa.String(32), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        _never_reuse_ids()


def _create_rows(name: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        *columns,
    )


def _never_reuse_ids() -> None:
    """SQLite would give an erased case's id to the next patient, whom old links would then open.

    AUTOINCREMENT changes nothing on disk, so this is the short procedure of sqlite.org/lang_altertable.html.
    """
    run = op.get_bind().exec_driver_sql
    # The first such table brings sqlite_sequence with it.
    run("CREATE TABLE first_sequence (id INTEGER PRIMARY KEY AUTOINCREMENT)")
    run("DROP TABLE first_sequence")
    version = run("PRAGMA schema_version").scalar_one()
    run("PRAGMA writable_schema = ON")
    for table in _NAMED_FROM_OUTSIDE:
        run(f"INSERT INTO sqlite_sequence SELECT '{table}', coalesce(max(id), 0) FROM {table}")
        run(
            "UPDATE sqlite_master "
            "SET sql = replace(sql, 'PRIMARY KEY (id)', 'PRIMARY KEY (id AUTOINCREMENT)') "
            f"WHERE type = 'table' AND name = '{table}'"
        )
    run(f"PRAGMA schema_version = {version + 1}")
    run("PRAGMA writable_schema = RESET")
