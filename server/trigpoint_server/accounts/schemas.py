from datetime import datetime

from pydantic import ConfigDict, Field

from trigpoint_server.accounts.actor import Role
from trigpoint_server.accounts.service import LONGEST_NAME
from trigpoint_server.web.schemas import Answer, Body


class LoginIn(Body):
    name: str = Field(max_length=LONGEST_NAME, pattern=r"^[^\x00]*$")
    password: str = Field(max_length=10_000)


class UserOut(Answer):
    name: str
    role: Role


class Colleague(Answer):
    id: int
    name: str


class Membership(Answer):
    slug: str


class AccountOut(Colleague):
    role: Role
    is_program: bool
    disabled: bool
    projects: list[Membership]
    created_at: datetime


class TokenIn(Body):
    name: str = Field(max_length=LONGEST_NAME)
    role: Role
    projects: list[str] = Field(default_factory=list)
    """Slugs. An admin reaches every project."""


class UserIn(TokenIn):
    password: str = Field(max_length=10_000)


class TokenOut(Answer):
    token: str
    """It cannot be shown again."""


class AccountChange(Body):
    """What is left out stays as it is."""

    # A misspelt key must not pass for a revocation.
    model_config = ConfigDict(extra="forbid")

    role: Role | None = None
    projects: list[str] | None = None
    disabled: bool | None = None
    password: str | None = Field(default=None, max_length=10_000)
