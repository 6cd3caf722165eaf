from pydantic import Field

from trigpoint_server.accounts.actor import Role
from trigpoint_server.accounts.service import LONGEST_NAME
from trigpoint_server.web.schemas import Answer, Body


class LoginIn(Body):
    name: str = Field(max_length=LONGEST_NAME)
    password: str = Field(max_length=10_000)


class UserOut(Answer):
    name: str
    role: Role
