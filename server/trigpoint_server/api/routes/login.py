from datetime import timedelta
from http import HTTPStatus
from math import ceil

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field

from trigpoint_server.accounts import credentials, login_throttle
from trigpoint_server.accounts import credentials as passwords
from trigpoint_server.accounts.accounts import MAX_NAME_LENGTH, find_user, normalise_login
from trigpoint_server.api.dependencies import (
    Context,
    Cookie,
    Reader,
    Transaction,
    cookie_name,
    require_own_origin,
)
from trigpoint_server.audit.events import record
from trigpoint_server.core.errors import NotLoggedInError
from trigpoint_server.core.permissions import NOBODY, Role
from trigpoint_server.core.schemas import RequestSchema, ResponseSchema
from trigpoint_server.installation import Installation
from trigpoint_server.models.accounts import Account

router = APIRouter()

LOGIN_LASTS = timedelta(hours=12)
_MARK_LASTS = timedelta(days=90)


class LoginIn(RequestSchema):
    name: str = Field(max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00]*$")
    password: str = Field(max_length=10_000)


class UserOut(ResponseSchema):
    name: str
    role: Role


@router.post("/login")
def log_in(installation: Context, body: LoginIn, request: Request, response: Response) -> UserOut:
    """429, with `Retry-After`, after too many wrong passwords."""
    require_own_origin(request)
    with installation.transaction() as session:
        account = find_user(session, body.name)
    address = request.client.host if request.client else "unknown"
    hashed_name = login_throttle.hash_login(normalise_login(body.name))
    # One for each person, since a ward's computer has many.
    mark_cookie = f"trigpoint_{hashed_name[:12]}"
    mark = request.cookies.get(mark_cookie, "")
    is_marked = account is not None and login_throttle.is_device_cookie_of(account, mark)
    guesser = login_throttle.LoginAttemptSource(
        hashed_name, mark.partition(".")[0] if is_marked else address, is_marked
    )
    _admit(installation, guesser)

    judged_hash = account.password_hash if account else None
    is_right = passwords.verify_password(judged_hash, body.password)
    with installation.transaction() as session:
        # Read again and held: a new password, set meanwhile, must end this login too.
        account = account and session.get(Account, account.id, with_for_update=True)
        if is_right and account and account.password_hash == judged_hash and not account.disabled:
            login_throttle.clear_attempts(session, hashed_name, guesser.source)
            record(session, account.actor, "login.succeeded", account, address=address)
            _set_login(request, response, credentials.issue_credential(session, account, LOGIN_LASTS))
            _set_mark(request, response, mark_cookie, login_throttle.new_device_cookie(account))
            return UserOut.model_validate(account)
        record(session, NOBODY, "login.failed", account, address=address)
    raise NotLoggedInError("the name or the password is wrong")


@router.post("/logout", status_code=204)
def log_out(
    actor: Reader, session: Transaction, cookie: Cookie, request: Request, response: Response
) -> None:
    if cookie:
        credentials.revoke_credential(session, cookie)
        record(session, actor, "login.ended")
    response.delete_cookie(cookie_name(request), secure=request.url.is_secure)


@router.get("/me")
def read_me(actor: Reader) -> UserOut:
    return UserOut.model_validate(actor)


def _admit(installation: Installation, guesser: login_throttle.LoginAttemptSource) -> None:
    try:
        login_throttle.admit_attempt(installation, guesser)
    except login_throttle.ThrottledError as error:
        seconds = ceil(error.wait.total_seconds())
        detail = f"there were too many wrong passwords; try again in {ceil(seconds / 60)} min"
        raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, detail, {"Retry-After": str(seconds)}) from None


def _set_login(request: Request, response: Response, secret: str) -> None:
    # Lax, so that a link from the hospital's record system opens the case.
    secure = request.url.is_secure
    response.set_cookie(cookie_name(request), secret, httponly=True, samesite="lax", secure=secure)


def _set_mark(request: Request, response: Response, name: str, mark: str) -> None:
    seconds, url = int(_MARK_LASTS.total_seconds()), request.url
    response.set_cookie(
        name, mark, seconds, path=url.path, httponly=True, samesite="strict", secure=url.is_secure
    )
