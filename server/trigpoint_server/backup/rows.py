"""A table as JSON lines: its columns' names, then an array a row.

The tables are reflected from the database, so this knows no schema, and reads those of earlier versions.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import IO, Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import to_json
from sqlalchemy import JSON, Column, Connection, Table, insert, select
from sqlalchemy.exc import DataError, IntegrityError

from trigpoint_ml.errors import InputError
from trigpoint_server.columns import in_utc, without_nul

_ROWS_AT_ONCE = 500
_BYTES_AT_ONCE = 2**20
_LONGEST_ROW = 2**26
_NAMES = TypeAdapter(list[str])
_SHAPES: dict[type, Any] = {
    int: Annotated[int, Field(ge=-(2**63), lt=2**63)],
    str: Annotated[str, AfterValidator(without_nul)],
    datetime: Annotated[
        datetime,
        Field(gt=datetime(1000, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)),
        AfterValidator(in_utc),
    ],
}


def dump(connection: Connection, table: Table, out: IO[bytes]) -> int:
    """Gives the number of rows."""
    out.write(to_json(table.columns.keys()) + b"\n")
    every_row = select(table).order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
    rows = 0
    for row in connection.execute(every_row):
        values = [in_utc(value) if isinstance(value, datetime) else value for value in row]
        out.write(to_json(values, bytes_mode="base64") + b"\n")
        rows += 1
    return rows


def load(connection: Connection, table: Table, lines: IO[bytes]) -> int:
    """Gives the number of rows."""
    for column in table.columns:
        if isinstance(column.type, JSON):
            column.type.none_as_null = bool(column.nullable)
    rows = 0
    for batch in _batches(table, lines):
        try:
            connection.execute(insert(table), batch)
        except (DataError, IntegrityError) as error:
            raise refusal(f"the table {table.name}", error) from None
        rows += len(batch)
    return rows


def refusal(what: str, error: DataError | IntegrityError) -> InputError:
    # The lines after the first quote the row.
    return InputError(f"is damaged: the database refuses {what}: {str(error.orig).splitlines()[0]}")


def _batches(table: Table, lines: IO[bytes]) -> Iterator[list[dict[str, Any]]]:
    batch, size, number = [], 0, 1
    try:
        names = _NAMES.validate_json(lines.readline(_BYTES_AT_ONCE))
        if sorted(names) != sorted(table.columns.keys()):
            raise InputError(f"is damaged: the table {table.name} has other columns than its schema")
        shape: Any = tuple[*(_shape(table.columns[name]) for name in names)]  # type: ignore[misc]
        row: TypeAdapter[Any] = TypeAdapter(shape, config=ConfigDict(strict=True, val_json_bytes="base64"))
        while line := lines.readline(_LONGEST_ROW):
            number += 1
            batch.append(dict(zip(names, row.validate_json(line), strict=True)))
            size += len(line)
            if size > _BYTES_AT_ONCE:
                yield batch
                batch, size = [], 0
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(f"is damaged: the table {table.name}, line {number}: {cause}") from None
    if batch:
        yield batch


def _shape(column: Column[Any]) -> Any:
    if isinstance(column.type, JSON):
        return Any
    kind = column.type.python_type
    return _SHAPES.get(kind, kind) | None
