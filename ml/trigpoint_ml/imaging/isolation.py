"""Decode in a child process, where a decoder that crashes takes nothing else with it.

GDCM aborts on some damaged streams. From others it returns half an image, and says so only on
standard error, which a child process also lets us read.
"""

import io
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from trigpoint_ml.imaging.decoding import decode
from trigpoint_ml.imaging.dicom_file import locate_pixels, read_attributes
from trigpoint_ml.imaging.grey import Stored
from trigpoint_ml.imaging.quiet import silence_parsers

# Of the processor's time, so that neither a busy machine nor a slow reader counts.
MOST_SECONDS_A_FRAME = 120.0
_LENGTH_BYTES = 8
_SIGNS_OF_DAMAGE = (b"premature end", b"bad huffman code")


def decode_apart(path: Path, plugin: str, indices: range) -> Iterator[Stored]:
    """As `decode`. Damage may be raised after the last frame, so exhaust the iterator."""
    # -P keeps the working folder, which may hold anyone's files, off the child's import path.
    arguments = (path, plugin, indices.start, indices.stop, MOST_SECONDS_A_FRAME)
    command = [sys.executable, "-P", "-m", __name__, *map(str, arguments)]
    with (
        TemporaryFile() as complaints,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=complaints
        ) as child,
    ):
        assert child.stdout is not None
        while length := int.from_bytes(child.stdout.read(_LENGTH_BYTES)):
            yield np.load(io.BytesIO(child.stdout.read(length)))
        failed = child.wait() != 0
        complaints.seek(0)
        said = complaints.read().lower()
    if failed or any(sign in said for sign in _SIGNS_OF_DAMAGE):
        raise ValueError("the decoder found the pixel data damaged")


def _write_frames(path: str, plugin: str, start: str, stop: str, seconds: str) -> None:
    silence_parsers()
    # Its signal ends the process, even inside a decoder that loops for ever.
    signal.setitimer(signal.ITIMER_PROF, float(seconds))
    with Path(path).open("rb") as stream:
        dataset = read_attributes(stream, path)
        element = locate_pixels(dataset, stream, path)
        for values in decode(dataset, element, plugin, range(int(start), int(stop))):
            frame = io.BytesIO()
            np.save(frame, values)
            sys.stdout.buffer.writelines([frame.tell().to_bytes(_LENGTH_BYTES), frame.getbuffer()])
            signal.setitimer(signal.ITIMER_PROF, float(seconds))


if __name__ == "__main__":
    _write_frames(*sys.argv[1:])
