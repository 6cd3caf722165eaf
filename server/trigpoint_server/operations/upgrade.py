"""Opening an installation that an earlier version of Trigpoint may have stored."""

from trigpoint_server.cases.protocol_versions import update_built_in_protocols
from trigpoint_server.core.settings import Settings
from trigpoint_server.installation import Installation
from trigpoint_server.releases.releases import complete_old_releases


def open_and_upgrade(settings: Settings) -> Installation:
    """Migrates the tables, and then applies the upgrades that a migration cannot."""
    installation = Installation(settings)
    with installation.transaction() as session:
        update_built_in_protocols(session)
    complete_old_releases(installation)
    return installation
