"""What the DICOM listener and the senders share: titles, statuses and the application entity."""

import logging
from enum import IntEnum
from typing import Annotated

from pydantic import AfterValidator
from pynetdicom import AE, _config

from trigpoint_ml.imaging.dicom.attributes import silence_parsers

OWN_TITLE = "TRIGPOINT"

_CONNECT_SECONDS = 5
_REPLY_SECONDS = 30
_IDLE_SECONDS = 60


def _validate_title(text: str) -> str:
    title = text.strip(" ")
    if not (0 < len(title) <= 16 and title.isascii() and title.isprintable()) or "\\" in title:
        raise ValueError("an AE title has 1 to 16 ASCII characters, and no backslash")
    return title


AeTitle = Annotated[str, AfterValidator(_validate_title)]

# The statuses that C-STORE and STOW-RS share (PS3.4 annex B, PS3.7 annex C, PS3.18 annex I).
SUCCESS = 0x0000
DUPLICATE = 0x0111
"""What some archives answer when they have the instance already."""


class Failure(IntEnum):
    PROCESSING = 0x0110
    CLASS_NOT_SUPPORTED = 0x0122
    NOT_AUTHORISED = 0x0124
    OUT_OF_RESOURCES = 0xA700
    NOT_UNDERSTOOD = 0xC000
    TRANSFER_SYNTAX = 0xC122


def application_entity(title: str) -> AE:
    """Sets up pynetdicom in the same way for listening and for sending."""
    # pynetdicom's log quotes what peers send. The audit trail and the delivery's row record what happened.
    _config.LOG_HANDLER_LEVEL = "none"
    logging.getLogger("pynetdicom").propagate = False
    silence_parsers()

    entity = AE(title)
    entity.connection_timeout = _CONNECT_SECONDS
    entity.acse_timeout = entity.dimse_timeout = _REPLY_SECONDS
    entity.network_timeout = _IDLE_SECONDS
    return entity
