"""pynetdicom, set up alike for listening and for sending."""

import logging

from pynetdicom import AE, _config

from trigpoint_ml.imaging.quiet import silence_parsers

_CONNECT_SECONDS = 5
_ANSWER_SECONDS = 30
_IDLE_SECONDS = 60


def application_entity(title: str) -> AE:
    # Its log quotes what peers send. The audit trail and the delivery's row say what happened.
    _config.LOG_HANDLER_LEVEL = "none"
    logging.getLogger("pynetdicom").propagate = False
    silence_parsers()

    entity = AE(title)
    entity.connection_timeout = _CONNECT_SECONDS
    entity.acse_timeout = entity.dimse_timeout = _ANSWER_SECONDS
    entity.network_timeout = _IDLE_SECONDS
    return entity
