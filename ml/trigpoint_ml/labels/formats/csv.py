"""Labels in the format `csv`: one row for each landmark of each image."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from trigpoint_ml.errors import InputError, raise_if_any
from trigpoint_ml.files.cells import format_number
from trigpoint_ml.files.tables import Table, TableRow, column_key, format_table, parse_table
from trigpoint_ml.geometry import Point, Spacing, SpacingBasis
from trigpoint_ml.labels.image_facts import ImageFacts
from trigpoint_ml.labels.label import Label, Status, group_by_frame, is_placeholder, point_or_gap
from trigpoint_ml.names import normalise, unknown_landmark
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.uncertainty.estimate import FlagReason

COLUMNS = ("image", "landmark", "x", "y")
OPTIONAL_COLUMNS = (*ImageFacts.model_fields, "rater")
_PREDICTION_COLUMNS = ("uncertainty", "flagged")


def read_csv(text: str, source: str, protocol: Protocol | None, warn: Callable[[str], None]) -> list[Label]:
    table = parse_table(text, source, COLUMNS)
    seen = [name for name in NAMES if table.has(name)][:1]
    warn_of_unread_columns(table, [*COLUMNS, *seen], source, warn)
    flags, column = Visibility.of(table, seen), next(iter(seen), None)
    return read_rows(table, lambda row: [flags.applied(label_from_row(row, protocol), row, column)])


def write_csv(labels: Sequence[Label]) -> str:
    optional, with_status = optional_columns(labels), needs_status(labels)
    rows = (
        [label.image, label.landmark, *point_cells(label), *optional_cells([label], optional)]
        + [label.status] * with_status
        for label in labels
    )
    return format_table([*COLUMNS, *optional] + ["status"] * with_status, rows)


def warn_of_unread_columns(
    table: Table, read: Iterable[str], source: str, warn: Callable[[str], None]
) -> None:
    """One of them may hold the patient or the spacing. Those of a model's doubt are no loss to labels."""
    known = set(map(column_key, (*read, *OPTIONAL_COLUMNS, "status")))
    unread = [name for name in table.columns if name and column_key(name) not in known]
    if unread and not all(map(table.has, _PREDICTION_COLUMNS)):
        warn(
            f"{source}: these columns are not read: {', '.join(map(repr, unread))[:400]}. "
            "If one holds the patient, the rater or the mm a pixel, name it patient, rater, "
            "or spacing_x and spacing_y."
        )


def read_rows(table: Table, labels_of: Callable[[TableRow], Iterable[Label]]) -> list[Label]:
    labels: list[Label] = []
    problems: dict[str, str] = {}
    for row in table.rows:
        try:
            labels += labels_of(row)
        except InputError as error:
            # One name misspelt on every image should not crowd out the other problems.
            problems.setdefault(str(error).removeprefix(row.origin), str(error))
    raise_if_any(list(problems.values()))
    return labels


def label_from_row(row: TableRow, protocol: Protocol | None) -> Label:
    """With no point where the row has a gap."""
    status = status_in(row, "status")
    return replace(
        blank_label(row, "image"),
        landmark=_landmark(row, protocol),
        point=None if status is Status.NOT_VISIBLE else point_in(row, "x", "y", "status"),
        status=status,
        is_guess=status is Status.UNCHECKED and row.text("reason") == FlagReason.UNFAMILIAR,
    )


def blank_label(row: TableRow, image_column: str) -> Label:
    """All that the row says apart from the landmark."""
    return Label(
        image=_filled(row, image_column),
        landmark="",
        point=None,
        origin=row.origin,
        frame=_frame(row),
        rater=row.text("rater") or None,
        patient=row.text("patient") or None,
        sop_instance_uid=row.text("sop_instance_uid") or None,
        spacing=_spacing(row),
        aspect=_aspect(row),
        pixel_checksum=row.text("pixel_checksum") or None,
        signed_by=row.text("signed_by") or None,
    )


def status_in(row: TableRow, column: str) -> Status:
    text = row.text(column)
    if not text:
        return Status.UNCHECKED if all(map(row.has, _PREDICTION_COLUMNS)) else Status.MOVED
    try:
        return Status(normalise(text))
    except ValueError:
        raise InputError(f"{row.origin}: unknown status {text!r}; use one of {', '.join(Status)}") from None


def point_in(row: TableRow, x: str, y: str, status: str) -> Point | None:
    """A stated status vouches for the point, so that one which truly lies at 0,0 can be given."""
    if row.optional_number(x) is None or row.optional_number(y) is None:
        return None
    point = row.number(x), row.number(y)
    return point if row.text(status) else point_or_gap(*point)


