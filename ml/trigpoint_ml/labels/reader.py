"""Reading labels, whichever format they are in."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from trigpoint_ml.errors import InputError, raise_if_any
from trigpoint_ml.files.json import parse_json
from trigpoint_ml.labels.documents import Document, documents_in
from trigpoint_ml.labels.formats.coco import is_coco, read_coco
from trigpoint_ml.labels.formats.csv import read_csv
from trigpoint_ml.labels.formats.csv_wide import is_facts_table, is_wide, read_facts_table, read_wide
from trigpoint_ml.labels.formats.cvat import read_cvat
from trigpoint_ml.labels.formats.isbi import read_isbi
from trigpoint_ml.labels.formats.label_studio import is_label_studio, read_label_studio
from trigpoint_ml.labels.formats.medimarker import is_medimarker, read_medimarker
from trigpoint_ml.labels.formats.slicer import SlicerReader, is_fcsv, is_markups, parse_fcsv, parse_markups
from trigpoint_ml.labels.image_files import ImageFiles
from trigpoint_ml.labels.label import Label, group_by_frame
from trigpoint_ml.labels.landmark_names import resolve_names
from trigpoint_ml.labels.validation import drop_gaps, drop_repeats, find_contradictions
from trigpoint_ml.protocols.protocol import Protocol

# Close enough that a table's title, such as [draft], is taken for neither.
_JSON = re.compile(r"\s*(\{\s*[\"'}]|\[\s*[\[{\]])")
_XML = re.compile(r"\s*<(\?xml|!|annotations)")
_LONGEST_NAME = 200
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
    """With no protocol, names are only normalised, and points that have none follow ceph19.

    Only Slicer's markups need `images`. Without `needs_points`, a table of spacings or patients serves too.
    """
    source, documents = uploaded_as or str(path), documents_in(path, uploaded_as)
    if most_points and sum(_fewest_points(each.text) for each in documents) > most_points:
        raise _too_many(source, most_points)
    if not needs_points and _is_table(documents[0].text) and is_facts_table(documents[0].text):
        labels = read_facts_table(documents[0].text, documents[0].called, warn)
    else:
        slicer = SlicerReader(images, slicer_spacing_mm)
        labels = list(islice(_read_all(documents, protocol, slicer, warn), most_points and most_points + 1))
        if most_points and len(labels) > most_points:
            raise _too_many(source, most_points)
        labels = drop_gaps(resolve_names(labels, protocol), warn)
    if not labels:
        raise InputError(f"{source}: there are no labels in it")
    labels = list(map(_with_composed_names, labels))
    raise_if_any(list(_unstorable(labels)) or _fractions(labels) or find_contradictions(labels))
    return drop_repeats(labels)


def _read_all(
    documents: Iterable[Document],
    protocol: Protocol | None,
    slicer: SlicerReader,
    warn: Callable[[str], None],
) -> Iterator[Label]:
    problems = []
    for document in documents:
        try:
            yield from _read(document, protocol, slicer, warn)
        except InputError as error:
            problems.append(str(error))
    raise_if_any(problems)


def _read(
    document: Document, protocol: Protocol | None, slicer: SlicerReader, warn: Callable[[str], None]
) -> Iterable[Label]:
    text, source = document.text, document.called
    if _JSON.match(text) or document.name.suffix.lower() == ".json":
        return _read_json(document, protocol, slicer)
    if _XML.match(text):
        return read_cvat(text, source, protocol, warn)
    if is_fcsv(text):
        return slicer.read(parse_fcsv(text, source), document)
    if document.is_isbi:
        return read_isbi(document, protocol)
    return (read_wide if is_wide(text) else read_csv)(text, source, protocol, warn)


def _read_json(document: Document, protocol: Protocol | None, slicer: SlicerReader) -> Iterable[Label]:
    source = document.called
    data = parse_json(document.text, source)
    if is_markups(data):
        return slicer.read(parse_markups(data, source), document)
    if is_coco(data):
        return read_coco(data, source, protocol)
    if is_medimarker(data):
        return read_medimarker(data, source, protocol)
    if is_label_studio(data):
        return read_label_studio(data, source)
    raise InputError(f"{source}: JSON, but not of COCO, Label Studio, 3D Slicer or MediMarker")


def _is_table(text: str) -> bool:
    return not (_JSON.match(text) or _XML.match(text))


def _fewest_points(text: str) -> int:
    """Told without parsing, which takes tens of times the text's size in memory."""
    if not _is_table(text):
        return sum(map(text.count, ",<")) // _VALUES_A_POINT
    values, lines = max(map(text.count, ",;\t|")), max(map(text.count, "\r\n"))
    return max(lines - 1, values // (_VALUES_A_POINT_IF_WIDE if is_wide(text) else _VALUES_A_POINT))


def _too_many(source: str, most_points: int) -> InputError:
    return InputError(
        f"{source}: too large to read at once, since the limit is about {most_points:,} points; "
        "split the file, or use `trigpoint import`"
    )


def _with_composed_names(label: Label) -> Label:
    """macOS stores accents apart from their letters, which would make two patients or raters of one."""
    names = label.patient, label.rater, label.signed_by
    patient, rater, signer = composed = tuple(name and unicodedata.normalize("NFC", name) for name in names)
    return label if composed == names else replace(label, patient=patient, rater=rater, signed_by=signer)


def _fractions(labels: Sequence[Label]) -> list[str]:
    """Several points within the first pixel, of one frame or of the whole file, are not in pixels."""
    for own in (*group_by_frame(labels), labels):
        points = {label.point for label in own if label.point}
        values = [value for point in points for value in point]
        if len(points) > 1 and all(0 <= each <= 1 for each in values) and {*values} - {0, 1}:
            return [
                f"{own[0].origin}: the points of {own[0].image} all lie between 0 and 1, so they are "
                "fractions of the image's size; multiply x by its width and y by its height, to give pixels"
            ]
    return []


def _unstorable(labels: Iterable[Label]) -> Iterator[str]:
    for label in labels:
        if not all(map(math.isfinite, label.point or ())):
            yield f"{label.origin}: {label.landmark} needs finite numbers"
        for kind, name in (("rater", label.rater), ("patient", label.patient)):
            if name and ("\0" in name or len(name) > _LONGEST_NAME):
                yield f"{label.origin}: the {kind} must be text of up to {_LONGEST_NAME} characters"
