"""The pixels of a stored image: of its latest file, unless the checksum of an earlier one is given."""

from contextlib import AbstractContextManager
from pathlib import Path

import PIL.Image

from trigpoint_ml.imaging.levels import read_8_bit_pixels, read_levels
from trigpoint_ml.imaging.reader import read_pixels
from trigpoint_ml.types import Pixels
from trigpoint_server.core.memory import within_memory
from trigpoint_server.core.spool import Spool
from trigpoint_server.core.store import Store
from trigpoint_server.models.images import Image


def read_stored_pixels(store: Store, image: Image, frame: int, file: str | None = None) -> Pixels:
    """For workers. The web process spools what it reads, so that its memory stays bounded."""
    with _path_of(store, image, file) as path:
        return read_pixels(path, frame, _called(image))


def spool_levels(
    store: Store, spool: Spool, image: Image, frame: int, file: str | None
) -> tuple[float, float]:
    """Little-endian, in 16 bits. Gives the levels of black and white."""

    def write() -> tuple[float, float]:
        levels = read_levels(path, frame, _called(image))
        spool.emptied().write(levels.values.astype("<u2", copy=False).data)
        return levels.black, levels.white

    with _path_of(store, image, file) as path:
        return within_memory(write)


def spool_png(store: Store, spool: Spool, image: Image, frame: int, file: str | None) -> None:
    def write() -> None:
        picture = PIL.Image.fromarray(read_8_bit_pixels(path, frame, _called(image)))
        # Grain hardly compresses, so trying harder only keeps the reviewer waiting.
        picture.save(spool.emptied(), "PNG", compress_level=1)

    with _path_of(store, image, file) as path:
        within_memory(write)


def _path_of(store: Store, image: Image, file: str | None) -> AbstractContextManager[Path]:
    return store.local_path(file or image.latest_file_checksum, "the image's file")


def _called(image: Image) -> str:
    return f"stored image {image.id}"
