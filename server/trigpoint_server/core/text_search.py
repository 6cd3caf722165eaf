"""Finding an image by what people remember of it. SQLite knows the letter case of ASCII alone."""

import unicodedata

from trigpoint_ml.imaging.header import DicomFacts


def search_text(name: str | None, dicom: DicomFacts | None) -> str:
    facts = (dicom.patient_name, dicom.patient_id, dicom.study_date) if dicom else ()
    return fold_text(" ".join([name or "", *facts]))


def fold_text(text: str) -> str:
    """With no letter case or accents, and with a name's parts as words."""
    letters = (
        each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each)
    )
    return "".join(each if each.isprintable() and each not in "^," else " " for each in letters)
