from ipaddress import ip_network
from typing import Annotated

from pydantic import AfterValidator, Field

from trigpoint_server.pacs.titles import OWN_TITLE, AeTitle
from trigpoint_server.web.paging import Page
from trigpoint_server.web.schemas import Answer, Body


def _network(text: str) -> str:
    try:
        return str(ip_network(text.strip(), strict=False))
    except ValueError:
        raise ValueError("give an IP address, or a network as ADDRESS/BITS") from None


class CallerIn(Body):
    calling_title: AeTitle
    called_title: AeTitle = OWN_TITLE
    network: Annotated[str, Field(max_length=100), AfterValidator(_network)]
    """The IP address or network that it calls from."""


class CallerOut(Answer):
    id: int
    calling_title: str
    called_title: str
    network: str


class Callers(Page[CallerOut]):
    port: int | None
    """Where this server takes C-STORE. Null while that is off."""
