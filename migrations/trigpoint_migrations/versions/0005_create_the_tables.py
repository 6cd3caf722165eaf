"""Create the tables of the first release, whose schema is numbered 0005."""

import sqlalchemy as sa
from alembic import op

from trigpoint_migrations.schema import ENUM, TIME, column, create_table, reference

revision = "0005"
down_revision = None

_ACTIVE = sa.text("state = 'active'")


def upgrade() -> None:
    create_table(
        "accounts",
        column("name", sa.String),
        column("role", ENUM),
        column("login", sa.String, nullable=True),
        column("password_hash", sa.String, nullable=True),
        column("disabled", sa.Boolean),
        sa.UniqueConstraint("login"),
    )
    create_table("erased_files", column("checksum", sa.String, index=True), column("is_removed", sa.Boolean))
    create_table(
        "login_attempts",
        column("name_hash", sa.String, index=True),
        column("source", sa.String, index=True),
        column("is_marked", sa.Boolean),
    )
    create_table(
        "projects",
        column("slug", sa.String),
        column("protocol", sa.JSON),
        column("flagging", sa.JSON),
        column("synthetic", sa.Boolean),
        column("blind_share", sa.Double, server_default="0"),
        sa.UniqueConstraint("slug"),
    )
    op.create_table(
        "request_counts",
        column("route", sa.String, primary_key=True),
        column("status", sa.Integer, primary_key=True),
        column("within_ms", sa.Integer, primary_key=True),
        column("requests", sa.BigInteger),
        column("microseconds", sa.BigInteger),
    )
    op.create_table(
        "workers",
        column("host", sa.String, primary_key=True),
        column("process", sa.Integer, primary_key=True),
        column("queue", ENUM),
        column("seen_at", TIME),
    )
    create_table(
        "audit_events",
        reference("account_id", "accounts", nullable=True),
        column("actor", sa.String),
        column("action", sa.String),
        reference("project_id", "projects", nullable=True, index=True),
        column("subject", sa.String, nullable=True),
        column("details", sa.JSON),
        sa.Index(None, "subject", "account_id", "created_at"),
    )
    create_table(
        "callers",
        reference("project_id", "projects"),
        column("calling_title", sa.String),
        column("called_title", sa.String),
        column("network", sa.String),
        sa.UniqueConstraint("calling_title", "called_title"),
    )
    create_table(
        "credentials",
        reference("account_id", "accounts", index=True),
        column("secret_hash", sa.String),
        column("expires_at", TIME, nullable=True),
        column("active_at", TIME, nullable=True),
        sa.UniqueConstraint("secret_hash"),
    )
    create_table(
        "destinations",
        reference("project_id", "projects", index=True),
        column("name", sa.String),
        column("target", sa.JSON),
        column("secret", sa.String, nullable=True),
        column("removed", sa.Boolean),
    )
    op.create_table(
        "memberships",
        reference("account_id", "accounts", primary_key=True),
        reference("project_id", "projects", primary_key=True),
    )
    create_table(
        "patients",
        reference("project_id", "projects"),
        column("key", sa.String),
        column("split", ENUM, nullable=True),
        column("split_by_lot", sa.Boolean),
        sa.UniqueConstraint("project_id", "key"),
        unique_ids=True,
    )
    create_table(
        "releases",
        reference("project_id", "projects"),
        column("number", sa.Integer),
        column("state", ENUM),
        column("files", sa.JSON),
        column("settings", sa.JSON),
        column("report", sa.JSON),
        column("interval_factors", sa.JSON),
        column("risk_table", sa.JSON, nullable=True),
        sa.UniqueConstraint("project_id", "number"),
        sa.Index(
            "one_active_release", "project_id", unique=True, sqlite_where=_ACTIVE, postgresql_where=_ACTIVE
        ),
    )
    create_table(
        "tallies",
        reference("project_id", "projects"),
        column("day", sa.Date),
        column("scanner", sa.String),
        column("sums", sa.JSON),
        sa.UniqueConstraint("project_id", "day", "scanner"),
    )
    create_table(
        "training_rules",
        reference("project_id", "projects"),
        column("after_reviews", sa.Integer, nullable=True),
        column("every_days", sa.Integer, nullable=True),
        column("next_at", TIME, nullable=True),
        column("from_active", sa.Boolean),
        sa.UniqueConstraint("project_id"),
    )
    create_table(
        "activations",
        reference("release_id", "releases", index=True),
        reference("replaced_id", "releases", nullable=True),
        column("by", sa.String),
        column("verdict", ENUM, nullable=True),
        column("reason", sa.String, nullable=True),
        column("is_rollback", sa.Boolean),
    )
    create_table(
        "images",
        reference("project_id", "projects"),
        reference("patient_id", "patients", index=True),
        column("name", sa.String, nullable=True),
        column("file_checksum", sa.String),
        column("corrected_file_checksum", sa.String, nullable=True),
        column("pixel_checksum", sa.String, index=True),
        column("sop_instance_uid", sa.String, nullable=True),
        column("study_instance_uid", sa.String, nullable=True),
        column("cine", sa.String, nullable=True),
        column("phase_time", sa.Double, nullable=True),
        column("width", sa.Integer),
        column("height", sa.Integer),
        column("frames", sa.Integer),
        column("spacing", sa.JSON, nullable=True),
        column("dicom", sa.JSON, nullable=True),
        column("search_text", sa.String),
        column("left_out", sa.String, nullable=True),
        sa.UniqueConstraint("project_id", "sop_instance_uid"),
        sa.Index(None, "project_id", "cine", "phase_time"),
        sa.Index(None, "project_id", "study_instance_uid"),
        unique_ids=True,
    )
    create_table(
        "release_comparisons",
        reference("release_id", "releases", index=True),
        reference("baseline_id", "releases", nullable=True),
        column("result", sa.JSON),
    )
    create_table(
        "trainings",
        reference("project_id", "projects", index=True),
        column("started_by", sa.String, nullable=True),
        reference("parent_id", "releases", nullable=True),
        column("only_calibrates", sa.Boolean),
        column("since", TIME, nullable=True),
        column("snapshot_at", TIME, nullable=True),
        reference("release_id", "releases", nullable=True, index=True),
        column("curves", sa.JSON),
        column("done", sa.Double),
        column("seconds", sa.Double),
    )
    create_table(
        "watches",
        reference("release_id", "releases"),
        column("sign", ENUM),
        column("scanner", sa.String),
        column("alpha", sa.Double),
        column("evidence", sa.JSON),
        column("last_patient", sa.Integer, nullable=True),
        column("rising_since", TIME, nullable=True),
        column("warned_at", TIME, nullable=True),
        sa.UniqueConstraint("release_id", "sign", "scanner"),
    )
    create_table(
        "cases",
        reference("project_id", "projects"),
        reference("image_id", "images"),
        column("frame", sa.Integer),
        column("state", ENUM),
        column("revision", sa.Integer),
        column("touched", sa.Boolean),
        column("flags", sa.Integer),
        column("risk", sa.Double),
        column("error", sa.String, nullable=True),
        reference("leased_to_id", "accounts", nullable=True),
        column("leased_until", TIME, nullable=True),
        reference("referred_to_id", "accounts", nullable=True),
        column("learning_value", sa.Double, server_default="0"),
        column("awaits", ENUM, nullable=True),
        column("blind_chance", sa.Double, nullable=True),
        column("seconds_open", sa.Double, server_default="0"),
        sa.UniqueConstraint("image_id", "frame"),
        sa.Index(None, "awaits", "project_id"),
        sa.Index(None, "project_id", "risk"),
        sa.Index(None, "project_id", "state", "learning_value"),
        sa.Index(None, "project_id", "state", "risk"),
        sa.Index(None, "referred_to_id", "project_id"),
        unique_ids=True,
    )
    create_table(
        "superseded_files", reference("image_id", "images", index=True), column("file_checksum", sa.String)
    )
    create_table(
        "checks",
        reference("project_id", "projects"),
        reference("case_id", "cases"),
        reference("patient_id", "patients", index=True),
        column("day", sa.Date),
        column("scanner", sa.String),
        column("chance", sa.Double),
        column("points", sa.Integer),
        column("gross", sa.Integer),
        column("missed", sa.Integer),
        column("regions", sa.Integer),
        column("covered", sa.Integer),
        sa.UniqueConstraint("case_id"),
        sa.Index(None, "project_id", "day"),
    )
    create_table(
        "imported_labels",
        reference("case_id", "cases", index=True),
        column("rater", sa.String, nullable=True),
        column("decisions", sa.JSON),
    )
    create_table(
        "notes",
        reference("case_id", "cases", index=True),
        reference("account_id", "accounts"),
        column("kind", ENUM),
        column("text", sa.String),
        reference("colleague_id", "accounts", nullable=True),
        column("decisions", sa.JSON, nullable=True),
    )
    create_table(
        "predictions",
        reference("case_id", "cases", index=True),
        reference("release_id", "releases"),
        column("estimates", sa.JSON),
        column("classes_in_doubt", sa.JSON),
    )
    create_table(
        "release_examples",
        reference("case_id", "cases", index=True),
        column("split", ENUM),
        column("points", sa.JSON),
        reference("training_id", "trainings", index=True),
        column("reads", sa.JSON, nullable=True),
    )
    create_table(
        "reports",
        reference("project_id", "projects"),
        reference("case_id", "cases", index=True),
        column("revision", sa.Integer),
        reference("replaces_id", "reports", nullable=True),
        column("findings", sa.JSON),
        unique_ids=True,
    )
    create_table(
        "sightings",
        reference("case_id", "cases"),
        reference("account_id", "accounts"),
        sa.Index(None, "case_id", "account_id"),
    )
    create_table(
        "jobs",
        reference("project_id", "projects"),
        column("kind", ENUM),
        reference("case_id", "cases", nullable=True),
        reference("release_id", "releases", nullable=True),
        reference("report_id", "reports", nullable=True),
        reference("destination_id", "destinations", nullable=True),
        column("settings", sa.JSON, nullable=True),
        column("state", ENUM),
        column("progress", sa.Double),
        column("stage", sa.String, nullable=True),
        column("error", sa.String, nullable=True),
        column("attempts", sa.Integer),
        column("sent_at", TIME),
        column("due_at", TIME, nullable=True),
        column("started_at", TIME, nullable=True),
        column("lease_until", TIME, nullable=True),
        column("finished_at", TIME, nullable=True),
        reference("training_id", "trainings", nullable=True),
        column("files", sa.JSON, nullable=True),
        column("worker", sa.String, nullable=True),
        column("crashes", sa.Integer, server_default="0"),
        sa.Index(None, "project_id", "kind", "id"),
        sa.Index(None, "state", "kind", "id"),
        unique_ids=True,
    )
    create_table(
        "results",
        reference("project_id", "projects"),
        reference("report_id", "reports", index=True),
        column("sop_instance_uid", sa.String),
        column("study_instance_uid", sa.String),
        column("dicom", sa.JSON),
        column("file_checksum", sa.String, nullable=True),
        sa.UniqueConstraint("sop_instance_uid"),
        sa.Index(None, "project_id", "study_instance_uid"),
    )
    create_table(
        "reviews",
        reference("case_id", "cases"),
        column("revision", sa.Integer),
        reference("account_id", "accounts"),
        reference("prediction_id", "predictions", nullable=True),
        column("decisions", sa.JSON),
        column("signed", sa.Boolean),
        column("amendment", sa.String, nullable=True),
        sa.UniqueConstraint("case_id", "revision"),
    )
    create_table(
        "blind_reads",
        reference("project_id", "projects"),
        reference("case_id", "cases", index=True),
        reference("account_id", "accounts"),
        column("decisions", sa.JSON),
        column("signed", sa.Boolean),
        reference("first_opinion_id", "reviews", nullable=True),
        column("distances", sa.JSON),
        column("disputed", sa.JSON),
        sa.Index(None, "project_id", "signed", "id"),
    )
