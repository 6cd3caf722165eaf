"""The guards. A route names one as its first parameter; services then check the project's membership."""

from collections.abc import Awaitable, Callable
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer

from trigpoint_server.accounts.actor import PERMISSIONS, Actor, Permission
from trigpoint_server.accounts.service import authenticate
from trigpoint_server.refusals import ForbiddenError, NotLoggedInError
from trigpoint_server.web.dependencies import Here

COOKIE = "trigpoint_login"

Token = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
Cookie = Annotated[str | None, Depends(APIKeyCookie(name=COOKIE, auto_error=False))]


def _caller(request: Request, installation: Here, token: Token, cookie: Cookie) -> Actor:
    secret = token.credentials if token else cookie
    if not secret:
        raise NotLoggedInError("log in, or send the header 'Authorization: Bearer TOKEN'")
    if not token and request.method not in ("GET", "HEAD") and _is_from_another_origin(request):
        raise ForbiddenError("this request came from another site's page")
    # In a transaction of its own, so that a long upload holds no connection.
    with installation.transaction() as session:
        actor = authenticate(session, secret)
    if actor is None:
        raise NotLoggedInError("the token is not valid" if token else "the login has ended; log in again")
    return actor


def _is_from_another_origin(request: Request) -> bool:
    """SameSite still sends the cookie from another port or subdomain, and a hospital has many."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and urlsplit(origin).netloc != request.headers.get("host")


def _who_may(permission: Permission) -> Callable[[Actor], Awaitable[Actor]]:
    async def guard(actor: Annotated[Actor, Depends(_caller)]) -> Actor:
        if permission not in PERMISSIONS[actor.role]:
            raise ForbiddenError(f"the role {actor.role} may not {permission}")
        return actor

    return guard


Reader = Annotated[Actor, Depends(_who_may(Permission.READ))]
Poster = Annotated[Actor, Depends(_who_may(Permission.POST_IMAGES))]
Reviewer = Annotated[Actor, Depends(_who_may(Permission.REVIEW))]
Admin = Annotated[Actor, Depends(_who_may(Permission.MANAGE))]
