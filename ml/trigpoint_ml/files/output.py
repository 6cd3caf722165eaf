"""Write a file or a folder atomically: it appears whole, or not at all."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TextIO
from uuid import uuid4

from trigpoint_ml.errors import InputError

FolderContent = dict[PurePosixPath, str]
"""The text of each file in a folder."""

# Names come from users' files. They must not lead out of the folder, hide a file, or fail on Windows.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.')


def build_folder(files: Iterable[tuple[Sequence[str], str]]) -> FolderContent:
    """Build a folder from each file's path parts and text. Empty parts are dropped."""
    folder: FolderContent = {}
    taken = set()
    for parts, text in files:
        path = PurePosixPath(*(_UNSAFE.sub("_", part) for part in parts))
        if str(path).casefold() in taken:
            raise InputError(f"two sets of points would both be written to {path}; choose another format")
        taken.add(str(path).casefold())
        folder[path] = text
    return folder


def save(content: str | FolderContent, target: Path) -> None:
    """Write a file or a folder. A folder of one file is saved as that file if `target` has its ending."""
    if isinstance(content, dict) and [path.suffix for path in content] == [target.suffix]:
        (content,) = content.values()
    if isinstance(content, dict):
        _save_folder(content, target)
        return
    with open_atomically(target) as file:
        file.write(content)


@contextmanager
def open_atomically(target: Path) -> Iterator[TextIO]:
    with _report_os_error(target):
        if target.exists() and not target.is_file():  # a device or a pipe must not be replaced
            with target.open("w", encoding="utf-8", newline="") as file:
                yield file
            return
        temporary = _temporary_path(target)
        try:
            with temporary.open("w", encoding="utf-8", newline="") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target.resolve())
        finally:
            temporary.unlink(missing_ok=True)


def _save_folder(folder: FolderContent, target: Path) -> None:
    with _report_os_error(target):
        # Older files in it would later be read as part of these labels.
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{target}: this format is a folder of files; name a new or empty folder")
        temporary = _temporary_path(target)
        try:
            for path, text in folder.items():
                (temporary / path).parent.mkdir(parents=True, exist_ok=True)
                (temporary / path).write_text(text, encoding="utf-8", newline="")
            temporary.replace(target.resolve())
        finally:
            shutil.rmtree(temporary, ignore_errors=True)


def _temporary_path(target: Path) -> Path:
    folder = target.resolve().parent
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f".{uuid4().hex}.part"


@contextmanager
def _report_os_error(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}") from error
