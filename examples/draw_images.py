"""Draw the synthetic radiographs and the labels that the tutorial uses.

python examples/draw_images.py FOLDER
"""

from pathlib import Path

import typer

from trigpoint.demo.heads.radiograph import write_heads
from trigpoint_ml.files.tables import write_table
from trigpoint_ml.labels.formats.csv import COLUMNS
from trigpoint_ml.protocols.protocol import load_protocol


def draw_images(folder: Path, labelled: int = 60, new: int = 6) -> None:
    """Write two labelled sets, `first` and `more`, and a set with no labels, `new`."""
    write_heads(folder / "new", range(new))
    names = load_protocol("ceph19").names
    for subfolder, start in (("first", new), ("more", new + labelled)):
        heads = write_heads(folder / subfolder, range(start, start + labelled))
        rows = (
            (path.name, name, f"{x:.2f}", f"{y:.2f}")
            for path, head in heads
            for name, (x, y) in zip(names, head.points, strict=True)
        )
        write_table(folder / f"{subfolder}.csv", COLUMNS, rows)
    print(f"{folder}: first/ and more/ have {labelled} labelled images each, and new/ has {new} images")


if __name__ == "__main__":
    typer.run(draw_images)
