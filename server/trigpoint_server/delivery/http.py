"""The one way in which Trigpoint makes an HTTP request to a destination."""

import asyncio
import ssl
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import httpx

from trigpoint_server.models.base import in_utc, now
from trigpoint_server.models.pacs import UnconnectedError, UndeliveredError

CONNECT_SECONDS = 5
ANSWER_SECONDS = 30
_LARGEST_ANSWER = 2**20
_LONGEST_PAUSE = timedelta(days=1)


@dataclass(frozen=True)
class Reply:
    status: int
    media_type: str
    body: bytes
    not_before: datetime | None

    def refusal(self) -> UndeliveredError:
        if self.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return UndeliveredError(f"it refused our credentials (status {self.status})")
        if 300 <= self.status < 400:
            return UndeliveredError(f"it redirects (status {self.status}), which is never followed")
        return UndeliveredError(f"it answered with status {self.status}", self.not_before)


def request(method: str, url: str, headers: dict[str, str], **options: Any) -> Reply:
    """Raises `UndeliveredError` where no answer comes."""
    try:
        return asyncio.run(_request(method, url, headers, options))
    except (httpx.ConnectTimeout, httpx.ConnectError) as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise UnconnectedError("its TLS certificate is not trusted, or is for another name") from None
        raise UnconnectedError("no connection could be made") from None
    except (TimeoutError, httpx.TimeoutException):
        raise UndeliveredError(f"it did not answer within {ANSWER_SECONDS} seconds") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError):
        raise UndeliveredError("the connection broke, or the other side does not speak HTTP") from None


async def _request(method: str, url: str, headers: dict[str, str], options: dict[str, Any]) -> Reply:
    """Asynchronous, for one deadline: a timeout for each read would let a trickle last for ever."""
    client = httpx.AsyncClient(
        follow_redirects=False,
        # A proxy that the environment names for downloads must not see patient data.
        trust_env=False,
        verify=ssl.create_default_context(),
        timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
        headers={"User-Agent": "Trigpoint", "Accept-Encoding": "identity"},
    )
    async with (
        asyncio.timeout(ANSWER_SECONDS),
        client,
        client.stream(method, url, headers=headers, **options) as response,
    ):
        body = bytearray()
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > _LARGEST_ANSWER:
                break
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        not_before = _retry_time(response.headers.get("retry-after", ""))
        return Reply(response.status_code, media_type, bytes(body), not_before)


def _retry_time(header: str) -> datetime | None:
    """Retry-After gives seconds or a date (RFC 9110, section 10.2.3)."""
    try:
        if header.isdecimal():
            return now() + timedelta(seconds=min(int(header), _LONGEST_PAUSE.total_seconds()))
        return min(in_utc(parsedate_to_datetime(header)), now() + _LONGEST_PAUSE)
    except (ValueError, OverflowError):
        return None
