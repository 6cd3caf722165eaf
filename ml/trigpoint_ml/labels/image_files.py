"""Image files by name or by UID, with no header read twice and none read needlessly."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.finding import find_images
from trigpoint_ml.imaging.header import Header
from trigpoint_ml.imaging.reading import read_header
from trigpoint_ml.labels.matching import ImageIndex, unique_names


class ImageFiles:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = list(dict.fromkeys(paths))
        self.names = dict(zip(self.paths, unique_names(self.paths), strict=True))
        self._by_name = {name: path for path, name in self.names.items()}
        self._index = ImageIndex(self._by_name)
        self._headers: dict[Path, Header | InputError] = {}

    def find(self, name: str, uid: str | None) -> Path:
        """Scanners reuse names such as IM0001, so a file with another UID is not the one that is meant."""
        try:
            path = self._by_name[self._index.find(name)]
        except InputError:
            if uid and uid in self._by_uid:
                return self._by_uid[uid]
            raise
        if not uid or self._uid(path) in ("", uid):
            return path
        if uid in self._by_uid:
            return self._by_uid[uid]
        raise InputError(f"no image has the sop_instance_uid {uid}; {path} has {self._uid(path)}")

    def header(self, path: Path) -> Header | InputError:
        if path not in self._headers:
            try:
                self._headers[path] = read_header(path)
            except InputError as error:
                self._headers[path] = error
        return self._headers[path]

    def local(self, path: Path) -> AbstractContextManager[Path]:
        """A file that can be opened."""
        return nullcontext(path)

    @cached_property
    def _by_uid(self) -> dict[str, Path]:
        return {self._uid(path): path for path in reversed(self.paths)}

    def _uid(self, path: Path) -> str:
        header = self.header(path)
        return header.dicom.sop_instance_uid if isinstance(header, Header) and header.dicom else ""


def images_in(folder: Path | None) -> ImageFiles | None:
    """For an option `--images`."""
    if folder is None:
        return None
    if paths := find_images([folder]):
        return ImageFiles(paths)
    raise InputError(f"{folder}: no image was found")
