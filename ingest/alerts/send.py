"""Sending one alert to one of its rule's targets. An address may hold a secret, so no message here repeats one."""

import json
import logging
import os
import re
import subprocess
from pathlib import Path
from typing import Any

from burnline.present.across.alerts import inert
from burnline.settings.tables import AlertRule

COMMAND_SECONDS = 60
# Apprise would wait only four seconds for an answer, and a message that was taken would then be sent again.
_ANSWER_SECONDS = 50


class DeliveryError(Exception):
    pass


def send(rule: AlertRule, target: str, payload: str, folder: Path) -> None:
    if target == "run":
        _run(rule.run, payload, folder)
        return
    alert = json.loads(payload)
    kind, title = "warning" if alert["is_undecided"] else "failure", f"Burnline: {inert(alert['name'], 80)}"
    try:
        is_sent = all([_notify(service, alert, title, kind) for service in notifier(rule, target)])  # noqa: C419 (each is tried)
    except DeliveryError:
        raise
    except Exception:  # whatever a plugin raises may quote its address
        is_sent = False
    if not is_sent:
        raise DeliveryError("the service could not be reached, or refused the message")


def _notify(service: Any, alert: dict[str, Any], title: str, kind: str) -> bool:
    import apprise

    if service.socket_read_timeout == apprise.URLBase.socket_read_timeout:
        service.socket_read_timeout = _ANSWER_SECONDS
    if "pagerduty" in str(service.secure_protocol):  # so that a second try opens no second incident
        service.dedup = service.dedup or alert["alert_id"]
    # For a service that reads only Markdown, Apprise would escape the address, which then does not open.
    if service.notify_format == apprise.NotifyFormat.MARKDOWN:
        body, form = f"{alert['message']}\n\n[Open in Burnline]({alert['link']})", "markdown"
    else:
        body, form = f"{alert['message']}\n{alert['link']}", "text"
    return bool(apprise.Apprise(service).notify(body, title, kind, form))


def notifier(rule: AlertRule, target: str) -> Any:
    import apprise  # slow to import

    def from_environment(found: re.Match[str]) -> str:
        if not (value := os.environ.get(found[1], "").strip()):
            raise DeliveryError(f"the environment variable {found[1]} is not set")
        return value

    for name in ("apprise", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    services = apprise.Apprise()
    if not services.add(re.sub(r"\$\{(\w+)\}", from_environment, rule.notify[int(target.split()[1]) - 1].strip())):
        raise DeliveryError("its address is not one that Apprise knows, such as json://host/path for a webhook")
    return services


def _run(command: list[str], payload: str, folder: Path) -> None:
    quiet = subprocess.DEVNULL
    try:
        done = subprocess.run(
            command,
            input=payload.encode(),
            cwd=folder,
            stdout=quiet,
            stderr=quiet,
            timeout=COMMAND_SECONDS,
            check=False,
        )
    except OSError as error:
        raise DeliveryError(f"the command could not be started: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise DeliveryError(f"the command was stopped after {COMMAND_SECONDS} seconds") from None
    if done.returncode:
        raise DeliveryError(f"the command exited with {done.returncode}")
