"""Destinations' secrets, at rest."""

import pytest
from pydantic import SecretStr

from tests.peers import web_peer
from tests.server.stored import all_bytes, all_rows
from tests.server.test_deliveries import SECRET, add, add_pacs, attempt, change, deliver, resend, trial
from trigpoint_ml.errors import InputError
from trigpoint_server.core.settings import read_settings
from trigpoint_server.delivery.secrets import rotate_secrets

OLD_KEY, NEW_KEY = "o" * 32, "n" * 32


@pytest.fixture
def peer():
    with web_peer() as peer:
        yield peer


def use_keys(site, keys):
    installation = site.installation
    installation.settings = installation.settings.model_copy(update={"secret_key": SecretStr(keys)})


def test_a_secret_is_stored_encrypted_under_a_key_that_only_its_owner_reads(site, peer):
    add_pacs(site, peer)
    signing_key = add(site, {"kind": "webhook", "url": peer.url})["signing_key"]

    for secret in (SECRET, signing_key):
        assert secret not in all_rows(site.installation)
        assert secret.encode() not in all_bytes(site.installation)
    assert (site.installation.settings.home / "secret.key").stat().st_mode & 0o777 == 0o600


@pytest.mark.sql
def test_a_key_is_replaced_by_starting_once_with_both(site, peer):
    add_pacs(site, peer)
    use_keys(site, OLD_KEY)
    rotate_secrets(site.installation)
    (site.installation.settings.home / "secret.key").unlink()
    use_keys(site, f"{NEW_KEY},{OLD_KEY}")
    rotate_secrets(site.installation)

    use_keys(site, NEW_KEY)
    assert trial(site)["works"]
    assert peer.requests[-1].headers["Authorization"] == f"Bearer {SECRET}"
    use_keys(site, OLD_KEY)
    assert not trial(site)["works"]


def test_under_the_wrong_key_a_delivery_waits_and_says_why(site, peer):
    use_keys(site, OLD_KEY)
    add_pacs(site, peer)
    use_keys(site, NEW_KEY)
    rotate_secrets(site.installation)
    delivery = deliver(site)
    assert (delivery["state"], "TRIGPOINT_SECRET_KEY" in delivery["error"]) == ("queued", True)
    assert peer.requests == []

    use_keys(site, OLD_KEY)
    resend(site, delivery)
    assert attempt(site)["state"] == "succeeded"


def test_a_webhook_whose_key_is_lost_gets_a_new_one_when_it_is_saved(site, peer):
    target = {"kind": "webhook", "url": peer.url}
    add(site, target)
    assert change(site, target).json()["signing_key"] is None
    (site.installation.settings.home / "secret.key").unlink()

    assert change(site, target).json()["signing_key"].startswith("whsec_")
    assert trial(site)["works"]


def test_a_short_key_is_refused(monkeypatch):
    monkeypatch.setenv("TRIGPOINT_SECRET_KEY", f"{NEW_KEY},password")
    with pytest.raises(InputError, match=r"TRIGPOINT_SECRET_KEY: .*32 random characters"):
        read_settings()
