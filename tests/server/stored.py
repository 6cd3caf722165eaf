"""Everything that an installation holds, for showing that something is nowhere in it."""

from sqlalchemy import text

from trigpoint_server.models.base import Base


def all_rows(installation):
    with installation.engine.connect() as connection:
        tables = (connection.execute(text(f'SELECT * FROM "{name}"')) for name in Base.metadata.tables)
        # As tuples, since a row prints only the ends of a long value.
        return str([tuple(row) for rows in tables for row in rows])


def all_bytes(installation):
    """The data folder, with the embedded database's free pages and its log."""
    return b"".join(path.read_bytes() for path in installation.settings.home.rglob("*") if path.is_file())
