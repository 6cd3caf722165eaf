from sqlalchemy import Select, select

from trigpoint_server.accounts.actor import Role
from trigpoint_server.accounts.tables import Account
from trigpoint_server.projects.tables import Project


def reviewers_of(project_id: int) -> Select[Account]:
    """The people, and not the programs, who may review there."""
    is_member = (Account.role == Role.REVIEWER) & Account.projects.any(Project.id == project_id)
    return select(Account).where(
        Account.login.is_not(None), ~Account.disabled, is_member | (Account.role == Role.ADMIN)
    )
