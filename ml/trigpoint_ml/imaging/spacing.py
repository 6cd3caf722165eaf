"""The one rule for which spacing an image has, wherever several are offered.

From the most trusted down: a ruler's, a ruler's that labels carry, the file's own, the labels', and one that
was given for a whole run or upload. Among equals the later one wins, so that each can be corrected.
"""

import math
from dataclasses import replace

from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import Spacing, SpacingOrigin
from trigpoint_ml.imaging.header import Header

# Any shorter, and a click that is one pixel off changes every distance by over 5%.
_FEWEST_RULER_PIXELS = 20


def choose_spacing(*offers: Spacing | None, aspect: float = 1) -> Spacing | None:
    """`aspect` is a pixel's height over its width. Where it is not 1, a single number is the width."""
    chosen = None
    for offer in filter(None, offers):
        if offer.x == offer.y and offer.origin <= SpacingOrigin.LABELS:
            offer = replace(offer, y=offer.x * aspect)
        if chosen is None or (offer.origin >= chosen.origin and not offer.agrees_with(chosen)):
            chosen = offer
    return chosen


def spacing_of(header: Header, *offers: Spacing | None) -> Spacing | None:
    """For a file, or for a stored image, whose header holds the spacing that it has so far."""
    return choose_spacing(header.spacing, *offers, aspect=header.aspect)


def spacing_when_sent_again(
    stored: Header, stated_before: Spacing | None, sent: Header, given: Spacing | None
) -> Spacing | None:
    """`stated_before` is the stored file's own. Only a file that states something new undoes a ruler."""
    held = stored.spacing
    if sent.spacing and not sent.spacing.agrees_with(stated_before):
        held = None
    elif held and sent.dicom and sent.aspect != stored.aspect and not sent.spacing:
        # A length on the ruler was worked out with the wrong shape of pixel.
        held = replace(held, y=held.x * sent.aspect) if held.origin <= SpacingOrigin.LABELS else None
    return choose_spacing(held, sent.spacing, given, aspect=sent.aspect)


def spacing_when_read_again(stored: Header, read: Header) -> Spacing | None:
    """For one file, which an earlier version may have misread. What was taken from it then is dropped."""
    if stored.spacing and stored.spacing.origin is SpacingOrigin.FILE:
        return choose_spacing(stored.spacing, read.spacing) if read.spacing else None
    return spacing_when_sent_again(stored, read.spacing, read, None)


def spacing_on_ruler(
    header: Header, start: tuple[float, float], end: tuple[float, float], millimetres: float, by: str
) -> Spacing:
    """It replaces any other spacing, and keeps the shape of the pixels."""
    if not (header.contains(*start) and header.contains(*end)):
        raise InputError("both points must lie in the image")
    if math.dist(start, end) < _FEWEST_RULER_PIXELS:
        raise InputError(f"choose two marks that are at least {_FEWEST_RULER_PIXELS} pixels apart")
    aspect = header.spacing.y / header.spacing.x if header.spacing else header.aspect
    width = millimetres / math.hypot(end[0] - start[0], (end[1] - start[1]) * aspect)
    return Spacing.from_ruler(width, width * aspect, by)
