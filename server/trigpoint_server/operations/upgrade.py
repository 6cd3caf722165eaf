"""Opening an installation, whichever release stored it."""

from trigpoint_server.cases.protocol_versions import update_built_in_protocols
from trigpoint_server.core.settings import Settings
from trigpoint_server.installation import Installation
from trigpoint_server.releases.releases import complete_old_releases


def open_and_upgrade(settings: Settings) -> Installation:
    """Its tables are migrated, and its projects have the corrections to the built-in protocols."""
    installation = Installation(settings)
    with installation.transaction() as session:
        update_built_in_protocols(session)
    complete_old_releases(installation)
    return installation
