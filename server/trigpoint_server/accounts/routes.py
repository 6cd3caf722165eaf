from fastapi import APIRouter, Request, Response

from trigpoint_server.accounts import service
from trigpoint_server.accounts.access import COOKIE, Cookie, Reader
from trigpoint_server.accounts.schemas import LoginIn, UserOut
from trigpoint_server.refusals import NotLoggedInError
from trigpoint_server.web.dependencies import Here, Transaction

router = APIRouter(tags=["accounts"])


@router.post("/login")
def log_in(installation: Here, body: LoginIn, request: Request, response: Response) -> UserOut:
    with installation.transaction() as session:
        login = service.log_in(session, body.name, body.password)
    if login is None:
        raise NotLoggedInError("the name or the password is wrong")
    actor, secret = login
    response.set_cookie(COOKIE, secret, httponly=True, samesite="lax", secure=request.url.scheme == "https")
    return UserOut.model_validate(actor)


@router.post("/logout", status_code=204)
def log_out(actor: Reader, session: Transaction, cookie: Cookie, response: Response) -> None:
    if cookie:
        service.log_out(session, actor, cookie)
    response.delete_cookie(COOKIE)


@router.get("/me")
def read_me(actor: Reader) -> UserOut:
    return UserOut.model_validate(actor)
