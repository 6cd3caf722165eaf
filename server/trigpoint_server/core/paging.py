"""Lists in pages. A cursor holds the last row's sort keys, so a deep page costs what the first does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

from fastapi import Depends, Query
from pydantic import ConfigDict
from sqlalchemy import ColumnElement, Select, and_, false, or_
from sqlalchemy.orm import InstrumentedAttribute, Session

from trigpoint_server.core.errors import RequestError
from trigpoint_server.core.schemas import ResponseSchema
from trigpoint_server.models.base import Row

Item = TypeVar("Item")


class Page(ResponseSchema, Generic[Item]):
    # pydantic would seek them in the source around each `Page[...]`, and fail in a signature of many lines.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[Item]
    next: str | None


class SortKey(NamedTuple):
    column: InstrumentedAttribute[Any]
    descending: bool = False


def newest_first(table: type[Row]) -> list[SortKey]:
    return [SortKey(table.id, descending=True)]


@dataclass
class _Paging:
    limit: Annotated[int, Query(ge=1, le=1000)] = 100
    cursor: str | None = None

    def read(
        self, session: Session, query: Select[Any], keys: Sequence[SortKey], show: Callable[[Any], Item]
    ) -> Page[Item]:
        """The keys are numbers, and the last is unique."""
        if self.cursor:
            query = query.where(_after(self.cursor, keys))
        order = (column.desc() if descending else column for column, descending in keys)
        rows = session.scalars(query.order_by(*order).limit(self.limit + 1)).all()
        shown = rows[: self.limit]
        more = len(rows) > len(shown)
        cursor = "_".join(str(getattr(shown[-1], key.column.key)) for key in keys) if more else None
        return Page(items=[show(row) for row in shown], next=cursor)


def _after(cursor: str, keys: Sequence[SortKey]) -> ColumnElement[bool]:
    beyond: ColumnElement[bool] = false()
    try:
        for (column, descending), text in reversed(list(zip(keys, cursor.split("_"), strict=True))):
            value = column.type.python_type(text)
            if not abs(value) < 2**31:
                raise ValueError(value)
            beyond = or_(column < value if descending else column > value, and_(column == value, beyond))
    except ValueError:
        raise RequestError("the cursor is not one that this list gave") from None
    # The first key once more, on its own, which is the form that an index can start from.
    return and_(column <= value if descending else column >= value, beyond)


Paging = Annotated[_Paging, Depends()]
