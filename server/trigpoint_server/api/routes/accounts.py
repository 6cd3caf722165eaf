from datetime import datetime

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from trigpoint_server.accounts import accounts as accounts_module
from trigpoint_server.accounts.accounts import (
    MAX_NAME_LENGTH,
    AccountChange,
    change_account,
    select_reviewers,
)
from trigpoint_server.api.dependencies import Admin, Id, Reviewer, Transaction
from trigpoint_server.api.paging import Page, Paging
from trigpoint_server.api.routes import login
from trigpoint_server.core.permissions import Role
from trigpoint_server.core.schemas import RequestSchema, ResponseSchema
from trigpoint_server.models.accounts import Account
from trigpoint_server.projects import get_project

router = APIRouter(tags=["accounts"])
router.include_router(login.router)


class Colleague(ResponseSchema):
    id: int
    name: str


@router.get("/projects/{slug}/reviewers")
def list_reviewers(actor: Reviewer, session: Transaction, slug: str, paging: Paging) -> Page[Colleague]:
    """Those to whom a case can be referred."""
    reviewers = select_reviewers(get_project(session, actor, slug).id)
    return paging.read(session, reviewers, [Account.id.asc()], Colleague.model_validate)


class Membership(ResponseSchema):
    slug: str


class AccountOut(Colleague):
    role: Role
    is_program: bool
    disabled: bool
    projects: list[Membership]
    created_at: datetime


@router.get("/accounts")
def list_accounts(_: Admin, session: Transaction, paging: Paging) -> Page[AccountOut]:
    """People and tokens."""
    accounts = select(Account).options(selectinload(Account.projects))
    return paging.read(session, accounts, [Account.id.asc()], AccountOut.model_validate)


class TokenIn(RequestSchema):
    name: str = Field(max_length=MAX_NAME_LENGTH)
    role: Role
    projects: list[str] = Field(default_factory=list)
    """Slugs. An admin reaches every project."""


class UserIn(TokenIn):
    password: str = Field(max_length=10_000)


@router.post("/users", status_code=201)
def add_user(actor: Admin, session: Transaction, body: UserIn) -> AccountOut:
    account = accounts_module.add_user(session, actor, body.name, body.role, body.projects, body.password)
    return AccountOut.model_validate(account)


class TokenOut(ResponseSchema):
    token: str
    """It cannot be shown again."""


@router.post("/tokens", status_code=201)
def add_token(actor: Admin, session: Transaction, body: TokenIn) -> TokenOut:
    return TokenOut(token=accounts_module.add_token(session, actor, body.name, body.role, body.projects))


@router.patch("/accounts/{account_id}")
def edit_account(actor: Admin, session: Transaction, account_id: Id, body: AccountChange) -> AccountOut:
    """Disabling ends a person's logins, and revokes a token for good."""
    return AccountOut.model_validate(change_account(session, actor, account_id, body))
