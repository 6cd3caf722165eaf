"""C-STORE and C-ECHO, as a user."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydicom import Dataset, dcmread, uid
from pynetdicom.association import Association
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from trigpoint_server.core.dicom_network import DUPLICATE, application_entity
from trigpoint_server.models.pacs import Dimse, UnconnectedError, UndeliveredError

_VERIFICATION = uid.UID("1.2.840.10008.1.1")
_SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]


def store(target: Dimse, files: Sequence[bytes]) -> None:
    """A PACS that takes only one of the classes gets that one, and the delivery then fails."""
    datasets = [dcmread(io.BytesIO(file)) for file in files]
    classes = [dataset.SOPClassUID for dataset in datasets]
    with _associated(target, classes) as association:
        refused = _refused(association, classes)
        for dataset in datasets:
            if dataset.SOPClassUID not in refused:
                _require_success(association.send_c_store(dataset))
        _require_none(refused)


def try_out(target: Dimse) -> str:
    classes = [_VERIFICATION, uid.ComprehensiveSRStorage, uid.GrayscaleSoftcopyPresentationStateStorage]
    notes = [uid.KeyObjectSelectionDocumentStorage]
    with _associated(target, classes + notes) as association:
        _require_none(_refused(association, classes))
        _require_success(association.send_c_echo())
        but = ", but no rejection notes, so withdrawals will fail" if _refused(association, notes) else ""
    return f"it answered C-ECHO, and takes reports and presentation states{but}"


@contextmanager
def _associated(target: Dimse, classes: Sequence[uid.UID]) -> Iterator[Association]:
    entity = application_entity(target.calling_title)
    for sop_class in classes:
        entity.add_requested_context(sop_class, list(_SYNTAXES))
    try:
        association = entity.associate(target.host, target.port, ae_title=target.called_title)
    except (OSError, ValueError):
        raise UnconnectedError("its host name is not known") from None
    if association.is_rejected:
        raise UnconnectedError("it rejected the association: check both AE titles, and that it knows ours")
    if not association.is_established:
        if association.rejected_contexts:
            _require_none(classes)
        raise UnconnectedError("no connection could be made, or the other side does not speak DICOM")
    try:
        yield association
    except RuntimeError:  # what pynetdicom raises once the peer has gone
        raise UndeliveredError("the connection broke") from None
    finally:
        association.release()


def _refused(association: Association, classes: Sequence[uid.UID]) -> list[uid.UID]:
    accepted = {context.abstract_syntax for context in association.accepted_contexts}
    return [each for each in classes if each not in accepted]


def _require_none(refused: Sequence[uid.UID]) -> None:
    if refused:
        raise UndeliveredError(f"it does not take {' or '.join(each.name for each in refused)}")


def _require_success(answer: Dataset) -> None:
    if "Status" not in answer:
        raise UndeliveredError("the connection broke, or it did not answer in time")
    if answer.Status != DUPLICATE and code_to_category(answer.Status) not in (STATUS_SUCCESS, STATUS_WARNING):
        raise UndeliveredError(f"it answered with status {answer.Status:04X}")
