"""The interface of a label format: how its files are recognised, read and written."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from importlib.resources.abc import Traversable
from pathlib import Path, PurePosixPath

from trigpoint_ml.files.output import FolderContent
from trigpoint_ml.imaging.folders import find_images
from trigpoint_ml.labels.image_files import ImageFiles
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.label_files import Document, Syntax
from trigpoint_ml.protocols.protocol import Protocol

OpenImage = Callable[[Label], AbstractContextManager[Path]]
"""Gives the image that a label names, as a local file."""


@dataclass(frozen=True)
class ReadContext:
    """What the reader of a format knows besides the file."""

    protocol: Protocol | None
    warn: Callable[[str], None]
    given_images: ImageFiles | None
    folder: Path | None
    """The folder that holds the labels. A zip and an upload have none."""
    slicer_spacing_mm: float | None

    @cached_property
    def images(self) -> ImageFiles:
        """The images that the user gave, or else those in the labels' folder."""
        return self.given_images or ImageFiles(find_images([self.folder] if self.folder else []))


@dataclass(frozen=True)
class WriteContext:
    """What the writer of a format knows besides the labels."""

    format_name: str
    names: Sequence[str]
    """The landmarks in the protocol's order, or else in the order in which the labels name them."""
    protocol: Protocol | None
    warn: Callable[[str], None]
    open_image: OpenImage | None
    slicer_spacing_mm: float | None

    def warn_of_missing_sizes(self, labels: Iterable[Label]) -> None:
        if not all(label.image_size for label in labels):
            self.warn(
                f"Some programs need each image's size in {self.format_name}. "
                "Give --images to have it written."
            )


@dataclass(frozen=True)
class FormatReader:
    title: str
    """The format's name in messages."""
    syntaxes: tuple[Syntax, ...]
    read: Callable[[Document, ReadContext], Iterable[Label]]
    """Gives landmarks as the file spells them. `read_labels` resolves the names and checks the labels."""
    recognises: Callable[[Document], bool] = lambda document: True
    """Is asked only about documents of one of the `syntaxes`."""
    endings: tuple[str, ...] = ()
    """A folder or a zip is read if it holds exactly one file with some format's ending."""
    is_member: Callable[[PurePosixPath, Traversable], bool] = lambda name, file: False
    """For a format of many files: whether this file of a folder is one. Members go before `endings`."""


@dataclass(frozen=True)
class FormatWriter:
    title: str
    """The format's name on the export page."""
    unchecked: str
    """Completes the sentence "Points that no person has checked ..." on the export page."""
    write: Callable[[Sequence[Label], WriteContext], str | FolderContent]
    ending: str = "zip"
    """The ending of a download. A format that is a folder is downloaded as a zip."""
    media_type: str = "application/zip"
