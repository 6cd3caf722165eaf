"""What the parts of a protocol share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class Part(BaseModel):
    """Databases and model folders keep protocols for ever: add fields with defaults, and rename none."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_absent(cls, data: Any) -> Any:
        """YAML reads a key with nothing after it as null."""
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None}
