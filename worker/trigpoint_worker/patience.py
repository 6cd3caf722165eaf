"""Waiting for a database that is away, since a worker can do nothing without it."""

import logging
import time
from collections.abc import Callable
from itertools import count
from typing import TypeVar

from sqlalchemy.orm import Session

from trigpoint_server.installation import Installation
from trigpoint_server.outages import OUTAGES, outage

_PAUSE_SECONDS = 1
_PAUSES_A_WARNING = 60

log = logging.getLogger(__name__)

T = TypeVar("T")


def patiently(installation: Installation, step: Callable[[Session], T]) -> T:
    """In a transaction that is tried until it commits. The step must be safe to repeat."""
    pauses = count()
    while True:
        try:
            with installation.transaction() as session:
                return step(session)
        except OUTAGES as error:
            if (cause := outage(error)) is None:
                raise
            if next(pauses) % _PAUSES_A_WARNING == 0:
                log.warning("Waiting, since %s.", cause)
            time.sleep(_PAUSE_SECONDS)
