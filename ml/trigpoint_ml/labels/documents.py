"""The files of labels in what a user gives: one file, a folder or a zip."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from lzma import LZMAError
from pathlib import Path, PurePosixPath

from trigpoint_ml.errors import InputError
from trigpoint_ml.files.tables import MAX_TABLE_MB
from trigpoint_ml.files.text import read_text

_FIRST_POINT = re.compile(r'\s*"?-?[0-9][0-9.,]{0,20}[ ,;\t"]{1,9}-?[0-9][0-9.,]{0,20}[ ,;\t"]*[\r\n]')
_NAMES_SHOWN = 3


@dataclass(frozen=True)
class Document:
    called: str
    """What messages call it."""
    name: PurePosixPath
    """Within the folder or the zip."""
    root: Path | None
    """The user's folder that `name` counts from. A zip and an upload have none."""
    text: str

    @property
    def is_isbi(self) -> bool:
        return _is_isbi(self.name, self.text)


def documents_in(path: Path, uploaded_as: str | None = None) -> list[Document]:
    called = uploaded_as or str(path)
    name = PurePosixPath(PurePosixPath(called).name)
    try:
        if path.is_dir():
            files = {
                PurePosixPath(each.relative_to(path)): each for each in path.rglob("*") if each.is_file()
            }
            return [_read(files[each], f"{called}/{each}", each, path) for each in _choose(files, called)]
        if name.suffix.lower() == ".zip":
            return _in_zip(path, called)
    except OSError as error:
        raise InputError(f"{called}: cannot be read: {error.strerror or error}") from error
    return [_read(path, called, name, None if uploaded_as else path.parent)]


def _in_zip(path: Path, called: str) -> list[Document]:
    try:
        with zipfile.ZipFile(path) as archive:
            # Windows PowerShell writes backslashes.
            members = {PurePosixPath(each.filename.replace("\\", "/")): each for each in archive.infolist()}
            files = {
                name: zipfile.Path(archive, each.filename) for name, each in members.items() if each.file_size
            }
            chosen = _choose(files, called)
            if sum(members[name].file_size for name in chosen) > MAX_TABLE_MB * 1_000_000:
                raise InputError(f"{called}: its labels unpack to over the limit of {MAX_TABLE_MB} MB")
            return [_read(files[name], f"{called}/{name}", name, None) for name in chosen]
    except (zipfile.BadZipFile, zlib.error, LZMAError, EOFError, RuntimeError, UnicodeDecodeError) as error:
        raise InputError(f"{called}: the zip is damaged, cut off or encrypted") from error


def _choose(files: Mapping[PurePosixPath, Traversable], called: str) -> list[PurePosixPath]:
    """The files of one format, less what the system hides among them."""
    names = [name for name in sorted(files) if not any(part.startswith((".", "~$")) for part in name.parts)]
    layout = (
        [name for name in names if name.name.lower().endswith((".mrk.json", ".fcsv"))]
        or [name for name in names if name.suffix.lower() == ".txt" and _is_isbi(name, _start(files[name]))]
        or [name for name in names if name.name == "annotations.xml" or name.match("annotations/*.json")]
    )
    others = [name for name in names if name.suffix.lower() in (".csv", ".tsv", ".json", ".xml")]
    if not layout and not others:
        raise InputError(f"{called}: holds no file of labels, such as labels.csv, 001.txt or 001.mrk.json")
    if not layout and len(others) > 1:
        shown = " or ".join(map(str, others[:_NAMES_SHOWN]))
        raise InputError(f"{called}: the labels could be {shown}; give one file")
    return layout or others


def _is_isbi(name: PurePosixPath, text: str) -> bool:
    """A text file that is named by a number, as in the download, or that begins with a point."""
    return name.suffix.lower() == ".txt" and (name.stem.isdecimal() or bool(_FIRST_POINT.match(text + "\n")))


def _start(file: Traversable) -> str:
    with file.open("rb") as stream:
        return stream.read(200).decode("utf-8-sig", errors="replace")


def _read(file: Traversable, called: str, name: PurePosixPath, root: Path | None) -> Document:
    return Document(called, name, root, read_text(file, MAX_TABLE_MB, called))
