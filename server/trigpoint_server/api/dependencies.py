"""What a route can ask for: the installation, a transaction, and an actor in a given role."""

from collections.abc import Awaitable, Callable, Iterator
from datetime import timedelta
from typing import Annotated

from fastapi import Depends, Header, Path, Request
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy.orm import Session

from trigpoint_server.accounts.credentials import authenticate
from trigpoint_server.core.errors import ForbiddenError, NotLoggedInError
from trigpoint_server.core.permissions import PERMISSIONS, Actor, Permission
from trigpoint_server.ingest.receiver import Receiver
from trigpoint_server.installation import Installation
from trigpoint_server.projects import get_project

# JOINED: What a route can ask for.


async def _installation(request: Request) -> Installation:
    """Asynchronous, like every dependency that waits for nothing, to spare the trip to a thread."""
    installation: Installation = request.app.state.installation
    return installation


Context = Annotated[Installation, Depends(_installation)]


def _transaction(installation: Context) -> Iterator[Session]:
    with installation.transaction() as session:
        yield session


# In this scope the commit comes before the answer, so what is acknowledged is stored.
Transaction = Annotated[Session, Depends(_transaction, scope="function")]
Id = Annotated[int, Path(ge=0, lt=2**31)]


# JOINED: The guards. A route names one as its first parameter; services then check the project's
# membership.


_COOKIE = "trigpoint_login"


def cookie_name(request: Request) -> str:
    """With this prefix, browsers let no neighbouring host plant the cookie."""
    return f"__Host-{_COOKIE}" if request.url.is_secure else _COOKIE


async def _cookie(
    request: Request, _described: Annotated[object, Depends(APIKeyCookie(name=_COOKIE, auto_error=False))]
) -> str | None:
    return request.cookies.get(cookie_name(request))


Token = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
Cookie = Annotated[str | None, Depends(_cookie)]
# The pages send the seconds since their last key press or click. Any other request is itself activity.
Idle = Annotated[int, Header(alias="Trigpoint-Idle", ge=0, lt=2**31, include_in_schema=False)]


def _caller(request: Request, installation: Context, token: Token, cookie: Cookie, idle: Idle = 0) -> Actor:
    secret = token.credentials if token else cookie
    if not secret:
        raise NotLoggedInError("log in, or send the header 'Authorization: Bearer TOKEN'")
    if not token and request.method not in ("GET", "HEAD"):
        require_own_origin(request)
    longest_idle = timedelta(minutes=installation.settings.idle_minutes)
    # In a transaction of its own, so that a long upload holds no connection.
    with installation.transaction() as session:
        actor = authenticate(session, secret, timedelta(seconds=idle), longest_idle)
    if actor is None:
        raise NotLoggedInError("the token is not valid" if token else "the login has ended; log in again")
    return actor


def require_own_origin(request: Request) -> None:
    """SameSite still sends the cookie from another port or subdomain, and a hospital has many."""
    if site := request.headers.get("sec-fetch-site"):
        is_own = site in ("same-origin", "none")
    else:
        is_own = request.headers.get("origin") in (None, f"{request.url.scheme}://{request.url.netloc}")
    if not is_own:
        raise ForbiddenError("this request came from another site's page")


def _who_may(permission: Permission) -> Callable[[Actor], Awaitable[Actor]]:
    async def guard(actor: Annotated[Actor, Depends(_caller)]) -> Actor:
        if permission not in PERMISSIONS[actor.role]:
            raise ForbiddenError(f"the role {actor.role} may not {permission}")
        return actor

    return guard


Reader = Annotated[Actor, Depends(_who_may(Permission.READ))]
Poster = Annotated[Actor, Depends(_who_may(Permission.POST_IMAGES))]
Reviewer = Annotated[Actor, Depends(_who_may(Permission.REVIEW))]
Monitor = Annotated[Actor, Depends(_who_may(Permission.READ_METRICS))]
Admin = Annotated[Actor, Depends(_who_may(Permission.MANAGE))]


def _receiver(actor: Poster, installation: Context, slug: str) -> Receiver:
    """Checks the sender before the body is read."""
    with installation.transaction() as session:
        return Receiver(actor, installation, get_project(session, actor, slug))


Receiving = Annotated[Receiver, Depends(_receiver)]
