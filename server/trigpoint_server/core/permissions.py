"""Who is acting, and what each role may do."""

from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    ADMIN = "admin"
    REVIEWER = "reviewer"
    VIEWER = "viewer"
    SENDER = "sender"
    MONITOR = "monitor"


class Permission(StrEnum):
    READ = "read"
    POST_IMAGES = "post images"
    REVIEW = "review"
    MANAGE = "manage"
    READ_METRICS = "read metrics"


PERMISSIONS = {
    Role.MONITOR: {Permission.READ_METRICS},
    Role.SENDER: {Permission.POST_IMAGES},
    Role.VIEWER: {Permission.READ},
    Role.REVIEWER: {Permission.READ, Permission.POST_IMAGES, Permission.REVIEW},
    Role.ADMIN: set(Permission),
}


@dataclass(frozen=True)
class Actor:
    """A person, a token or a part of Trigpoint itself, as the audit trail names it."""

    account_id: int | None
    name: str
    role: Role
    project_ids: frozenset[int] = frozenset()

    def belongs_to(self, project_id: int) -> bool:
        return self.role is Role.ADMIN or project_id in self.project_ids


OPERATOR = Actor(None, "command line", Role.ADMIN)
WORKER = Actor(None, "worker", Role.ADMIN)
NOBODY = Actor(None, "not logged in", Role.SENDER)
