"""Labels in the format `csv`: one row for each landmark of each image."""

from pathlib import Path

from trigpoint_ml.errors import InputError, refuse_if_any
from trigpoint_ml.imaging.header import Spacing
from trigpoint_ml.labels.label import Label, Status
from trigpoint_ml.labels.table import Row, read_table
from trigpoint_ml.protocols.names import normalise, unknown_landmark
from trigpoint_ml.protocols.protocol import Protocol

COLUMNS = ("image", "landmark", "x", "y")


def read_csv_labels(path: Path, protocol: Protocol | None) -> list[Label]:
    labels = []
    problems: dict[str, str] = {}
    for row in read_table(path, COLUMNS).rows:
        try:
            labels.append(label_from_row(row, protocol))
        except InputError as error:
            # One name misspelt on every image should not crowd out the other problems.
            problems.setdefault(str(error).removeprefix(row.origin), str(error))
    refuse_if_any(list(problems.values()))
    return labels


def label_from_row(row: Row, protocol: Protocol | None) -> Label:
    status = _status(row)
    return Label(
        image=_filled(row, "image"),
        landmark=_landmark(row, protocol),
        point=None if status is Status.NOT_VISIBLE else _point(row),
        origin=row.origin,
        status=status,
        frame=_frame(row),
        rater=row.text("rater") or None,
        patient=row.text("patient") or None,
        sop_instance_uid=row.text("sop_instance_uid") or None,
        spacing=_spacing(row),
    )


def _filled(row: Row, column: str) -> str:
    if not row.text(column):
        raise InputError(f"{row.origin}: {column} is empty; every row needs one")
    return row.text(column)


def _landmark(row: Row, protocol: Protocol | None) -> str:
    text = _filled(row, "landmark")
    if protocol is None:
        return normalise(text)
    if name := protocol.find(text):
        return name
    raise InputError(f"{row.origin}: {unknown_landmark(text, protocol.names)}")


def _point(row: Row) -> tuple[float, float]:
    if not row.text("x") and not row.text("y"):
        raise InputError(
            f"{row.origin}: x and y are empty; remove the row, or give it the status not_visible"
        )
    return row.number("x"), row.number("y")


def _status(row: Row) -> Status:
    text = row.text("status")
    if not text:
        is_prediction = row.has("uncertainty") and row.has("flagged")
        return Status.UNCHECKED if is_prediction else Status.MOVED
    try:
        return Status(normalise(text))
    except ValueError:
        raise InputError(f"{row.origin}: unknown status {text!r}; use one of {', '.join(Status)}") from None


def _frame(row: Row) -> int:
    frame = row.optional_number("frame")
    if frame is None:
        return 1
    if frame < 1 or not frame.is_integer():
        raise InputError(f"{row.origin}: frame is {row.text('frame')}; frames are whole numbers from 1")
    return int(frame)


def _spacing(row: Row) -> Spacing | None:
    if row.optional_number("spacing_x") is None and row.optional_number("spacing_y") is None:
        return None
    x, y = row.number("spacing_x"), row.number("spacing_y")
    if min(x, y) <= 0:
        raise InputError(f"{row.origin}: the spacing is {x:g} by {y:g} mm; both must be above 0")
    return Spacing(x, y, "given in the labels")
