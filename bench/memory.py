"""The web process's peak memory, with several requests at once on the largest files. Linux only."""

import math
import subprocess
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import httpx
import numpy as np
import PIL.Image
import typer
from numpy.typing import NDArray
from pydicom import Dataset, uid

from bench.cluster import peak_megabytes
from harness.dicoms import dicom_dataset, enhanced_cine, with_picture
from harness.needs import dcmtk
from harness.service import Service, children_of
from trigpoint.terminal import print_table, say
from trigpoint_ml.imaging.reader import read_header

BOUND_MB = 1000
_TILE = 250
_PAGE_BYTES = 4096

Writer = Callable[[Path, float], None]
"""Writes a file of about this size, in the unit that its name gives."""


def _pixels(millions: float, dtype: type = np.uint8, samples: int = 1, grain: int = 0) -> NDArray[Any]:
    """Tiles of a ramp. Without grain they compress to almost nothing, as the worst files do."""
    tiles = max(1, math.isqrt(int(millions * 1e6)) // _TILE)
    ramp = np.arange(_TILE)[:, None, None] // 2 + 30 * np.arange(samples)
    tile = ramp + np.random.default_rng(0).integers(0, grain + 1, (_TILE, _TILE, 1))
    return np.tile(tile.astype(dtype), (tiles, tiles, 1)).squeeze()


def _picture(kind: str, dtype: type, samples: int, **options: Any) -> Writer:
    return lambda path, size: PIL.Image.fromarray(_pixels(size, dtype, samples)).save(path, kind, **options)


def _dicom(make: Callable[[float], Dataset], syntax: uid.UID | None = None, compressor: str = "") -> Writer:
    def write(path: Path, size: float) -> None:
        dataset = make(size)
        dataset.file_meta.TransferSyntaxUID = syntax or dataset.file_meta.TransferSyntaxUID
        dataset.save_as(path, enforce_file_format=True)
        if compressor:
            subprocess.run([dcmtk(compressor), path, path.with_suffix(".packed")], check=True)
            path.with_suffix(".packed").replace(path)

    return write


def _radiograph(millions: float) -> Dataset:
    """Its grain compresses by half, as a real one's does."""
    dataset: Dataset = dicom_dataset(_pixels(millions, np.uint16, grain=127), BitsStored=12, HighBit=11)
    return dataset


def _wrapped(pixels: NDArray[Any], kind: str, **attributes: Any) -> Dataset:
    options = {"no_jp2": True} if kind == "JPEG2000" else {}
    dataset: Dataset = dicom_dataset(pixels, **attributes)
    with_picture(dataset, PIL.Image.fromarray(pixels), kind, **options)
    return dataset


def _blank_frames(millions: float) -> Dataset:
    dataset: Dataset = dicom_dataset(np.zeros((max(2, int(millions)), 1000, 1000), np.uint8))
    return dataset


def _enhanced(frames: float) -> Dataset:
    dataset: Dataset = enhanced_cine([divmod(frame, 500) for frame in range(max(2, int(frames)))])
    dataset.Modality = "DX"  # so that the project takes it
    return dataset


_YBR = {"PhotometricInterpretation": "YBR_FULL"}
_DEFLATED = uid.DeflatedExplicitVRLittleEndian
# Each size is just under the limit that its kind of file meets first.
FILES: list[tuple[str, float, Writer]] = [
    ("PNG, RGB: {:g} million pixels", 79, _picture("PNG", np.uint8, 3, compress_level=1)),
    ("JPEG, progressive RGB: {:g} million pixels", 79, _picture("JPEG", np.uint8, 3, progressive=True)),
    (
        "TIFF, floats in one strip: {:g} million pixels",
        70,
        _picture("TIFF", np.float32, 1, compression="tiff_adobe_deflate", strip_size=2**30),
    ),
    ("DICOM, 16 bits: {:g} million pixels", 79, _dicom(_radiograph)),
    (
        "DICOM, YBR: {:g} million pixels",
        79,
        _dicom(lambda size: dicom_dataset(_pixels(size, samples=3), **_YBR)),
    ),
    (
        "DICOM, colour JPEG: {:g} million pixels",
        44,
        _dicom(lambda size: _wrapped(_pixels(size, samples=3), "JPEG", **_YBR)),
    ),
    (
        "DICOM, JPEG 2000: {:g} million pixels",
        58,
        _dicom(lambda size: _wrapped(_pixels(size, np.uint16, grain=127), "JPEG2000")),
    ),
    ("DICOM, lossless JPEG: {:g} million pixels", 50, _dicom(_radiograph, compressor="dcmcjpeg")),
    ("DICOM, JPEG-LS: {:g} million pixels", 50, _dicom(_radiograph, compressor="dcmcjpls")),
    ("DICOM, RLE: {:g} million pixels", 70, _dicom(_radiograph, compressor="dcmcrle")),
    ("DICOM, deflated: {:g} frames of a million pixels", 530, _dicom(_blank_frames, _DEFLATED)),
    (
        "DICOM, deflated: a header of {:g} MB",
        95,
        _dicom(lambda size: dicom_dataset(_pixels(0), ICCProfile=bytes(2 * int(size * 5e5))), _DEFLATED),
    ),
    (
        "DICOM, enhanced: {:g} frames",
        10_000,
        _dicom(_enhanced),
    ),
]


def memory(
    scale: Annotated[float, typer.Option(help="Of each file's size.")] = 1,
    at_once: Annotated[int, typer.Option(help="Uploads of each file.")] = 4,
    reviewers: Annotated[int, typer.Option(help="Each views an ordinary radiograph all the while.")] = 6,
    only: Annotated[str, typer.Option(help="The files whose names hold this.")] = "",
) -> None:
    """Exits with 1 if the bound is passed, or a file is refused."""
    rows = []
    with TemporaryDirectory() as folder, Service(Path(folder, "home")) as service:
        service.run("project", "add", "ceph", "--protocol", "ceph19")
        token = service.token("admin")
        client = service.start("serve", "--no-workers").client(token)
        client.timeout = httpx.Timeout(900)
        print(f"At rest: {peak_megabytes(service.process.pid):.0f} MB")
        _dicom(_radiograph)(path := Path(folder, "file"), 9 * scale)
        viewed = f"/api/v1/cases/{_upload(client, path)}/pixels"
        watching = partial(_peak_of, service.process.pid, [partial(_download, client, viewed)] * reviewers)
        for name, size, write in (each for each in FILES if only in each[0]):
            write(path, size * scale)
            with watching() as receiving:
                case, *_ = _together([partial(_upload, client, path)] * at_once)
            with watching() as serving:
                _together([partial(_download, client, url) for url in _addresses(case, path)])
            rows.append((name.format(size * scale), path.stat().st_size / 1e6, max(receiving), max(serving)))
            say(f"{name.format(size * scale)}: {max(*receiving, *serving):.0f} MB")

    print_table(
        ["peak MB, with decoders", "file MB", f"{at_once} uploads at once", "every way of reading at once"],
        ([name, *(f"{each:.0f}" for each in figures)] for name, *figures in rows),
    )
    raise typer.Exit(any(max(row[2:]) > BOUND_MB for row in rows))


def _together(requests: list[Callable[[], Any]]) -> list[Any]:
    with ThreadPoolExecutor(len(requests)) as threads:
        return list(threads.map(lambda request: request(), requests))


def _upload(client: httpx.Client, path: Path) -> int | None:
    """The file's first case."""
    with path.open("rb") as file:
        answer = client.post("/api/v1/projects/ceph/images", files={"files": file})
    assert answer.is_success, answer.text
    return next(iter(answer.json()["items"][0]["case_ids"]), None)


def _addresses(case: int | None, path: Path) -> Iterator[str]:
    if case:
        yield from [f"/api/v1/cases/{case}/pixels", f"/api/v1/cases/{case}/image"] * 2
    if dicom := read_header(path).dicom:
        study = f"/dicomweb/ceph/studies/{dicom.study_instance_uid}"
        frames = f"{study}/series/{dicom.series_instance_uid}/instances/{dicom.sop_instance_uid}/frames"
        yield from [study, f"{study}/metadata", f"{frames}/{read_header(path).frames}"]


def _download(client: httpx.Client, url: str) -> None:
    with client.stream("GET", url) as answer:
        assert sum(map(len, answer.raise_for_status().iter_raw()))


@contextmanager
def _peak_of(server: int, meanwhile: list[Callable[[], None]]) -> Iterator[list[float]]:
    """Collects megabytes: the kernel's mark for the server alone, and samples of it with its children."""
    Path(f"/proc/{server}/clear_refs").write_text("5")  # resets the mark; see proc(5)
    figures, done = [], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            figures.append(sum(map(_own_megabytes, children_of(server)), _megabytes(server)))

    def repeat(request: Callable[[], None]) -> None:
        while not done.is_set():
            request()

    with ThreadPoolExecutor(1 + len(meanwhile)) as threads:
        running = [threads.submit(watch), *(threads.submit(repeat, each) for each in meanwhile)]
        try:
            yield figures
        finally:
            done.set()
    for each in running:
        each.result()
    figures.append(peak_megabytes(server))


def _megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * _PAGE_BYTES / 1e6


def _own_megabytes(child: int) -> float:
    """Until a child has started its own program, it shares the server's memory."""
    with suppress(FileNotFoundError, ProcessLookupError):
        if b"imaging.isolation" in Path(f"/proc/{child}/cmdline").read_bytes():
            return _megabytes(child)
    return 0


if __name__ == "__main__":
    typer.run(memory)
