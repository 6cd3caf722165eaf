"""The memory that one process spends on images, however many requests come at once.

A file says what it needs only once its header is read. So work starts with a small share, and if it claims
more it starts again with a larger one. While it waits for that, it holds nothing.
"""

import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from trigpoint_ml.imaging.limits import MemoryLimitExceeded, TooLargeError, memory_limit

_MEGABYTE = 10**6
_FIRST_SHARE = 12 * _MEGABYTE
# Half of its pool, so that no one image holds up all the others there.
_MOST_ORDINARY = 80 * _MEGABYTE

Result = TypeVar("Result")


class MemoryPool:
    """Bytes that threads borrow, in the order in which they asked."""

    def __init__(self, size: int) -> None:
        self.size = self._free = size
        self._changed = threading.Condition()
        self._waiting: deque[object] = deque()

    @contextmanager
    def borrowed(self, size: int) -> Iterator[None]:
        turn = object()
        with self._changed:
            self._waiting.append(turn)
            try:
                self._changed.wait_for(lambda: self._waiting[0] is turn and size <= self._free)
                self._free -= size
            finally:
                self._waiting.remove(turn)
                self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._free += size
                self._changed.notify_all()


# Two pools, so that small work never waits behind someone's very large file.
ORDINARY, LARGE = MemoryPool(160 * _MEGABYTE), MemoryPool(600 * _MEGABYTE)


def within_memory(work: Callable[[], Result], arriving: str | None = None) -> Result:
    """Runs work that reads images. It may be started several times, and must return nothing large.

    `arriving` names a file that is not stored yet, and is refused if it needs more than the large pool. A
    stored one always opens: it then has that pool to itself.
    """
    share = _FIRST_SHARE
    while True:
        try:
            with _pool_for(share).borrowed(share), memory_limit(share):
                return _leaving_nothing_behind(work)
        except MemoryLimitExceeded as over:
            needed = over.needed
        if needed > LARGE.size:
            break
        most = _MOST_ORDINARY if needed <= _MOST_ORDINARY else LARGE.size
        # Doubled, since a long header makes many small claims.
        share = min(max(needed + _MEGABYTE, 2 * share), most)
    if arriving:
        raise TooLargeError(
            f"{arriving}: needs over the limit of {LARGE.size // _MEGABYTE} MB of memory to be read; "
            "save it with fewer pixels, in grey, or uncompressed"
        )
    with LARGE.borrowed(LARGE.size):
        return _leaving_nothing_behind(work)


def _pool_for(size: int) -> MemoryPool:
    return ORDINARY if size <= _MOST_ORDINARY else LARGE


def _leaving_nothing_behind(work: Callable[[], Result]) -> Result:
    """An error's traceback would keep the pixels alive after their share has gone to the next in line."""
    try:
        return work()
    except BaseException as error:
        cause: BaseException | None = error
        while cause:
            traceback.clear_frames(cause.__traceback__)
            cause = cause.__context__
        raise
