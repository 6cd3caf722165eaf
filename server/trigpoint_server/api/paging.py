"""Lists in pages. A cursor holds the last row's sort keys, so a deep page costs what the first does."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Query
from pydantic import ConfigDict, Field
from sqlalchemy import ColumnElement, Select, UnaryExpression, and_, false, or_
from sqlalchemy.orm import Session
from sqlalchemy.sql.operators import desc_op

from trigpoint_server.core.errors import RequestError
from trigpoint_server.core.schemas import RequestSchema, ResponseSchema

Item = TypeVar("Item")
_Order = Sequence[UnaryExpression[Any]]


class Page(ResponseSchema, Generic[Item]):
    # pydantic would seek docstrings in the source around each `Page[...]`, and fail in a long signature.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page. Null on the last page.")


class _PageRequest(RequestSchema):
    limit: int = Field(default=100, ge=1, le=1000)
    """The most items that the page may hold."""
    cursor: str | None = None
    """The `next` of the page before. Leave it out for the first page."""

    def read(
        self, session: Session, query: Select[Any], order: _Order, show: Callable[[Any], Item]
    ) -> Page[Item]:
        """Reads one page. `order` is like `[Case.risk.desc(), Case.id.asc()]`: numbers, the last unique."""
        if self.cursor:
            query = query.where(_after(self.cursor, order))
        rows = session.scalars(query.order_by(*order).limit(self.limit + 1)).all()
        shown = rows[: self.limit]
        has_more = len(rows) > len(shown)
        names = (str(key.element.key) for key in order)
        cursor = "_".join(str(getattr(shown[-1], name)) for name in names) if has_more else None
        return Page(items=[show(row) for row in shown], next=cursor)


Paging = Annotated[_PageRequest, Query()]


def _after(cursor: str, order: _Order) -> ColumnElement[bool]:
    """The condition that a row comes after the cursor's row."""
    beyond: ColumnElement[bool] = false()
    try:
        for key, text in reversed(list(zip(order, cursor.split("_"), strict=True))):
            column, descends = key.element, key.modifier is desc_op
            value = column.type.python_type(text)
            if not abs(value) < 2**31:
                raise ValueError(value)
            beyond = or_(column < value if descends else column > value, and_(column == value, beyond))
    except ValueError:
        raise RequestError("the cursor is not one that this list gave") from None
    # The first key is repeated alone, since only that form lets the database start from an index.
    return and_(column <= value if descends else column >= value, beyond)
