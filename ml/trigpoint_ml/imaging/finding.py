"""Find the images among files and folders, as people save them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.dicom_file import looks_like_dicom

IMAGE_ENDINGS = frozenset({".bmp", ".dcm", ".dicom", ".jpeg", ".jpg", ".png", ".tif", ".tiff"})
_SYSTEM_NAMES = frozenset(
    {"$recycle.bin", "@eadir", "__macosx", "dicomdir", "system volume information", "thumbs.db"}
)


def find_images(paths: Iterable[Path]) -> list[Path]:
    """The files named, as they are, and the images under the folders named, sorted."""
    found: list[Path] = []
    for path in paths:
        try:
            found += sorted(_images_under(path)) if path.is_dir() else [_existing(path)]
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from None
    return found


def is_system_name(name: str) -> bool:
    """Of a file or folder that an operating system or a disc burner left behind."""
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def _existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    return path


def _images_under(folder: Path, ancestors: frozenset[str] = frozenset()) -> Iterator[Path]:
    real = os.path.realpath(folder)
    if real in ancestors:  # a link back up the tree
        return
    for path in folder.iterdir():
        if is_system_name(path.name):
            continue
        if path.is_dir():
            yield from _images_under(path, ancestors | {real})
        # A broken file with an image's ending is kept, so that reading it tells the user.
        elif path.suffix.lower() in IMAGE_ENDINGS or _is_dicom(path):
            yield path


def _is_dicom(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return looks_like_dicom(stream)
