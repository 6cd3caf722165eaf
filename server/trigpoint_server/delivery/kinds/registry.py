"""The registry of destination kinds. The API's schema follows from `Target`."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from trigpoint_server.delivery.kinds import dicomweb, dimse, webhook
from trigpoint_server.models.pacs import Destination

Target = Annotated[dicomweb.DicomWeb | dimse.Dimse | webhook.Webhook, Field(discriminator="kind")]
_TARGET: TypeAdapter[Target] = TypeAdapter(Target)


def target_of(destination: Destination) -> Target:
    return _TARGET.validate_python(destination.target)
