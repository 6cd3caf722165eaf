"""Find the images among files and folders, as people save them."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from pydicom import uid

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.dicom.file import looks_like_dicom

DICOM_ENDINGS = frozenset({".dcm", ".dicom"})
IMAGE_ENDINGS = DICOM_ENDINGS | {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff"}
_SYSTEM_NAMES = frozenset({"$recycle.bin", "@eadir", "__macosx", "system volume information", "thumbs.db"})
# The file meta information, which names the file's class, comes first.
_START_BYTES = 512


def find_images(paths: Iterable[Path]) -> list[Path]:
    """Return each file that is named, and the images under each folder that is named, sorted."""
    found: list[Path] = []
    for path in paths:
        try:
            if not path.exists():
                raise InputError(f"{path}: no such file or folder")
            found += sorted(_images_under(path)) if path.is_dir() else [path]
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from None
    return found


def is_system_name(name: str) -> bool:
    """Tell whether an operating system or a disc burner made this file or folder."""
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES or is_index_name(name)


def is_index_name(name: str) -> bool:
    """A disc that is read without its extensions to ISO 9660 shows `dicomdir.` or `DICOMDIR.;1`."""
    return name.upper().removesuffix(";1").removesuffix(".") == "DICOMDIR"


def is_disc_index(stream: BinaryIO) -> bool:
    return uid.MediaStorageDirectoryStorage.encode() in stream.read(_START_BYTES)


def _images_under(
    folder: Path, endings: frozenset[str] = IMAGE_ENDINGS, ancestors: frozenset[str] = frozenset()
) -> Iterator[Path]:
    real = os.path.realpath(folder)
    if real in ancestors:  # a link back up the tree
        return
    paths = list(folder.iterdir())
    if any(is_index_name(path.name) and _matches(path, is_disc_index) for path in paths):
        endings = DICOM_ENDINGS  # The pictures on a patient's disc are previews, or belong to its viewer.
    for path in paths:
        if is_system_name(path.name):
            continue
        if path.is_dir():
            yield from _images_under(path, endings, ancestors | {real})
        # A broken file with an image's ending is kept, so that reading it tells the user.
        elif path.suffix.lower() in endings or _matches(path, looks_like_dicom):
            yield path


def _matches(path: Path, test: Callable[[BinaryIO], bool]) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return test(stream)
