"""Give protocols versions, make patients, studies and series real, and complete what signatures froze."""

import hashlib
import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from trigpoint_migrations.schema import alter_table, column, create_table, is_sqlite, reference

revision = "0006"
down_revision = "0005"

# The built-in protocols of schema 0005, by the SHA-256 of their JSON.
_BUILT_IN = {
    "7f54f7bba960b2224ea87ff083efcbd014917551583f960a4a75161dc4772d64": "ceph19",
    "f45527c8163f2e3ac77291458c94ae5bb7b4bf97ed2ebafd958d9d4eef9478b9": "cardiac-4ch",
    "cb563fad4d437a8d07a034e1c7bc54c9d9400aa6ac4549790532b6740d2a0968": "cardiac-sa",
}
_PATIENT = {
    "id": "patient_id",
    "issuer": "patient_issuer",
    "name": "patient_name",
    "birth_date": "patient_birth_date",
    "sex": "patient_sex",
}
_STUDY = {
    "uid": "study_instance_uid",
    "series_uid": "series_instance_uid",
    "date": "study_date",
    "accession_number": "accession_number",
}
_AT_ONCE = 1000


def upgrade() -> None:
    protocols = _version_protocols()
    _move_splits()
    _add_columns()
    index = _PatientIndex()
    _file_images(index)
    _complete_findings(index, protocols)
    _move_flags()
    _note_amendments()
    _reopen_partly_labelled(protocols)
    _free_splits()
    _add_keys()


def _version_protocols() -> dict[int, Any]:
    create_table(
        "protocol_versions",
        reference("project_id", "projects"),
        column("number", sa.Integer),
        column("protocol", sa.JSON),
        sa.UniqueConstraint("project_id", "number"),
        unique_ids=True,
    )
    op.execute(
        "INSERT INTO protocol_versions (created_at, project_id, number, protocol) "
        "SELECT created_at, id, 1, protocol FROM projects ORDER BY id"
    )
    op.add_column("projects", column("protocol_version", sa.Integer, server_default="1"))
    op.add_column("projects", sa.Column("built_in", sa.String()))
    projects = _table("projects")
    protocols = {row.id: row.protocol for row in _rows(sa.select(projects))}
    for project_id, protocol in protocols.items():
        digest = hashlib.sha256(json.dumps(protocol, sort_keys=True).encode()).hexdigest()
        _update(projects, project_id, built_in=_BUILT_IN.get(digest))
    op.drop_column("projects", "protocol")
    return protocols


def _move_splits() -> None:
    """The old patients were keys for the split. They keep their ids, which exports use as pseudonyms."""
    create_table(
        "split_groups",
        reference("project_id", "projects"),
        column("key", sa.String),
        sa.Column("split", sa.String(32)),
        column("split_by_lot", sa.Boolean),
        sa.UniqueConstraint("project_id", "key"),
        unique_ids=True,
    )
    columns = 'id, created_at, project_id, "key", split, split_by_lot'
    op.execute(f"INSERT INTO split_groups ({columns}) SELECT {columns} FROM patients")
    op.add_column("images", sa.Column("split_group_id", sa.Integer()))
    op.execute("UPDATE images SET split_group_id = patient_id")
    op.drop_index("ix_checks_patient_id", "checks")
    with alter_table("checks") as checks:
        checks.drop_constraint("fk_checks_patient_id", type_="foreignkey")
        checks.alter_column("patient_id", new_column_name="split_group_id")
    if not is_sqlite():
        op.execute("SELECT setval(pg_get_serial_sequence('split_groups', 'id'), max(id)) FROM split_groups")
        op.drop_constraint("fk_images_patient_id", "images", type_="foreignkey")
    op.drop_table("patients")


