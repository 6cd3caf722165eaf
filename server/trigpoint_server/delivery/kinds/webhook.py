"""Events, signed as the Standard Webhooks specification says."""

import hashlib
import hmac
import json
import secrets
from base64 import b64decode, b64encode
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import Any

from trigpoint_server.delivery.http import request
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Report
from trigpoint_server.models.pacs import GoneError, Webhook

_KEY_PREFIX = "whsec_"


@dataclass(frozen=True)
class Event:
    id: str
    """The same on every attempt, so that a receiver can drop what it has seen."""
    body: dict[str, Any]


def new_signing_key() -> str:
    return _KEY_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def signed_case(report: Report) -> Event:
    """References alone: the receiver fetches the rest with a token of its own."""
    replaced = report.replaces.result("SR") if report.replaces else None
    return _event(
        "signed",
        report,
        report.findings.signed_at,
        is_amendment=report.replaces is not None,
        replaces_report_uid=replaced and replaced.sop_instance_uid,
    )


def withdrawn_case(report: Report) -> Event:
    assert report.withdrawn_at
    reason = "misfiled" if report.is_misfiled else "image_rejected"
    return _event("withdrawn", report, report.withdrawn_at, reason=reason)


def _event(what: str, report: Report, at: datetime, **more: object) -> Event:
    own = report.result("SR")
    data = {
        "project": report.findings.project,
        "case_id": report.case_id,
        "revision": report.revision,
        "study_instance_uid": own and own.study_instance_uid,
        "sop_instance_uid": report.case.image.sop_instance_uid,
        "frame": report.findings.frame,
        "report_uid": own and own.sop_instance_uid,
    }
    body = {"type": f"case.{what}", "timestamp": at.isoformat(), "data": data | more}
    return Event(f"{what}_{report.id}_{at:%Y%m%d%H%M%S%f}", body)


def send(target: Webhook, key: str, event: Event) -> None:
    body, timestamp = json.dumps(event.body), str(int(now().timestamp()))
    signed = f"{event.id}.{timestamp}.{body}".encode()
    signature = hmac.digest(b64decode(key.removeprefix(_KEY_PREFIX)), signed, hashlib.sha256)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": event.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
    reply = request("POST", str(target.url), headers, content=body)
    if reply.status == HTTPStatus.GONE:
        raise GoneError("it wants no more events (status 410)")
    if not 200 <= reply.status < 300:
        raise reply.refusal()


def try_out(target: Webhook, key: str) -> str:
    body = {"type": "test", "timestamp": now().isoformat(), "data": {}}
    send(target, key, Event(f"test_{secrets.token_hex(12)}", body))
    return "it took a test event"
