"""Add blind reads, second opinions and monitoring."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# From the audit trail. An export, or a study's retrieval, counts for every case that it may have held.
RECALL_SIGHTINGS = """
INSERT INTO sightings (created_at, case_id, account_id)
SELECT MIN(created_at), case_id, account_id FROM (
    SELECT e.created_at, c.id AS case_id, e.account_id FROM cases c
    JOIN audit_events e ON e.subject = 'cases/' || CAST(c.id AS VARCHAR)
  UNION ALL
    SELECT e.created_at, c.id, e.account_id FROM cases c JOIN (
        SELECT project_id, account_id, action, MAX(created_at) AS created_at FROM audit_events
        WHERE action IN ('labels.exported', 'study.retrieved') GROUP BY project_id, account_id, action
    ) e ON e.project_id = c.project_id AND e.created_at >= c.created_at
    WHERE e.action = 'labels.exported' OR c.id IN (SELECT case_id FROM reports)
) seen WHERE account_id IS NOT NULL GROUP BY case_id, account_id
"""


def upgrade() -> None:
    op.add_column("projects", sa.Column("blind_share", sa.Double(), nullable=False, server_default="0"))
    op.add_column("cases", sa.Column("learning_value", sa.Double(), nullable=False, server_default="0"))
    op.add_column("cases", sa.Column("awaits", sa.String(32)))
    op.add_column("cases", sa.Column("blind_chance", sa.Double()))
    op.add_column("cases", sa.Column("seconds_open", sa.Double(), nullable=False, server_default="0"))
    _index("cases", "project_id", "state", "learning_value")
    _index("cases", "awaits", "project_id")

    _table(
        "blind_reads",
        _key("project_id", "projects"),
        _key("case_id", "cases"),
        _key("account_id", "accounts"),
        sa.Column("decisions", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("signed", sa.Boolean(), nullable=False),
        sa.Column("first_opinion_id", sa.Integer(), sa.ForeignKey("reviews.id")),
        sa.Column("distances", sa.JSON(), nullable=False),
        sa.Column("disputed", sa.JSON(), nullable=False),
    )
    _index("blind_reads", "case_id")
    _index("blind_reads", "project_id", "signed", "id")
    _table("sightings", _key("case_id", "cases"), _key("account_id", "accounts"))
    _index("sightings", "case_id", "account_id")
    op.execute(RECALL_SIGHTINGS)

    _table(
        "tallies",
        _key("project_id", "projects"),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("scanner", sa.String(), nullable=False),
        sa.Column("sums", sa.JSON(none_as_null=True), nullable=False),
        sa.UniqueConstraint("project_id", "day", "scanner"),
    )
    _table(
        "checks",
        _key("project_id", "projects"),
        _key("case_id", "cases"),
        _key("patient_id", "patients"),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("scanner", sa.String(), nullable=False),
        sa.Column("chance", sa.Double(), nullable=False),
        *(
            sa.Column(name, sa.Integer(), nullable=False)
            for name in ("points", "gross", "missed", "regions", "covered")
        ),
        sa.UniqueConstraint("case_id"),
    )
    _index("checks", "patient_id")
    _index("checks", "project_id", "day")
    _table(
        "watches",
        _key("release_id", "releases"),
        sa.Column("sign", sa.String(32), nullable=False),
        sa.Column("scanner", sa.String(), nullable=False),
        sa.Column("alpha", sa.Double(), nullable=False),
        sa.Column("evidence", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("last_patient", sa.Integer()),
        sa.Column("rising_since", sa.DateTime(timezone=True)),
        sa.Column("warned_at", sa.DateTime(timezone=True)),
        sa.UniqueConstraint("release_id", "sign", "scanner"),
    )


def _table(name: str, *columns: Any) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        *columns,
    )


def _key(name: str, table: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer(), sa.ForeignKey(f"{table}.id"), nullable=False)


def _index(table: str, *columns: str) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, list(columns))
