"""A patient's name, ids and UIDs, where they were written outside the patient's own rows."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

from sqlalchemy import Executable, String, cast, select, update
from sqlalchemy.orm import Session

from trigpoint_server.audit.tables import Event
from trigpoint_server.cases.tables import Case
from trigpoint_server.erasure.finding import key_of
from trigpoint_server.jobs.tables import Job
from trigpoint_server.notes.tables import Note
from trigpoint_server.releases.tables import Activation, Release
from trigpoint_server.results.tables import Result
from trigpoint_server.reviews.tables import Review
from trigpoint_server.studies.searching import folded
from trigpoint_server.studies.tables import Image

ERASED = "[erased]"
# The id "12" is also a distance, and a tooth.
_SHORTEST = 5
# A UID is one word, so that an id is not found inside another patient's.
_WORD = re.compile(r"\d+(?:\.\d+)+|(?:[^\W_]|[\u0300-\u036f])+")


class Mentions:
    """Whole words in a row, whatever their letter case, their accents and the marks between them."""

    def __init__(self, images: Sequence[Image], results: Sequence[Result]) -> None:
        texts = [text for image in images for text in _identifiers(image)]
        texts += [uid for each in results for uid in (each.sop_instance_uid, each.dicom.series_instance_uid)]
        self._phrases = {tuple(map(folded, _WORD.findall(text))) for text in texts if len(text) >= _SHORTEST}
        self._lengths = sorted({len(each) for each in self._phrases} - {0}, reverse=True)

    def without(self, text: str) -> str:
        words = list(_WORD.finditer(text))
        plain = tuple(folded(word[0]) for word in words)
        kept, copied_to = "", 0
        for index, word in enumerate(words):
            fitting = (n for n in self._lengths if index + n <= len(words))
            length = next((n for n in fitting if plain[index : index + n] in self._phrases), 0)
            if length and word.start() >= copied_to:
                kept += text[copied_to : word.start()] + ERASED
                copied_to = words[index + length - 1].end()
        return kept + text[copied_to:]

    def without_in(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.without_in(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self.without_in, value))
        return self.without(value) if isinstance(value, str) else value


def redactions(session: Session, project_id: int, mentions: Mentions) -> Iterator[Executable]:
    """It only reads, and reads much, so run it before taking the project's lock."""
    in_project = Case.project_id == project_id
    releases = select(Release.id).where(Release.project_id == project_id)
    for column, rows in (
        (Note.text, select(Note.id).join(Case).where(in_project, Note.text != "")),
        (Review.amendment, select(Review.id).join(Case).where(in_project, Review.amendment.is_not(None))),
        (Job.error, select(Job.id).where(Job.project_id == project_id, Job.error.is_not(None))),
        (Activation.reason, select(Activation.id).where(Activation.release_id.in_(releases))),
        # Events on cases and images, which are most, hold ids and numbers alone.
        (
            Event.details,
            select(Event.id).where(
                Event.project_id == project_id,
                ~Event.subject.startswith("cases/"),
                ~Event.subject.startswith("images/"),
                cast(Event.details, String) != "{}",
            ),
        ),
    ):
        table = column.class_
        for row_id, value in session.execute(rows.add_columns(column).execution_options(yield_per=2000)):
            if (redacted := mentions.without_in(value)) != value:
                yield update(table).where(table.id == row_id).values({column: redacted})


def _identifiers(image: Image) -> Iterator[str]:
    yield from (key_of(image), image.name or "")
    if dicom := image.dicom:
        yield from (dicom.patient_id, dicom.accession_number)
        yield from (dicom.study_instance_uid, dicom.series_instance_uid, dicom.sop_instance_uid)
        for spelling in dicom.patient_name.split("="):
            family, given, middle, *_ = [*spelling.split("^"), "", ""]
            # A family name alone could be anyone's.
            for parts in ([family, given], [family, given, middle]):
                yield from map(" ".join, permutations(filter(None, parts)))