def _add_columns() -> None:
    def texts(*names: str) -> list[sa.Column[str]]:
        return [column(name, sa.String) for name in names]

    create_table("patients", *texts("identifier", "issuer", "name", "birth_date", "sex"), unique_ids=True)
    op.create_index(None, "patients", ["identifier", "issuer"])
    create_table(
        "studies",
        reference("patient_id", "patients", index=True),
        *texts("uid", "date", "accession_number", "description"),
        sa.UniqueConstraint("uid", "patient_id"),
        unique_ids=True,
    )
    create_table(
        "series",
        reference("study_id", "studies", index=True),
        *texts("uid", "modality", "description"),
        unique_ids=True,
    )
    create_table(
        "former_patients",
        reference("image_id", "images", index=True),
        reference("patient_id", "patients", index=True),
        unique_ids=True,
    )
    for table, added in (
        ("images", sa.Column("series_id", sa.Integer())),
        ("cases", column("flagged", sa.JSON, server_default="{}")),
        ("cases", sa.Column("amendment", sa.String())),
        ("cases", column("must_be_signed_again", sa.Boolean, server_default=sa.false())),
        ("jobs", sa.Column("payload", sa.JSON())),
        ("releases", column("protocol_version", sa.Integer, server_default="1")),
        ("reports", column("protocol_version", sa.Integer, server_default="1")),
        ("reports", sa.Column("patient_id", sa.Integer())),
        ("reports", sa.Column("withdrawn_at", sa.DateTime(timezone=True))),
        ("reports", sa.Column("withdrawal", sa.String())),
    ):
        op.add_column(table, added)
    with alter_table("notes") as notes:
        notes.alter_column("account_id", nullable=True)


class _PatientIndex:
    """Patients, studies and series, each added when it is first named."""

    def __init__(self) -> None:
        self._tables = {name: _table(name) for name in ("patients", "studies", "series")}
        self._same_id: dict[tuple[str, str], dict[int, tuple[str, str]]] = defaultdict(dict)
        self._ids: dict[tuple[str, int, str], int] = {}

    def patient(self, identifier: str, issuer: str, dicom: dict[str, Any]) -> int:
        name, born, sex = (dicom.get(f"patient_{each}", "") for each in ("name", "birth_date", "sex"))
        letters = unicodedata.normalize("NFKD", next(filter(None, name.split("=")), "").casefold())
        words = "".join(" " if each in "^," else each for each in letters if not unicodedata.combining(each))
        stated = " ".join(words.split()), "".join(filter(str.isdecimal, born))
        same_id = self._same_id[identifier, issuer]
        fitting = [
            each
            for each, known in same_id.items()
            if not any(a and b and a != b for a, b in zip(known, stated, strict=True))
        ]
        if len(fitting) > 1:
            fitting = [each for each in fitting if same_id[each] == stated]
        if not fitting:
            new = self._add(
                "patients", identifier=identifier, issuer=issuer, name=name, birth_date=born, sex=sex
            )
            same_id[new] = stated
            return new
        known = same_id[fitting[0]]
        for field, value, was, is_now in zip(
            ("name", "birth_date"), (name, born), known, stated, strict=True
        ):
            if is_now and not was:
                _update(self._tables["patients"], fitting[0], **{field: value})
        same_id[fitting[0]] = known[0] or stated[0], known[1] or stated[1]
        return fitting[0]

    def series(self, patient_id: int, dicom: dict[str, Any]) -> int:
        study_id = self._once(
            "studies",
            "patient_id",
            patient_id,
            uid=dicom["study_instance_uid"],
            date=dicom["study_date"],
            accession_number=dicom.get("accession_number", ""),
            description=dicom.get("study_description", ""),
        )
        facts = {"modality": dicom["modality"], "description": dicom["series_description"]}
        return self._once("series", "study_id", study_id, uid=dicom["series_instance_uid"], **facts)

    def _once(self, table: str, parent: str, parent_id: int, **values: str) -> int:
        key = table, parent_id, values["uid"]
        if key not in self._ids:
            self._ids[key] = self._add(table, **values, **{parent: parent_id})
        return self._ids[key]

    def _add(self, table: str, **values: Any) -> int:
        rows = self._tables[table]
        adding = sa.insert(rows).returning(rows.c.id)
        return int(op.get_bind().scalar(adding, values | {"created_at": datetime.now(UTC)}) or 0)


