"""The errors with which a service rejects a request. Routes show them as problem documents."""

from http import HTTPStatus

from trigpoint_ml.errors import InputError


class RequestError(InputError):
    """The base of these errors. Its message is shown to the user."""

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
