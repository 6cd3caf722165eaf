from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from trigpoint_server.accounts import login_routes, service
from trigpoint_server.accounts.access import Admin, Reviewer
from trigpoint_server.accounts.managing import change_account
from trigpoint_server.accounts.members import reviewers_of
from trigpoint_server.accounts.schemas import (
    AccountChange,
    AccountOut,
    Colleague,
    TokenIn,
    TokenOut,
    UserIn,
)
from trigpoint_server.accounts.tables import Account
from trigpoint_server.projects.service import get_project
from trigpoint_server.web.dependencies import Id, Transaction
from trigpoint_server.web.paging import Page, Paging, SortKey

router = APIRouter(tags=["accounts"])
router.include_router(login_routes.router)


@router.get("/projects/{slug}/reviewers")
def list_reviewers(actor: Reviewer, session: Transaction, slug: str, paging: Paging) -> Page[Colleague]:
    """Those to whom a case can be referred."""
    reviewers = reviewers_of(get_project(session, actor, slug).id)
    return paging.read(session, reviewers, [SortKey(Account.id)], Colleague.model_validate)


@router.get("/accounts")
def list_accounts(_: Admin, session: Transaction, paging: Paging) -> Page[AccountOut]:
    """People and tokens."""
    accounts = select(Account).options(selectinload(Account.projects))
    return paging.read(session, accounts, [SortKey(Account.id)], AccountOut.model_validate)


@router.post("/users", status_code=201)
def add_user(actor: Admin, session: Transaction, body: UserIn) -> AccountOut:
    account = service.add_user(session, actor, body.name, body.role, body.projects, body.password)
    return AccountOut.model_validate(account)


@router.post("/tokens", status_code=201)
def add_token(actor: Admin, session: Transaction, body: TokenIn) -> TokenOut:
    return TokenOut(token=service.add_token(session, actor, body.name, body.role, body.projects))


@router.patch("/accounts/{account_id}")
def edit_account(actor: Admin, session: Transaction, account_id: Id, body: AccountChange) -> AccountOut:
    """Disabling ends a person's logins, and revokes a token for good."""
    return AccountOut.model_validate(change_account(session, actor, account_id, body))