def _file_images(index: _PatientIndex) -> None:
    images, groups, projects = map(_table, ("images", "split_groups", "projects"))
    query = sa.select(images, groups.c.key, projects.c.slug).select_from(
        images.join(groups, groups.c.id == images.c.split_group_id).join(
            projects, projects.c.id == images.c.project_id
        )
    )
    for image in _rows(query):
        dicom = image.dicom or {}
        if dicom.get("patient_id"):
            who = dicom["patient_id"], dicom["patient_issuer"]
        elif image.key != image.pixel_checksum and not image.key.startswith("erased-"):
            who = image.key, f"project {image.slug}"
        elif image.study_instance_uid:
            who = "", f"study {image.study_instance_uid}"
        else:
            who = "", f"pixels {image.pixel_checksum}"
        patient_id = index.patient(*who, dicom)
        series_id = index.series(patient_id, dicom) if image.study_instance_uid else None
        _update(images, image.id, patient_id=patient_id, series_id=series_id)


def _complete_findings(index: _PatientIndex, protocols: dict[int, Any]) -> None:
    """A report's DICOM results name the patient as signed. Where its image differs by now, it is amended."""
    reports, results, cases, images = map(_table, ("reports", "results", "cases", "images"))
    notes, former = _table("notes"), _table("former_patients")
    later = reports.alias()
    query = sa.select(
        *reports.c["id", "project_id", "case_id", "findings"],
        *cases.c["image_id", "state"],
        *images.c["dicom", "spacing", "patient_id"],
        sa.select(results.c.dicom).where(results.c.report_id == reports.c.id).limit(1).label("signed"),
        ~sa.exists().where(later.c.case_id == reports.c.case_id, later.c.id > reports.c.id),
    ).select_from(
        reports.join(cases, cases.c.id == reports.c.case_id).join(images, images.c.id == cases.c.image_id)
    )
    for report in _rows(query):
        dicom, findings, patient_id = report.dicom, report.findings, report.patient_id
        signed = report.signed or dicom
        if signed:
            signed = signed | {"series_instance_uid": dicom["series_instance_uid"]}
        patient, study = (signed and _picked(signed, names) for names in (_PATIENT, _STUDY))
        reasons = []
        if patient and patient != _picked(dicom, _PATIENT):
            reasons.append("The patient was corrected.")
            patient_id = index.patient(
                patient["id"], patient["issuer"] if patient["id"] else "unknown", signed
            )
        if study and study != _picked(dicom, _STUDY):
            reasons.append("The study was corrected.")
        if len({each and (each["x"], each["y"]) for each in (findings["spacing"], report.spacing)}) > 1:
            reasons.append("The spacing was corrected.")

        normals = {each["name"]: each["normal"] for each in protocols[report.project_id]["measurements"]}
        for value in findings["measurements"]:
            value["normal"] = normals[value["name"]] if value["class_"] else None
        findings |= {"protocol_version": 1, "patient": patient, "study": study}
        _update(reports, report.id, findings=findings, patient_id=patient_id)

        created = {"created_at": datetime.now(UTC)}
        if patient_id != report.patient_id:
            op.execute(sa.insert(former).values(image_id=report.image_id, patient_id=patient_id, **created))
        if report[-1] and (reasons or report.state == "rejected"):
            _update(cases, report.case_id, must_be_signed_again=True)
        if report[-1] and reasons and report.state == "signed":
            why = " ".join(reasons)
            _update(cases, report.case_id, state="open", amendment=why, revision=cases.c.revision + 1)
            op.execute(
                sa.insert(notes).values(case_id=report.case_id, kind="correction", text=why, **created)
            )


def _picked(dicom: dict[str, Any], names: dict[str, str]) -> dict[str, str]:
    return {name: dicom.get(source, "") for name, source in names.items()}


