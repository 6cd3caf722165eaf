"""Deleting some images or reports, with all the rows that hang on them by foreign keys."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, delete, exists, select, union_all, update
from sqlalchemy.orm import Session

from trigpoint_server.cases import workflow
from trigpoint_server.core.errors import ConflictError
from trigpoint_server.erasure.files import FILE_COLUMNS
from trigpoint_server.erasure.patients import key_of, patients_with_key
from trigpoint_server.erasure.redaction import Mentions
from trigpoint_server.erasure.scope import names_its_patient
from trigpoint_server.ingest.patients import delete_unused
from trigpoint_server.ingest.splits import forget_groups
from trigpoint_server.models.base import Base
from trigpoint_server.models.cases import Case
from trigpoint_server.models.images import ErasedFile, Image, Patient, SplitGroup, SupersededFile
from trigpoint_server.models.jobs import JobState
from trigpoint_server.models.projects import Project
from trigpoint_server.models.reports import Report

# Named, and not all that a foreign key reaches, so that someone decides of each new table whether it may go.
ERASED_TABLES = frozenset(
    {
        "images",
        "superseded_files",
        "former_patients",
        "cases",
        "predictions",
        "reviews",
        "notes",
        "imported_labels",
        "imported_spacings",
        "waiting_labels",
        "release_examples",
        "reports",
        "results",
        "jobs",
        "blind_reads",
        "sightings",
        "checks",
    }
)
BUSY = "a worker is busy with this patient's case"


def delete_images(session: Session, project: Project, images: Collection[Image]) -> None:
    image_ids = [each.id for each in images]
    patients = {patient for image in images for patient in (image.patient, *image.former_patients)}
    groups, pixels = {each.split_group_id for each in images}, {each.pixel_checksum for each in images}
    filed_under = SplitGroup.id.in_(groups) | SplitGroup.key.in_(pixels)
    # On PostgreSQL, a request that holds no lock could otherwise add a row to a case just before it goes.
    session.execute(select(Case.id).where(Case.image_id.in_(image_ids)).with_for_update())
    delete_rows(session, "images", image_ids)
    forget_groups(session, project.id, filed_under, ~exists().where(Image.split_group_id == SplitGroup.id))
    forget_patients(session, project, patients)


def forget_patients(session: Session, project: Project, patients: Collection[Patient]) -> None:
    """Of these, the patients that no image names any longer."""
    keys = {key_of(each, project) for each in patients}
    unused = [key for key in keys if not patients_with_key(session, project, key)]
    forget_groups(session, project.id, SplitGroup.key.in_(unused))
    delete_unused(session, [each.id for each in patients])


def delete_rows(session: Session, table_name: str, ids: Collection[int]) -> None:
    """Their files are left for `remove_erased_files`."""
    theirs, jobs = rows_of(table_name, ids), Base.metadata.tables["jobs"]
    # In one statement, so that no worker claims a job between the look and the deletion.
    if JobState.RUNNING in session.scalars(delete(jobs).where(theirs["jobs"]).returning(jobs.c.state)).all():
        raise ConflictError(BUSY)
    checksums = {
        checksum
        for column in FILE_COLUMNS
        if column.table.name in theirs
        for checksum in session.scalars(select(column).where(theirs[column.table.name], column.is_not(None)))
    }
    session.add_all(ErasedFile(checksum=each) for each in checksums)
    for name, condition in reversed(theirs.items()):
        session.execute(delete(Base.metadata.tables[name]).where(condition))


def rows_of(table_name: str, ids: Collection[int]) -> dict[str, ColumnElement[bool]]:
    """By name, each table's condition, after those of the tables that it points at."""
    conditions: dict[str, ColumnElement[bool]] = {}
    for table in Base.metadata.sorted_tables:
        ways = [
            key.parent.in_(select(key.column).where(conditions[key.column.table.name]))
            for key in table.foreign_keys
            if key.column.table.name in conditions and table.name in ERASED_TABLES
        ]
        if table.name == table_name:
            conditions[table.name] = table.c.id.in_(ids)
        elif len(ways) == 1:
            conditions[table.name] = ways[0]
        elif ways:  # For an OR of subqueries, PostgreSQL would read the whole table.
            conditions[table.name] = table.c.id.in_(union_all(*map(select(table.c.id).where, ways)))
    return conditions


# JOINED: Erasing a patient from an image that was once filed under them, and is now another patient's.


def erase_former_patients(
    session: Session, project: Project, image: Image, patient_ids: Collection[int], mentions: Mentions
) -> None:
    """The image, its cases and their points stay. What was signed under the former name goes."""
    formers = [each for each in image.former_patients if each.id in patient_ids and each is not image.patient]
    if not formers:
        return
    cases = session.scalars(select(Case).where(Case.image_id == image.id)).all()
    for report in [each for case in cases for each in case.reports if each.patient in formers]:
        if names_its_patient(report):
            successor = update(Report).where(Report.replaces_id == report.id)
            session.execute(successor.values(replaces_id=report.replaces_id))
            delete_rows(session, "reports", [report.id])
        else:
            report.patient = image.patient
    image.former_patients = [each for each in image.former_patients if each not in formers]
    image.name = image.name and mentions.without(image.name)
    image.describe(image.dicom)
    session.flush()
    session.expire_all()

    _drop_earlier_files(
        session, image, {each.findings.file_checksum for case in cases for each in case.reports}
    )
    for case in cases:
        workflow.follow_erasure(session, case, mentions.without)
    forget_patients(session, project, formers)


def _drop_earlier_files(session: Session, image: Image, signed: set[str]) -> None:
    """Any of them may hold the former name, and nothing reads one unless it was signed."""
    kept = signed | {image.latest_file_checksum}
    for file in session.scalars(select(SupersededFile).where(SupersededFile.image_id == image.id)).all():
        if file.file_checksum not in kept:
            session.add(ErasedFile(checksum=file.file_checksum))
            session.delete(file)
    if image.file_checksum not in kept:
        session.add(ErasedFile(checksum=image.file_checksum))
        image.file_checksum, image.corrected_file_checksum = image.latest_file_checksum, None
