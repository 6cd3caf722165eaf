"""A project's DICOM instances, images and results alike, as one table to query."""

from sqlalchemy import ColumnElement, Subquery, func, literal, null, select, union_all

from trigpoint_server.results.tables import Result
from trigpoint_server.studies.tables import Image


def instances_of(project_id: int) -> Subquery:
    """A corrected image is served as last sent. A result is listed once its file is written."""
    images = select(
        Image.id.label("image_id"),
        Image.created_at,
        Image.study_instance_uid,
        Image.sop_instance_uid,
        Image.dicom,
        func.coalesce(Image.corrected_file_checksum, Image.file_checksum).label("file_checksum"),
        Image.frames,
        Image.width,
        Image.height,
    ).where(Image.project_id == project_id, Image.study_instance_uid.is_not(None))
    results = select(
        null(),
        Result.created_at,
        Result.study_instance_uid,
        Result.sop_instance_uid,
        Result.dicom,
        Result.file_checksum,
        literal(0),
        null(),
        null(),
    ).where(Result.project_id == project_id, Result.file_checksum.is_not(None))
    return union_all(images, results).subquery()


def fact(instances: Subquery, name: str) -> ColumnElement[str]:
    """A field of `DicomFacts`, from its own indexed column where it has one."""
    column: ColumnElement[str] = (
        instances.c[name] if name in instances.c else instances.c.dicom[name].as_string()
    )
    return column
