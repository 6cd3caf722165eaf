"""Each kind of destination by its own protocol. Call these outside any transaction: they wait."""

from trigpoint_server.deliveries import dicomweb, dimse, webhook
from trigpoint_server.deliveries.schemas import Trial
from trigpoint_server.deliveries.sealing import unseal
from trigpoint_server.deliveries.tables import Destination
from trigpoint_server.deliveries.targets import DicomWeb, Dimse, UndeliveredError, Webhook
from trigpoint_server.settings import Settings


def send_files(target: DicomWeb | Dimse, secret: str | None, files: list[bytes]) -> None:
    if isinstance(target, Dimse):
        dimse.store(target, files)
    else:
        dicomweb.store(target, secret, files)


def try_out(settings: Settings, destination: Destination) -> Trial:
    """Sends no patient data."""
    try:
        secret = unseal(settings, destination.secret)
        match destination.target:
            case DicomWeb() as target:
                detail = dicomweb.try_out(target, secret)
            case Dimse() as node:
                detail = dimse.try_out(node)
            case Webhook() as hook:
                assert secret
                detail = webhook.try_out(hook, secret)
    except UndeliveredError as error:
        return Trial(works=False, detail=str(error))
    return Trial(works=True, detail=detail)
