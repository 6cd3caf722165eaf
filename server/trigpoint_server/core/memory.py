"""A limit on the memory that one process spends on images, however many requests come at once.

Only a file's header says how much memory the file needs. So work starts with a small share, and restarts with
a larger one if it needs more. While it waits for that share, it holds no memory.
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
# This is half of the ordinary pool, so that no single image blocks all the others.
_MAX_ORDINARY_SHARE = 80 * _MEGABYTE

Result = TypeVar("Result")


class MemoryPool:
    """Bytes that threads borrow, in the order in which they asked."""

    def __init__(self, size: int) -> None:
        self.size = self._free = size
        self._changed = threading.Condition()
        self._waiting: deque[object] = deque()

    @contextmanager
    def borrow(self, size: int) -> Iterator[None]:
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
    """Runs work that reads images. The work may be restarted, and must return nothing large.

    `arriving` names a file that is not stored yet. Such a file is rejected if it needs more than the large
    pool. A stored file always opens: it then has the whole large pool.
    """
    share = _FIRST_SHARE
    while True:
        try:
            with _pool_for(share).borrow(share), memory_limit(share):
                return _run_and_release(work)
        except MemoryLimitExceeded as over:
            needed = over.needed
        if needed > LARGE.size:
            break
        limit = _MAX_ORDINARY_SHARE if needed <= _MAX_ORDINARY_SHARE else LARGE.size
        # The share at least doubles, because a long header makes many small claims.
        share = min(max(needed + _MEGABYTE, 2 * share), limit)
    if arriving:
        raise TooLargeError(
            f"{arriving}: needs over the limit of {LARGE.size // _MEGABYTE} MB of memory to be read; "
            "save it with fewer pixels, in grey, or uncompressed"
        )
    with LARGE.borrow(LARGE.size):
        return _run_and_release(work)


def _pool_for(size: int) -> MemoryPool:
    return ORDINARY if size <= _MAX_ORDINARY_SHARE else LARGE


def _run_and_release(work: Callable[[], Result]) -> Result:
    """Clears an error's traceback, which would keep the pixels alive after their share is returned."""
    try:
        return work()
    except BaseException as error:
        cause: BaseException | None = error
        while cause:
            traceback.clear_frames(cause.__traceback__)
            cause = cause.__context__
        raise