def needs_status(labels: Sequence[Label]) -> bool:
    written = (tuple(map(float, point_cells(label))) for label in labels if label.point)
    return any(label.status is not Status.MOVED for label in labels) or any(
        is_placeholder((x, y)) for x, y in written
    )


def optional_columns(labels: Sequence[Label]) -> list[str]:
    """Those that some label needs."""
    needed = {column for own in group_by_frame(labels) for column in ImageFacts.of(own).stated()}
    needed |= {"rater"} if any(label.rater for label in labels) else set()
    return [column for column in OPTIONAL_COLUMNS if column in needed]


def optional_cells(labels: Sequence[Label], columns: Sequence[str]) -> list[object]:
    """For one rater's labels of one frame."""
    cells = dict(ImageFacts.of(labels), rater=labels[0].rater)
    return [cells[column] for column in columns]


def point_cells(label: Label | None) -> list[str]:
    return list(map(format_number, label.point)) if label and label.point else ["", ""]


def _filled(row: TableRow, column: str) -> str:
    if not row.text(column):
        raise InputError(f"{row.origin}: {column} is empty; every row needs one")
    return row.text(column)


def _landmark(row: TableRow, protocol: Protocol | None) -> str:
    text = _filled(row, "landmark")
    if protocol is None:
        return normalise(text)
    if name := protocol.find(text):
        return name
    raise InputError(f"{row.origin}: {unknown_landmark(text, protocol.names)}")


def _frame(row: TableRow) -> int:
    frame = row.optional_number("frame")
    if frame is None:
        return 1
    if frame < 1 or not frame.is_integer():
        raise InputError(f"{row.origin}: frame is {row.text('frame')}; frames are whole numbers from 1")
    return int(frame)


def _spacing(row: TableRow) -> Spacing | None:
    if row.optional_number("spacing_x") is None and row.optional_number("spacing_y") is None:
        return None
    x, y = row.number("spacing_x"), row.number("spacing_y")
    if min(x, y) <= 0:
        raise InputError(f"{row.origin}: the spacing is {x:g} by {y:g} mm; both must be above 0")
    bases: dict[str, SpacingBasis | None] = {"": None} | {each: each for each in get_args(SpacingBasis)}
    if (basis := row.text("spacing_basis").lower()) not in bases:
        raise InputError(
            f"{row.origin}: spacing_basis is {basis!r}; use detector or ruler, or leave it empty"
        )
    return Spacing.from_labels(x, y, bases[basis])


def _aspect(row: TableRow) -> float:
    aspect = row.optional_number("pixel_aspect")
    if aspect is not None and aspect <= 0:
        raise InputError(f"{row.origin}: pixel_aspect is {aspect:g}; it must be above 0")
    return aspect or 1


# JOINED: A table's columns that say whether a point was seen.


NAMES = ("visible", "visibility", "is_visible", "vis", "v")
_WORDS = {
    "true": 2,
    "yes": 2,
    "visible": 2,
    "false": 0,
    "no": 0,
    "not_visible": 1,
    "occluded": 1,
    "hidden": 1,
}
_MISSING, _NOT_VISIBLE, _VISIBLE = range(3)


@dataclass(frozen=True)
class Visibility:
    """The columns hold 0 and 1, or, where one has a 2, COCO's flags, in which 1 is not visible."""

    has_coco_flags: bool

    @classmethod
    def of(cls, table: Table, columns: Iterable[str]) -> "Visibility":
        cells = (row.text(column) for column in columns for row in table.rows)
        return cls(any(cell in ("2", "2.0", "2,0") for cell in cells))

    def applied(self, label: Label, row: TableRow, column: str | None) -> Label:
        flag = self._flag(row, column) if column else _VISIBLE
        if flag == _NOT_VISIBLE and label.status is not Status.UNCHECKED:
            return replace(label, point=None, status=Status.NOT_VISIBLE)
        return label if flag == _VISIBLE else replace(label, point=None)

    def _flag(self, row: TableRow, column: str) -> int:
        if (word := normalise(row.text(column))) in _WORDS:
            return _WORDS[word]
        number = row.optional_number(column)
        if number is None or (number == 1 and not self.has_coco_flags):
            return _VISIBLE
        if number not in (_MISSING, _NOT_VISIBLE, _VISIBLE):
            raise InputError(
                f"{row.origin}: {column} is {row.text(column)}; it must be 0, 1, 2, true or false"
            )
        return int(number)
