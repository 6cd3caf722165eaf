"""Serve a cluster."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("worker", sa.String(), nullable=True))
    op.add_column("jobs", sa.Column("crashes", sa.Integer(), server_default="0", nullable=False))
    op.create_index("ix_cases_project_id_risk", "cases", ["project_id", "risk"])
    op.create_index("ix_cases_referred_to_id_project_id", "cases", ["referred_to_id", "project_id"])
