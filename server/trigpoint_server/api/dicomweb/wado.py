"""WADO-RS: retrieving instances, their metadata and their frames (PS3.18, section 10.4)."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json
from pydicom import uid
from python_multipart.multipart import parse_options_header
from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_ml.imaging.dicom.uncompressed import (
    read_stored_attributes,
    read_uncompressed_attributes,
    write_uncompressed_file,
    write_uncompressed_frame,
)
from trigpoint_server.api.dependencies import Context, Reader
from trigpoint_server.api.dicomweb.instances import (
    INSTANCE_PATH,
    SERIES_PATH,
    STUDY_PATH,
    fact_column,
    select_instances,
    uids_in_path,
)
from trigpoint_server.api.dicomweb.media_types import (
    DICOM,
    DICOM_JSON,
    MULTIPART,
    Accept,
    RequireJson,
    describe_dicom_json,
)
from trigpoint_server.api.responses import OCTET_STREAM, Responses, describe_file
from trigpoint_server.audit.events import record
from trigpoint_server.cases.blind_reads import record_exposures
from trigpoint_server.core.errors import BadRequestError, NotAcceptableError, NotFoundError
from trigpoint_server.core.memory import within_memory
from trigpoint_server.core.multipart import MultipartWriter
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.spool import Spool
from trigpoint_server.core.store import Store
from trigpoint_server.installation import Installation
from trigpoint_server.models.cases import Case, Report
from trigpoint_server.projects import get_project

router = APIRouter(tags=["DICOMweb"], default_response_class=Response)

_EXPLICIT = uid.ExplicitVRLittleEndian
_CHUNK_BYTES = 2**20
_FILES = describe_file(MULTIPART)
_METADATA: Responses = {
    200: describe_dicom_json([{"SOPInstanceUID": "2.25.3", "Rows": 2400, "Columns": 1935}])
}


@dataclass(frozen=True)
class _Instance:
    file_checksum: str
    frames: int
    """The number of frames, which is 0 for a result."""
    image_id: int | None
    report_id: int | None


def _find_instances(actor: Reader, installation: Context, request: Request, slug: str) -> list[_Instance]:
    """Finds what the path names. The transaction ends here, so that a long download holds no connection."""
    uids = uids_in_path(request)
    with installation.transaction() as session:
        project = get_project(session, actor, slug)
        table = select_instances(actor, project.id)
        query = select(table.c.file_checksum, table.c.frames, table.c.image_id, table.c.report_id)
        query = query.where(*(fact_column(table, name) == value for name, value in uids.items()))
        instances = [_Instance(*row) for row in session.execute(query.order_by(table.c.created_at))]
        if not instances:
            raise NotFoundError("this project has no such study, series or instance")
        record(
            session, actor, "study.retrieved", project, cases=_expose_cases(session, actor, instances), **uids
        )
    return instances


def _expose_cases(session: Session, actor: Actor, instances: Sequence[_Instance]) -> list[int]:
    """Returns the ids of the instances' cases. A result shows points, so its case counts as exposed."""
    reported = select(Report.case_id).where(Report.id.in_({each.report_id for each in instances}))
    shown = select(Case.id).where(Case.image_id.in_({each.image_id for each in instances}))
    if any(each.report_id for each in instances):
        record_exposures(session, actor, session.scalars(reported).all())
    return sorted(session.scalars(reported.union(shown)))


Instances = Annotated[list[_Instance], Depends(_find_instances)]


@router.get(INSTANCE_PATH, name="retrieve_instance", responses=_FILES)
@router.get(SERIES_PATH, name="retrieve_series", responses=_FILES)
@router.get(STUDY_PATH, name="retrieve_study", responses=_FILES)
def retrieve_files(instances: Instances, installation: Context, accept: Accept) -> Response:
    """WADO-RS. Returns the DICOM files of images and results, in Explicit VR Little Endian.

    With `transfer-syntax=*` in the `Accept` header, the files come as they are stored.
    """
    syntaxes = _accepted_syntaxes(accept, DICOM)
    stored = (_stored_syntax(installation.store, each) for each in instances)
    if not syntaxes & {"*", _EXPLICIT} and not syntaxes.issuperset(stored):
        raise NotAcceptableError("instances are served as stored, or in Explicit VR Little Endian")
    return _stream_parts(DICOM, (_file_part(installation, each, syntaxes) for each in instances))


