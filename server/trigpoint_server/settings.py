"""The `TRIGPOINT_*` environment variables."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """Each URL that is left out means a file or a folder under `home`."""

    model_config = SettingsConfigDict(env_prefix="TRIGPOINT_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("trigpoint"))
    database_url: str | None = None
    broker_url: str | None = None
    store_url: str | None = None
    device: str = "auto"
    pretrained: Path | None = None

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()
