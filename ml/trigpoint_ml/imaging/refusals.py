"""Why a file is refused. The kinds that a sender is told apart have a class of their own."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from trigpoint_ml.errors import InputError


class NoPixelsError(InputError):
    """A DICOM file that is no image, such as a structured report."""


class TransferSyntaxError(InputError):
    """A compression that no installed decoder reads."""


class TooLargeError(InputError):
    """An image that declares more than the limits allow."""


@contextmanager
def refusing(name: str, cause: str) -> Iterator[None]:
    """Report whatever a parser raises on a bad file as that file's fault.

    Parsers raise errors of every type, and quote header values in them, so theirs are dropped.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # Told that the file is damaged, a sender would never try it again.
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(f"{name}: {cause}") from None