@router.get(INSTANCE_PATH + "/metadata", name="retrieve_instance_metadata", responses=_METADATA)
@router.get(SERIES_PATH + "/metadata", name="retrieve_series_metadata", responses=_METADATA)
@router.get(STUDY_PATH + "/metadata", name="retrieve_study_metadata", responses=_METADATA)
def retrieve_metadata(instances: Instances, installation: Context, _: RequireJson) -> Response:
    """WADO-RS. Returns each instance's attributes, which describe the pixels as the frames are served."""

    def write_array() -> Iterator[bytes]:
        for index, instance in enumerate(instances):
            yield b"," if index else b"["
            yield from _convert(installation, instance, _write_metadata)
        yield b"]"

    return _stream(write_array(), DICOM_JSON)


@router.get(INSTANCE_PATH + "/frames/{frames}", responses=_FILES)
def retrieve_frames(instances: Instances, installation: Context, frames: str, accept: Accept) -> Response:
    """WADO-RS. Returns uncompressed frames. `frames` lists their numbers, from 1, with commas between."""
    if not _accepted_syntaxes(accept, OCTET_STREAM) & {"*", _EXPLICIT}:
        raise NotAcceptableError("frames are served uncompressed")
    if not re.fullmatch(r"[0-9]{1,9}(,[0-9]{1,9})*", frames):
        raise BadRequestError("frames are numbers from 1, with commas between")
    instance, numbers = instances[0], [int(each) for each in frames.split(",")]
    if not all(1 <= number <= instance.frames for number in numbers):
        raise NotFoundError(f"the instance has {instance.frames} frames, counted from 1")
    media_type = f"{OCTET_STREAM}; transfer-syntax={_EXPLICIT}"
    writers = (partial(write_uncompressed_frame, frame=number) for number in numbers)
    return _stream_parts(
        OCTET_STREAM, ((media_type, _convert(installation, instance, each)) for each in writers)
    )


def _stream_parts(part_type: str, parts: Iterable[tuple[str, Iterator[bytes]]]) -> Response:
    writer = MultipartWriter(part_type)
    return _stream(writer.body(parts), writer.media_type)


def _stream(body: Iterator[bytes], media_type: str) -> Response:
    """Opens the first file before the status is sent, so that a fault in it gets an error response."""
    header_and_content = list(islice(body, 2))
    return StreamingResponse(chain(header_and_content, body), media_type=media_type)


def _accepted_syntaxes(accept: str, part_type: str) -> set[str]:
    """A media type that names no syntax means Explicit VR Little Endian, and * means as stored."""
    syntaxes = set()
    for choice in accept.split(","):
        media_type, options = parse_options_header(choice.strip())
        inner = options.get(b"type", b"*/*").decode("latin-1").lower()
        is_multipart = media_type.lower() in (b"multipart/related", b"multipart/*", b"*/*")
        if is_multipart and inner in (part_type, "application/*", "*/*"):
            syntaxes.add(options.get(b"transfer-syntax", _EXPLICIT.encode()).decode("latin-1"))
    if not syntaxes:
        raise NotAcceptableError(f'this is served as multipart/related; type="{part_type}"')
    return syntaxes


def _file_part(
    installation: Installation, instance: _Instance, syntaxes: set[str]
) -> tuple[str, Iterator[bytes]]:
    stored = _stored_syntax(installation.store, instance)
    if stored and syntaxes & {"*", stored}:
        return f"{DICOM}; transfer-syntax={stored}", _read_stored(installation.store, instance)
    return f"{DICOM}; transfer-syntax={_EXPLICIT}", _convert(installation, instance, write_uncompressed_file)


def _stored_syntax(store: Store, instance: _Instance) -> str | None:
    """Returns None for a bare dataset, which is no DICOM file until it is written again."""

    def read(path: Path) -> str | None:
        dataset = read_stored_attributes(path)
        return str(dataset.file_meta.TransferSyntaxUID) if dataset.preamble else None

    with store.local_path(instance.file_checksum) as path:
        return within_memory(partial(read, path))


def _read_stored(store: Store, instance: _Instance) -> Iterator[bytes]:
    with store.local_path(instance.file_checksum) as path, path.open("rb") as file:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def _convert(
    installation: Installation, instance: _Instance, write: Callable[[Path, IO[bytes]], None]
) -> Iterator[bytes]:
    """Yields what `write` makes of the stored file. It waits on disk, so a slow client holds no memory."""
    spool = Spool(installation.incoming)
    with installation.store.local_path(instance.file_checksum) as path:
        within_memory(lambda: write(path, spool.emptied()))
    yield from spool.chunks()


def _write_metadata(path: Path, file: IO[bytes]) -> None:
    """Binary values are inline, and those that a scanner garbled are left out."""
    document = read_uncompressed_attributes(path).to_json_dict(suppress_invalid_tags=True)
    file.write(to_json(document, inf_nan_mode="null"))
