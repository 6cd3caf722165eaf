"""The files of a release."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from trigpoint_ml.errors import InputError
from trigpoint_ml.pipeline.archive import pack_model, unpack_model
from trigpoint_ml.pipeline.card import CARD_FILE, WEIGHTS_FILE, ModelCard, parse_card, read_card
from trigpoint_ml.protocols.protocol import explain_mismatch
from trigpoint_server.audit.events import record
from trigpoint_server.core.errors import RequestError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.store import DamagedFileError, Store
from trigpoint_server.installation import Installation
from trigpoint_server.jobs.queue import enqueue
from trigpoint_server.models.jobs import Job, JobKind
from trigpoint_server.models.projects import Project
from trigpoint_server.models.releases import Release

# JOINED: A release's card, which the store keeps and the release's row repeats in part.


def read_release_card(store: Store, release: Release) -> ModelCard:
    called = f"{CARD_FILE} of release {release.number}"
    with store.local_path(release.files[CARD_FILE], called) as path:
        return parse_card(path.read_bytes(), called)


def read_matching_card(project: Project, folder: Path) -> ModelCard:
    card = read_card(folder)
    if reason := explain_mismatch(card.protocol, project.protocol):
        raise RequestError(f"{folder}: {reason}")
    return card


def store_model(store: Store, folder: Path) -> dict[str, str]:
    return {name: store.put(folder / name) for name in (CARD_FILE, WEIGHTS_FILE)}


# JOINED: A release as files: read for its provenance, packed to leave, and taken in from elsewhere.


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
        read_matching_card(project, folder)
        files = store_model(installation.store, folder)
    with installation.transaction() as session:
        job = enqueue(session, Job(project_id=project.id, kind=JobKind.VALIDATE_MODEL, files=files))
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
