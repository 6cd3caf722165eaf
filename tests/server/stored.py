"""Everything that an installation holds, for showing that something is nowhere in it."""

from sqlalchemy import text

from trigpoint_server.tables import Base


def all_rows(installation):
    with installation.engine.connect() as connection:
        return str(
            [connection.execute(text(f'SELECT * FROM "{name}"')).all() for name in Base.metadata.tables]
        )


def all_bytes(installation):
    """The data folder, with the embedded database's free pages and its log."""
    return b"".join(path.read_bytes() for path in installation.settings.home.rglob("*") if path.is_file())
