"""Read labels in any registered format."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from importlib.resources.abc import Traversable
from itertools import islice
from pathlib import Path, PurePosixPath

from trigpoint_ml.errors import InputError, raise_if_any
from trigpoint_ml.labels.formats.csv import is_facts_table, read_facts_table
from trigpoint_ml.labels.formats.csv_wide import is_wide
from trigpoint_ml.labels.formats.format import FormatReader, ReadContext
from trigpoint_ml.labels.formats.registry import readers
from trigpoint_ml.labels.image_files import ImageFiles
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.label_files import Document, read_documents
from trigpoint_ml.labels.landmark_names import resolve_names
from trigpoint_ml.labels.validation import drop_gaps, validate_labels
from trigpoint_ml.protocols.protocol import Protocol

_NAMES_SHOWN = 3
# The most values that a file spends on a point: Label Studio's JSON, or a row with every optional column.
_VALUES_A_POINT = 16
_VALUES_A_POINT_IF_WIDE = 4


def read_labels(
    path: Path,
    protocol: Protocol | None,
    images: ImageFiles | None = None,
    warn: Callable[[str], None] = lambda message: None,
    *,
    slicer_spacing_mm: float | None = None,
    uploaded_as: str | None = None,
    needs_points: bool = True,
    most_points: int | None = None,
) -> list[Label]:
    """Read and check the labels in a file, a folder or a zip.

    With no protocol, names are only normalised, and points that have none follow ceph19. Only Slicer's
    markups need `images`. Without `needs_points`, a table of spacings or patients is accepted too.
    """
    source = uploaded_as or str(path)
    documents = deque(read_documents(path, source, _choose_files, is_upload=bool(uploaded_as)))
    if most_points and sum(map(_fewest_points, documents)) > most_points:
        raise _too_many_points(source, most_points)
    context = ReadContext(protocol, warn, images, documents[0].root, slicer_spacing_mm)
    if not needs_points and is_facts_table(documents[0]) and not is_wide(documents[0]):
        labels = read_facts_table(documents[0], context)
    else:
        labels = list(islice(_read_all(documents, context), most_points and most_points + 1))
        if most_points and len(labels) > most_points:
            raise _too_many_points(source, most_points)
        labels = drop_gaps(resolve_names(labels, protocol), warn)
    if not labels:
        raise InputError(f"{source}: there are no labels in it")
    return validate_labels(labels)


def _choose_files(files: Mapping[PurePosixPath, Traversable], source: str) -> list[PurePosixPath]:
    """Pick the members of the first format that has any, or else the only file with a known ending."""
    names = [name for name in sorted(files) if not any(part.startswith((".", "~$")) for part in name.parts)]
    for reader in readers():
        if members := [name for name in names if reader.is_member(name, files[name])]:
            return members
    endings = {ending for reader in readers() for ending in reader.endings}
    candidates = [name for name in names if name.suffix.lower() in endings]
    if not candidates:
        raise InputError(f"{source}: holds no file of labels, such as labels.csv, 001.txt or 001.mrk.json")
    if len(candidates) > 1:
        shown = " or ".join(map(str, candidates[:_NAMES_SHOWN]))
        raise InputError(f"{source}: the labels could be {shown}; give one file")
    return candidates


def _read_all(documents: deque[Document], context: ReadContext) -> Iterator[Label]:
    """Empties `documents`, so that the parsed JSON of each is freed once it is read."""
    problems = []
    while documents:
        document = documents.popleft()
        try:
            yield from _find_reader(document).read(document, context)
        except InputError as error:
            problems.append(str(error))
    raise_if_any(problems)


def _find_reader(document: Document) -> FormatReader:
    candidates = [reader for reader in readers() if document.syntax in reader.syntaxes]
    for reader in candidates:
        if reader.recognises(document):
            return reader
    *others, last = sorted(reader.title for reader in candidates)
    raise InputError(
        f"{document.source}: {document.syntax.upper()}, but not of {', '.join(others)} or {last}"
    )


def _fewest_points(document: Document) -> int:
    """A lower bound that needs no parsing, which takes tens of times the text's size in memory."""
    count = document.text.count
    if document.syntax != "text":
        return sum(map(count, ",<")) // _VALUES_A_POINT
    values, lines = max(map(count, ",;\t|")), max(map(count, "\r\n"))
    return max(lines - 1, values // (_VALUES_A_POINT_IF_WIDE if is_wide(document) else _VALUES_A_POINT))


def _too_many_points(source: str, most_points: int) -> InputError:
    return InputError(
        f"{source}: too large to read at once, since the limit is about {most_points:,} points; "
        "split the file, or use `trigpoint import`"
    )
