"""Record how releases are made."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_TIME, _JSON = sa.DateTime(timezone=True), sa.JSON(none_as_null=True)


def upgrade() -> None:
    trainings = _create(
        "trainings",
        _reference("trainings", "project_id", "projects", nullable=False, index=True),
        sa.Column("started_by", sa.String()),
        _reference("trainings", "parent_id", "releases"),
        sa.Column("only_calibrates", sa.Boolean(), nullable=False),
        sa.Column("since", _TIME),
        sa.Column("snapshot_at", _TIME),
        _reference("trainings", "release_id", "releases", index=True),
        sa.Column("curves", _JSON, nullable=False),
        sa.Column("done", sa.Double(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
    )
    _create(
        "activations",
        _reference("activations", "release_id", "releases", nullable=False, index=True),
        _reference("activations", "replaced_id", "releases"),
        sa.Column("by", sa.String(), nullable=False),
        sa.Column("verdict", sa.String(32)),
        sa.Column("reason", sa.String()),
        sa.Column("is_rollback", sa.Boolean(), nullable=False),
    )
    _create(
        "training_rules",
        _reference("training_rules", "project_id", "projects", nullable=False),
        sa.Column("after_reviews", sa.Integer()),
        sa.Column("every_days", sa.Integer()),
        sa.Column("next_at", _TIME),
        sa.Column("from_active", sa.Boolean(), nullable=False),
        sa.UniqueConstraint("project_id", name="uq_training_rules_project_id"),
    )
    with op.batch_alter_table("jobs") as jobs:
        jobs.add_column(_reference("jobs", "training_id", "trainings"))
        jobs.add_column(sa.Column("files", _JSON))
    _record_earlier_trainings(trainings)
    _move_examples_to_trainings()


def _record_earlier_trainings(trainings: sa.Table) -> None:
    connection = op.get_bind()
    earlier = sa.text(
        "SELECT id, project_id, release_id, created_at, started_at FROM jobs WHERE kind = 'train' ORDER BY id"
    ).columns(created_at=_TIME, started_at=_TIME)
    for job in connection.execute(earlier).all():
        adding = trainings.insert().values(
            created_at=job.created_at,
            project_id=job.project_id,
            release_id=job.release_id,
            snapshot_at=job.started_at if job.release_id else None,
            only_calibrates=False,
            curves={},
            done=0,
            seconds=0,
        )
        ids = {"training": connection.scalar(adding.returning(trainings.c.id)), "job": job.id}
        connection.execute(sa.text("UPDATE jobs SET training_id = :training WHERE id = :job"), ids)


def _move_examples_to_trainings() -> None:
    with op.batch_alter_table("release_examples") as examples:
        examples.add_column(_reference("release_examples", "training_id", "trainings"))
        examples.add_column(sa.Column("reads", _JSON))
    op.execute(
        "UPDATE release_examples SET training_id = "
        "(SELECT id FROM trainings WHERE trainings.release_id = release_examples.release_id)"
    )
    with op.batch_alter_table("release_examples") as examples:
        examples.alter_column("training_id", nullable=False)
        examples.create_index("ix_release_examples_training_id", ["training_id"])
        examples.drop_index("ix_release_examples_release_id")
        examples.drop_column("release_id")


def _create(name: str, *columns: sa.schema.SchemaItem) -> sa.Table:
    return op.create_table(
        name,
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        *columns,
        sa.PrimaryKeyConstraint("id", name=f"pk_{name}"),
    )


def _reference(
    table: str, name: str, target: str, nullable: bool = True, index: bool = False
) -> sa.Column[int]:
    key = sa.ForeignKey(f"{target}.id", name=f"fk_{table}_{name}")
    return sa.Column(name, sa.Integer(), key, nullable=nullable, index=index)
