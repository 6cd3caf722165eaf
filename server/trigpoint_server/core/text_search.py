"""The text by which people search for an image. Python folds it, since SQLite knows case only in ASCII."""

import unicodedata

from trigpoint_ml.imaging.header import DicomFacts


def search_text(name: str | None, dicom: DicomFacts | None) -> str:
    facts = (dicom.patient_name, dicom.patient_id, dicom.study_date) if dicom else ()
    return fold_text(" ".join([name or "", *facts]))


def fold_text(text: str) -> str:
    """Removes letter case and accents, and turns the parts of a DICOM name into words."""
    letters = (
        each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each)
    )
    return "".join(each if each.isprintable() and each not in "^," else " " for each in letters)
