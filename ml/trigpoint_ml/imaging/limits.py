"""Why an image is refused: the most that it may declare, and the memory that reading it may take."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from trigpoint_ml.errors import InputError

# JOINED: Why a file is refused. The kinds that a sender is told apart have a class of their own.


class NoPixelsError(InputError):
    """A DICOM file that is no image, such as a structured report."""


class TransferSyntaxError(InputError):
    """A compression that no installed decoder reads."""


class TooLargeError(InputError):
    """An image that declares more than the limits allow."""


@contextmanager
def as_input_error(name: str, cause: str) -> Iterator[None]:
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


# JOINED: The most that a file may declare, checked before anything is decoded.


# A stitched radiograph of a whole spine or leg has up to about 50 million pixels.
MAX_FRAME_PIXELS = 80_000_000
MAX_FRAMES = 10_000
MAX_TOTAL_PIXELS = 2_000_000_000
# A deflated DICOM file is unpacked from its start for each frame that is viewed.
MAX_INFLATED_BYTES = 512 * 2**20
MAX_ZIP_BYTES = 16 * 2**30
MAX_ZIP_ENTRIES = 20_000


def check_size(name: str, width: int, height: int, frames: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise TooLargeError(f"{name}: {width} x {height} pixels is over the limit of {MAX_FRAME_PIXELS:,}")
    if frames > MAX_FRAMES:
        raise TooLargeError(f"{name}: has more than the limit of {MAX_FRAMES:,} frames")
    if width * height * frames > MAX_TOTAL_PIXELS:
        raise TooLargeError(
            f"{name}: {frames} frames of {width} x {height} pixels is over the limit of {MAX_TOTAL_PIXELS:,}"
        )


# JOINED: A limit on the memory that reading may take. Readers claim what they will need before they take
# it.


class MemoryLimitExceeded(BaseException):
    """No fault of the file's. It is no `Exception`, which parsers would catch and take for damage."""

    def __init__(self, needed: int) -> None:
        self.needed = needed
        """The bytes claimed so far. More claims may follow."""


@dataclass
class _Budget:
    allowed: int
    claimed: int = 0


_budget: ContextVar[_Budget | None] = ContextVar("account", default=None)


@contextmanager
def memory_limit(size: int) -> Iterator[None]:
    """Inside, this thread's claims may add up to `size` bytes. Outside, there is no limit."""
    token = _budget.set(_Budget(size))
    try:
        yield
    finally:
        _budget.reset(token)


def claim_memory(size: int) -> None:
    if account := _budget.get():
        account.claimed += size
        if account.claimed > account.allowed:
            raise MemoryLimitExceeded(account.claimed)
