"""`burnline alerts`."""

import json
from dataclasses import replace
from decimal import Decimal
from enum import StrEnum
from typing import Annotated
from uuid import uuid4

import typer

from burnline.errors import BurnlineError
from burnline.model.rules import RULES
from burnline.model.zones import zone_named
from burnline.present.across.alerts import replay_sentence, replay_table
from burnline.queries.across.running import Standing, TraceFinding
from burnline.queries.local.replay import replay
from burnline.settings import ReviewSettings, read_alerts
from burnline.settings.tables import AlertRule
from burnline.sql import utc_now
from burnline.store.database import Store
from burnline_cli.options import Db, Zone
from burnline_cli.reading import reading
from burnline_cli.terminal import print_table, say
from ingest.alerts.judge import Hit, Key, trace_payload
from ingest.alerts.send import DeliveryError, send

_MOST_ROWS = 20
_LOOP = TraceFinding(
    "tool_loop", "warning", "worker called bash 7 times with the same input and the same result.", None
)
_SAMPLE = Standing(
    "synthetic-sample", "A test (synthetic)", "sample", {}, "open", None, None, Decimal(12), False, 0, Decimal(20),
    usd_per_minute=Decimal(6), findings=(_LOOP,),
)  # fmt: skip


class Action(StrEnum):
    test = "test"
    replay = "replay"


def run(
    action: Annotated[Action, typer.Argument(help="Send a sample, or run the rules over history and send nothing.")],
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A rule's name. The default is every rule.")
    ] = None,
    is_all: Annotated[
        bool, typer.Option("--all", help=f"With replay: every firing, not the {_MOST_ROWS} most expensive.")
    ] = False,
    tz: Zone = "UTC",
    db: Db = None,
) -> None:
    store, zone = Store.at(db), zone_named(tz)
    if not (rules := [rule for rule in read_alerts(store.settings_path, RULES) if name in (None, rule.name)]):
        raise BurnlineError(f"{store.settings_path} has no [[alert]]" + (f" named {name}." if name else "."))
    if action is Action.test:
        outcomes = [_test(rule, store) for rule in rules]
        raise typer.Exit(0 if all(outcomes) else 1)
    settings = ReviewSettings.read(store.settings_path)
    with reading(store) as connection:
        found = [(rule, replay(connection, rule, settings, utc_now())) for rule in rules]
    for rule, each in found:
        say(replay_sentence(rule.name, each, bool(rule.plan)))
        if each.firings:
            table = replay_table(each.firings, bool(rule.plan))
            print_table(table if is_all else replace(table, rows=table.rows[:_MOST_ROWS]), zone)
            say("" if is_all or len(table.rows) <= _MOST_ROWS else "--all shows the rest.")


def _test(rule: AlertRule, store: Store) -> bool:
    key, has_worked = Key(rule.name, _SAMPLE.trace_id), True
    test_fields = {"alert_id": f"test-{uuid4().hex}", "fired_at": f"{utc_now().isoformat()}Z", "is_test": True}
    payload = json.dumps(key._asdict() | test_fields | trace_payload(Hit(key, rule, _LOOP), _SAMPLE, utc_now()))
    if not rule.targets:
        say(f"{rule.name} has neither `notify` nor `run`, so it shows only in the dashboard.")
    for target in rule.targets:
        try:
            send(rule, target, payload, store.settings_path.parent)
            say(f"{rule.name}, {target}: sent.")
        except DeliveryError as error:
            has_worked = False
            say(f"{rule.name}, {target}: not sent, since {error}.")
    return has_worked
