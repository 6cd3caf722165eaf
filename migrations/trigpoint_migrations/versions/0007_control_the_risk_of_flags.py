"""Give the new default flag policy to projects that never chose one, and releases what it needs."""

import sqlalchemy as sa
from alembic import op

from trigpoint_migrations.schema import alter_table, column

revision = "0007"
down_revision = "0006"

_OLD_DEFAULT = ("budget", 0.2)


def upgrade() -> None:
    op.add_column("projects", column("cases_before_blind_reads", sa.Integer, server_default="0"))
    _describe_releases()
    _mark_trainings()
    _move_policies()


def _describe_releases() -> None:
    """The model's own protocol and its count of points are in the store, and are read at the next start."""
    op.add_column("releases", sa.Column("held_out_points", sa.Integer()))
    op.add_column("releases", sa.Column("protocol", sa.JSON()))
    op.execute(
        "UPDATE releases SET protocol = (SELECT protocol FROM protocol_versions "
        "WHERE project_id = releases.project_id AND number = releases.protocol_version)"
    )
    with alter_table("releases") as releases:
        releases.alter_column("protocol", nullable=False)


def _mark_trainings() -> None:
    op.add_column("trainings", column("lacks_labels", sa.Boolean, server_default=sa.false()))
    op.execute(
        "UPDATE trainings SET lacks_labels = TRUE WHERE id IN (SELECT training_id FROM jobs WHERE "
        "error LIKE 'there is nothing to train on%' OR error LIKE 'too few images to calibrate on%')"
    )


def _move_policies() -> None:
    """A project has chosen if its rule or share was ever another, even if it then went back."""
    connection = op.get_bind()
    projects = sa.table("projects", sa.column("id"), sa.column("flagging", sa.JSON))
    events = sa.table(
        "audit_events", sa.column("project_id"), sa.column("action"), sa.column("details", sa.JSON)
    )
    changes = sa.select(events.c.project_id, events.c.details).where(
        events.c.action == "project.flags_changed"
    )
    chose = {project for project, details in connection.execute(changes) if not _is_default(details["after"])}
    for project, policy in connection.execute(sa.select(projects)).all():
        if project not in chose and _is_default(policy):
            moved = policy | {"rule": "risk-control"}
            connection.execute(sa.update(projects).where(projects.c.id == project).values(flagging=moved))


def _is_default(policy: dict[str, object]) -> bool:
    return (policy.get("rule"), policy.get("share")) == _OLD_DEFAULT
