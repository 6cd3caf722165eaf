"""The ways in which a service says no. Routes turn them into problem documents, commands into messages."""

from http import HTTPStatus

from trigpoint_ml.errors import InputError


class RefusalError(InputError):
    status = HTTPStatus.UNPROCESSABLE_ENTITY


class BrokenBodyError(RefusalError):
    status = HTTPStatus.BAD_REQUEST


class NotLoggedInError(RefusalError):
    status = HTTPStatus.UNAUTHORIZED


class ForbiddenError(RefusalError):
    status = HTTPStatus.FORBIDDEN


class NotFoundError(RefusalError):
    status = HTTPStatus.NOT_FOUND


class NotAcceptableError(RefusalError):
    status = HTTPStatus.NOT_ACCEPTABLE


class ConflictError(RefusalError):
    status = HTTPStatus.CONFLICT


class TooManyError(RefusalError):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class MediaTypeError(RefusalError):
    status = HTTPStatus.UNSUPPORTED_MEDIA_TYPE