def _move_flags() -> None:
    predictions, cases = _table("predictions"), _table("cases")
    later = predictions.alias()
    is_latest = ~sa.exists().where(later.c.case_id == predictions.c.case_id, later.c.id > predictions.c.id)
    for prediction in _rows(sa.select(predictions).where(is_latest)):
        doubts = prediction.classes_in_doubt
        flagged = {
            each["name"]: {
                "reason": each["reason"] or "class in doubt",
                "decides": doubts.get(each["name"], []),
            }
            for each in prediction.estimates
            if each["flagged"] or each["name"] in doubts
        }
        _update(cases, prediction.case_id, flagged=flagged)
    op.drop_column("predictions", "classes_in_doubt")


def _note_amendments() -> None:
    """An amendment began with a review that changed nothing."""
    op.execute(
        "INSERT INTO notes (created_at, case_id, account_id, kind, text) "
        "SELECT created_at, case_id, account_id, 'amendment', coalesce(amendment, '') FROM "
        "(SELECT *, lag(signed) OVER (PARTITION BY case_id ORDER BY revision) AS follows_signature "
        "FROM reviews) AS own WHERE follows_signature ORDER BY id"
    )
    op.execute(
        "UPDATE cases SET amendment = (SELECT amendment FROM reviews WHERE case_id = cases.id "
        "ORDER BY revision DESC LIMIT 1) WHERE state <> 'signed' AND touched AND amendment IS NULL"
    )


def _reopen_partly_labelled(protocols: dict[int, Any]) -> None:
    cases, labels = _table("cases"), _table("imported_labels")
    query = sa.select(labels, cases.c.project_id).select_from(
        labels.join(cases, cases.c.id == labels.c.case_id)
    )
    missing: dict[int, set[str]] = {}
    for row in _rows(query.where(cases.c.state == "labelled")):
        names = {each["name"] for each in protocols[row.project_id]["landmarks"]}
        missing[row.case_id] = missing.get(row.case_id, names) - row.decisions.keys()
    for case_id in (case_id for case_id, names in missing.items() if names):
        _update(cases, case_id, state="open", revision=cases.c.revision + 1)


def _free_splits() -> None:
    """Images with no spacing all became `train`. In a project with no sampled split, that is undone."""
    op.execute(
        "UPDATE split_groups SET split = NULL WHERE NOT split_by_lot AND project_id NOT IN "
        "(SELECT project_id FROM split_groups WHERE split_by_lot)"
    )


def _add_keys() -> None:
    with alter_table("images") as images:
        images.alter_column("split_group_id", nullable=False)
        if not is_sqlite():
            images.create_foreign_key("fk_images_patient_id", "patients", ["patient_id"], ["id"])
        images.create_foreign_key("fk_images_series_id", "series", ["series_id"], ["id"])
        images.create_foreign_key("fk_images_split_group_id", "split_groups", ["split_group_id"], ["id"])
    with alter_table("checks") as checks:
        checks.create_foreign_key("fk_checks_split_group_id", "split_groups", ["split_group_id"], ["id"])
    with alter_table("reports") as reports:
        reports.alter_column("patient_id", nullable=False)
        reports.create_foreign_key("fk_reports_patient_id", "patients", ["patient_id"], ["id"])
    for table, added in (
        ("images", "series_id"),
        ("images", "split_group_id"),
        ("checks", "split_group_id"),
        ("reports", "patient_id"),
    ):
        op.create_index(None, table, [added])


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())


def _rows(query: sa.Select[Any]) -> Iterator[Any]:
    """In batches by the first column, an id, so that memory does not grow with the table."""
    key, after = query.selected_columns[0], 0
    while rows := op.get_bind().execute(query.where(key > after).order_by(key).limit(_AT_ONCE)).all():
        yield from rows
        after = rows[-1][0]


def _update(table: sa.Table, row_id: int, **values: Any) -> None:
    op.get_bind().execute(sa.update(table).where(table.c.id == row_id).values(values))
