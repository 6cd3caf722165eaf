"""The statuses that C-STORE and STOW-RS share (PS3.4 annex B, PS3.7 annex C, PS3.18 annex I)."""

from enum import IntEnum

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
