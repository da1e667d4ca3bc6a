"""What each service is sent. Every address leads to a webhook on loopback, or is only parsed."""

import json
import re
import threading

import apprise
import pytest
import requests
from apprise.plugins.pagerduty import NotifyPagerDuty

from burnline.settings.tables import AlertRule
from ingest.alerts.send import send
from tests.support.checkout import REPOSITORY

LINK = "http://localhost:8501/events?trace=sesn_01&event=sevt_a-1"
ALERT = {"alert_id": "a1", "name": "dear", "message": "my_agent has passed $5.00.", "link": LINK, "is_undecided": False}


def deliver(address, folder):
    send(AlertRule(name="dear", usd=5, notify=[address]), "notify 1", json.dumps(ALERT), folder)


@pytest.fixture
def redirected(hook, monkeypatch):
    """Whatever a plugin posts goes to the webhook."""
    post = requests.post
    monkeypatch.setattr(requests, "post", lambda url, **rest: post(f"http://127.0.0.1:{hook.server_port}", **rest))
    return hook


def test_an_answer_that_takes_longer_than_apprise_would_wait_is_a_delivery(hook, tmp_path, monkeypatch):
    monkeypatch.setattr(apprise.URLBase, "socket_read_timeout", 0.05)
    hook.may_answer.clear()
    threading.Timer(0.5, hook.may_answer.set).start()
    deliver(hook.address, tmp_path)
    assert len(hook.accepted) == 1


def test_pagerduty_is_given_the_alerts_id_to_tell_a_repeat_by(redirected, tmp_path):
    assert NotifyPagerDuty.secure_protocol == "pagerduty"
    deliver("pagerduty://integration@key", tmp_path)
    deliver("pagerduty://integration@key?dedup=mine", tmp_path)
    assert [body["dedup_key"] for body in redirected.bodies] == ["a1", "mine"]


def test_teams_is_given_a_link_that_opens(redirected, tmp_path):
    deliver("workflows://127.0.0.1/workflow/signature", tmp_path)
    text = redirected.bodies[0]["attachments"][0]["content"]["body"][-1]["text"]
    assert text == f"my_agent has passed $5.00.\n\n[Open in Burnline]({LINK})"


def test_apprise_knows_every_address_in_the_manual():
    addresses = re.findall(r"\| `(\w+://\S+)` \|", (REPOSITORY / "docs/alerts.md").read_text())
    assert len(addresses) >= 5
    assert [each for each in addresses if not apprise.Apprise().add(each)] == []
