"""Retrieving instances, their metadata and their frames (PS3.18, section 10.4)."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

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
from trigpoint_server.api.dicomweb.instances import fact, instances_of
from trigpoint_server.cases.blind_reads import record_exposures
from trigpoint_server.core.errors import BadRequestError, NotAcceptableError, NotFoundError
from trigpoint_server.core.memory import within_memory
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.spool import Spool
from trigpoint_server.core.store import Store
from trigpoint_server.installation import Installation
from trigpoint_server.models.cases import Case, Report

DICOM, OCTETS = "application/dicom", "application/octet-stream"
_PLAIN = uid.ExplicitVRLittleEndian
_CHUNK_BYTES = 2**20

Parts = Iterator[tuple[str, Iterator[bytes]]]


@dataclass(frozen=True)
class Instance:
    file_checksum: str
    frames: int
    """0 in a result."""
    image_id: int | None
    report_id: int | None


def find_instances(session: Session, actor: Actor, project_id: int, uids: dict[str, str]) -> list[Instance]:
    """`uids` are fields of `DicomFacts`."""
    instances = instances_of(actor, project_id)
    own = select(instances.c.file_checksum, instances.c.frames, instances.c.image_id, instances.c.report_id)
    own = own.order_by(instances.c.created_at)
    rows = session.execute(own.where(*(fact(instances, name) == value for name, value in uids.items()))).all()
    if not rows:
        raise NotFoundError("this project has no such study, series or instance")
    if reports := {row.report_id for row in rows} - {None}:
        cases = session.scalars(select(Report.case_id).where(Report.id.in_(reports))).all()
        record_exposures(session, actor, cases)
    return [Instance(*row) for row in rows]


def cases_of(session: Session, instances: Sequence[Instance]) -> list[int]:
    reported = select(Report.case_id).where(Report.id.in_({each.report_id for each in instances}))
    shown = select(Case.id).where(Case.image_id.in_({each.image_id for each in instances}))
    return sorted(session.scalars(reported.union(shown)))


def accepted_syntaxes(accept: str, part_type: str) -> set[str]:
    """A media type that names no syntax means Explicit VR Little Endian, and * means as stored."""
    syntaxes = set()
    for choice in accept.split(","):
        media_type, options = parse_options_header(choice.strip())
        inner = options.get(b"type", b"*/*").decode("latin-1").lower()
        is_multipart = media_type.lower() in (b"multipart/related", b"multipart/*", b"*/*")
        if is_multipart and inner in (part_type, "application/*", "*/*"):
            syntaxes.add(options.get(b"transfer-syntax", _PLAIN.encode()).decode("latin-1"))
    if not syntaxes:
        raise NotAcceptableError(f'this is served as multipart/related; type="{part_type}"')
    return syntaxes


def files(installation: Installation, instances: Sequence[Instance], syntaxes: set[str]) -> Parts:
    """Refuses before the first byte is sent."""
    store = installation.store
    if not syntaxes & {"*", _PLAIN} and any(_syntax(store, each) not in syntaxes for each in instances):
        raise NotAcceptableError("instances are served as stored, or in Explicit VR Little Endian")
    return (_file(installation, each, syntaxes) for each in instances)


def frames(installation: Installation, instance: Instance, listed: str, syntaxes: set[str]) -> Parts:
    if not syntaxes & {"*", _PLAIN}:
        raise NotAcceptableError("frames are served uncompressed")
    if not re.fullmatch(r"[0-9]{1,9}(,[0-9]{1,9})*", listed):
        raise BadRequestError("frames are numbers from 1, with commas between")
    numbers = [int(each) for each in listed.split(",")]
    if not all(1 <= number <= instance.frames for number in numbers):
        raise NotFoundError(f"the instance has {instance.frames} frames, counted from 1")
    return (
        (
            f"{OCTETS}; transfer-syntax={_PLAIN}",
            _written(installation, instance, partial(write_uncompressed_frame, frame=number)),
        )
        for number in numbers
    )


def metadata(installation: Installation, instances: Sequence[Instance]) -> Iterator[bytes]:
    """A JSON array that describes the pixels as `frames` gives them."""
    for index, instance in enumerate(instances):
        yield b"," if index else b"["
        yield from _written(installation, instance, _write_metadata)
    yield b"]"


def _write_metadata(path: Path, file: IO[bytes]) -> None:
    """Binary values are inline, and those that a scanner garbled are left out."""
    document = read_uncompressed_attributes(path).to_json_dict(suppress_invalid_tags=True)
    file.write(to_json(document, inf_nan_mode="null"))


def _syntax(store: Store, instance: Instance) -> str | None:
    """None for a bare dataset, which is no DICOM file until it is written again."""

    def read(path: Path) -> str | None:
        dataset = read_stored_attributes(path)
        return str(dataset.file_meta.TransferSyntaxUID) if dataset.preamble else None

    with store.local_path(instance.file_checksum) as path:
        return within_memory(partial(read, path))


def _file(installation: Installation, instance: Instance, syntaxes: set[str]) -> tuple[str, Iterator[bytes]]:
    stored = _syntax(installation.store, instance)
    syntax = stored if stored and syntaxes & {"*", stored} else _PLAIN
    if syntax == stored:
        return f"{DICOM}; transfer-syntax={syntax}", _as_stored(installation.store, instance)
    return f"{DICOM}; transfer-syntax={syntax}", _written(installation, instance, write_uncompressed_file)


def _as_stored(store: Store, instance: Instance) -> Iterator[bytes]:
    with store.local_path(instance.file_checksum) as path, path.open("rb") as file:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def _written(
    installation: Installation, instance: Instance, write: Callable[[Path, IO[bytes]], None]
) -> Iterator[bytes]:
    spool = Spool(installation.incoming)
    with installation.store.local_path(instance.file_checksum) as path:
        within_memory(lambda: write(path, spool.emptied()))
    yield from spool.chunks()
