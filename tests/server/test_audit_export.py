import csv
import io
import json
from datetime import UTC, datetime

import pytest

from trigpoint_server.models.audit import AuditEvent

pytestmark = pytest.mark.sql

AWKWARD = '=HYPERLINK("x"), Müller'


def export(site, **query):
    return site.admin.get("/api/v1/audit/export", params=query).raise_for_status().content


def test_every_event_is_exported_in_order_and_so_is_the_export(site, monkeypatch):
    monkeypatch.setattr("trigpoint_server.audit.trail._EVENTS_PER_BATCH", 2)
    site.add_case()
    lines = [json.loads(line) for line in export(site, format="jsonl").splitlines()]

    assert lines == site.get("/audit")["items"][::-1]
    assert len(lines) > 4
    assert (lines[-1]["actor"], lines[-1]["action"]) == ("admin", "audit.exported")


def test_days_are_included_and_names_stay_text_in_a_spreadsheet(site):
    moments = ["2020-02-29T23:59:59", "2020-03-01T00:00:00", "2020-03-02T23:59:59.5", "2020-03-03T00:00:00"]
    with site.installation.transaction() as session:
        for moment in moments:
            created_at = datetime.fromisoformat(moment).replace(tzinfo=UTC)
            session.add(AuditEvent(created_at=created_at, actor=AWKWARD, action="a", details={"to": "a\nb"}))
    content = export(site, since="2020-03-01", until="2020-03-02")
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))

    assert [row["created_at"] for row in rows] == ["2020-03-01T00:00:00Z", "2020-03-02T23:59:59.500000Z"]
    assert (rows[0]["actor"], json.loads(rows[0]["details"])) == (f"'{AWKWARD}", {"to": "a\nb"})
