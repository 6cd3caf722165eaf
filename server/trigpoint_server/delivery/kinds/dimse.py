"""A PACS that takes results by C-STORE."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints
from pydicom import Dataset, dcmread, uid
from pynetdicom.association import Association
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from trigpoint_server.core.dicom_network import DUPLICATE, OWN_TITLE, AeTitle, application_entity
from trigpoint_server.delivery.errors import DeliveryError, NoConnectionError
from trigpoint_server.delivery.kinds.base import DestinationKind, Message

_VERIFICATION = uid.UID("1.2.840.10008.1.1")
_SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]


def _validate_host(text: str) -> str:
    if not re.fullmatch(r"[\w.:-]+", text):
        raise ValueError("give the host's name or IP address alone, with no http://, path or space")
    if text.count(":") == 1:  # An IPv6 address has more colons.
        raise ValueError("give the port in its own field")
    return text


class Dimse(DestinationKind, title="PACS, by C-STORE"):
    """It gets each report and presentation state by C-STORE."""

    kind: Literal["dimse"]
    host: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=253), AfterValidator(_validate_host)
    ]
    port: int = Field(ge=1, le=65535)
    called_title: AeTitle = Field(title="Its AE title")
    calling_title: AeTitle = Field(default=OWN_TITLE, title="Our AE title")

    def send(self, message: Message, secret: str | None) -> None:
        """A PACS that accepts only one of the SOP classes gets that instance, and the delivery then fails."""
        datasets = [dcmread(io.BytesIO(file)) for file in message.files]
        classes = [dataset.SOPClassUID for dataset in datasets]
        with self._associate(classes) as association:
            refused = _refused_classes(association, classes)
            for dataset in datasets:
                if dataset.SOPClassUID not in refused:
                    _require_success(association.send_c_store(dataset))
            _raise_if_refused(refused)

    def check(self, secret: str | None) -> str:
        classes = [_VERIFICATION, uid.ComprehensiveSRStorage, uid.GrayscaleSoftcopyPresentationStateStorage]
        notes = [uid.KeyObjectSelectionDocumentStorage]
        with self._associate(classes + notes) as association:
            _raise_if_refused(_refused_classes(association, classes))
            _require_success(association.send_c_echo())
            refuses_notes = _refused_classes(association, notes)
        caveat = ", but no rejection notes, so withdrawals will fail" if refuses_notes else ""
        return f"it answered C-ECHO, and takes reports and presentation states{caveat}"

    @contextmanager
    def _associate(self, classes: Sequence[uid.UID]) -> Iterator[Association]:
        entity = application_entity(self.calling_title)
        for sop_class in classes:
            entity.add_requested_context(sop_class, list(_SYNTAXES))
        try:
            association = entity.associate(self.host, self.port, ae_title=self.called_title)
        except (OSError, ValueError):
            raise NoConnectionError("its host name is not known") from None
        if association.is_rejected:
            raise NoConnectionError(
                "it rejected the association: check both AE titles, and that it knows ours"
            )
        if not association.is_established:
            if association.rejected_contexts:
                _raise_if_refused(classes)
            raise NoConnectionError("no connection could be made, or the other side does not speak DICOM")
        try:
            yield association
        except RuntimeError:  # pynetdicom raises this once the peer has gone.
            raise DeliveryError("the connection broke") from None
        finally:
            association.release()


def _refused_classes(association: Association, classes: Sequence[uid.UID]) -> list[uid.UID]:
    accepted = {context.abstract_syntax for context in association.accepted_contexts}
    return [each for each in classes if each not in accepted]


def _raise_if_refused(refused: Sequence[uid.UID]) -> None:
    if refused:
        raise DeliveryError(f"it does not take {' or '.join(each.name for each in refused)}")


def _require_success(reply: Dataset) -> None:
    if "Status" not in reply:
        raise DeliveryError("the connection broke, or it did not answer in time")
    if reply.Status != DUPLICATE and code_to_category(reply.Status) not in (STATUS_SUCCESS, STATUS_WARNING):
        raise DeliveryError(f"it answered with status {reply.Status:04X}")
