"""Whose image it is, for keeping one patient's images on one side of a split."""

from trigpoint_ml.imaging.header import Header


def patient_of(header: Header, named_by_labels: str | None = None) -> str | None:
    """The DICOM patient id with its issuer (as HL7 joins them), else the labels' patient."""
    if header.dicom and header.dicom.patient_id:
        return "^^^".join(filter(None, (header.dicom.patient_id, header.dicom.patient_issuer)))
    return named_by_labels
