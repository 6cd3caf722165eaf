"""A release as files: read for its provenance, packed to leave, and taken in from elsewhere."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_ml.errors import InputError
from trigpoint_ml.evaluation.gate import Verdict
from trigpoint_ml.pipeline.card import pack_model, unpack_model
from trigpoint_server.audit.events import record
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.core.store import DamagedFileError, Store
from trigpoint_server.installation import Installation
from trigpoint_server.jobs.queue import enqueue
from trigpoint_server.models.jobs import Job, JobKind
from trigpoint_server.models.projects import Project
from trigpoint_server.models.releases import Curves, Release, Training
from trigpoint_server.releases.releases import card_for, card_of, store_model


class Named(ResponseSchema):
    id: int
    number: int


class TrainingOut(ResponseSchema):
    id: int
    started_by: str | None
    parent: Named | None
    """The release whose weights it started from."""
    only_calibrates: bool
    since: datetime | None
    snapshot_at: datetime | None
    curves: Curves
    """For each stage, the steps done and the loss there."""
    seconds_left: float | None


class ActivationOut(ResponseSchema):
    created_at: datetime
    by: str
    replaced: Named | None
    verdict: Verdict | None
    reason: str | None
    is_rollback: bool


class ProvenanceOut(ResponseSchema):
    code_version: str
    files: dict[str, str]
    """Each file's SHA-256."""
    images_learned_from: int
    """With those of the releases that it went on from."""
    training: TrainingOut | None
    """Null for a model that was trained elsewhere."""
    activations: list[ActivationOut]


def provenance_of(session: Session, store: Store, release: Release) -> ProvenanceOut:
    card = card_of(store, release)
    training = session.scalar(select(Training).where(Training.release_id == release.id))
    return ProvenanceOut(
        code_version=card.code_version,
        files=release.files,
        images_learned_from=len(card.learned_from),
        training=TrainingOut.model_validate(training) if training else None,
        activations=[ActivationOut.model_validate(each) for each in release.activations],
    )


def verify_release(store: Store, release: Release) -> None:
    for name, checksum in release.files.items():
        store.verify(checksum, f"{name} of release {release.number}")


def pack_release(store: Store, release: Release, target: Path) -> None:
    with ExitStack() as copies:
        paths = {
            name: copies.enter_context(store.local_path(checksum, f"{name} of release {release.number}"))
            for name, checksum in release.files.items()
        }
        pack_model(paths, target)


def receive_release(installation: Installation, actor: Actor, project: Project, file: Path, name: str) -> Job:
    """It becomes a release only once a worker has seen it predict."""
    with _scratch(installation, name) as folder:
        unpack_model(file, name, folder)
        card_for(project, folder)
        files = store_model(installation.store, folder)
    with installation.transaction() as session:
        job = enqueue(session, Job(project_id=project.id, kind=JobKind.VET, files=files))
        record(session, actor, "release.uploaded", job, files=files)
    return job


@contextmanager
def model_folder(installation: Installation, files: Mapping[str, str], called: str) -> Iterator[Path]:
    with _scratch(installation, called) as folder:
        for name, checksum in files.items():
            # A restored row could name any path.
            if Path(name).name != name:
                raise InputError(f"{called}: names a file outside its folder")
            with installation.store.local_path(checksum, f"{name} of {called}") as stored:
                shutil.copyfile(stored, folder / name)
        yield folder


@contextmanager
def _scratch(installation: Installation, called: str) -> Iterator[Path]:
    """Refusals name what the user sent, and not this folder."""
    with TemporaryDirectory(dir=installation.incoming) as folder:
        try:
            yield Path(folder)
        except DamagedFileError:
            raise
        except InputError as error:
            raise InputError(str(error).replace(folder, called)) from None
