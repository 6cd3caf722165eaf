"""The ways in which a service says no. Routes turn them into problem documents, commands into messages."""

from http import HTTPStatus

from trigpoint_ml.errors import InputError


class RequestError(InputError):
    status = HTTPStatus.UNPROCESSABLE_ENTITY


class BadRequestError(RequestError):
    status = HTTPStatus.BAD_REQUEST


class NotLoggedInError(RequestError):
    status = HTTPStatus.UNAUTHORIZED


class ForbiddenError(RequestError):
    status = HTTPStatus.FORBIDDEN


class NotFoundError(RequestError):
    status = HTTPStatus.NOT_FOUND


class NotAcceptableError(RequestError):
    status = HTTPStatus.NOT_ACCEPTABLE


class ConflictError(RequestError):
    status = HTTPStatus.CONFLICT


class ContentTooLargeError(RequestError):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class UnsupportedMediaTypeError(RequestError):
    status = HTTPStatus.UNSUPPORTED_MEDIA_TYPE
