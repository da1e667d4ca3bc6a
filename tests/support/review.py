"""One-call runs, and short ways to review them."""

from datetime import datetime
from zoneinfo import ZoneInfo

from burnline.model.period import Period
from burnline.present.across.review.page import FirstPage
from burnline.present.across.review.tabs import Place
from burnline.pricing.book import PriceBook
from burnline.queries.across.review.scope import Scope
from burnline.queries.across.review.summary import review
from burnline.queries.across.review.trials import recordings, trial
from burnline.settings import ReviewSettings
from tests.support.events import SONNET, START, agent, call, idle, session

LATER = datetime(2027, 6, 1)


def seconds(moment):
    return (datetime.fromisoformat(moment) - START).total_seconds()


def run(moment, *counts, model=SONNET, name="lead", **named):
    at = seconds(moment)
    return [
        session(seconds=at, id=f"sesn_{name}_{moment}", agent=agent(model, name)),
        *call(at, *counts, **named),
        idle(at + 1),
    ]


def scope_of(period, zone="UTC", now=LATER, **filters):
    return Scope(Period.named(period, now.date()), ZoneInfo(zone), now, frozenset(filters.items()))


def reviewed(store, scope, then=None):
    path = store.store.settings_path
    with store.store.read() as db:
        whole = review(db, scope, ReviewSettings.read(path))
        return (whole, then(db)) if then else whole


def asked(store, query, *arguments):
    with store.store.read() as db:
        return query(db, *arguments)


def tried(store, levers, scope=None, owner=None):
    with store.store.read() as db:
        return trial(recordings(db, scope or scope_of("2026-11"), owner, levers), levers, PriceBook())


def first_page(whole):
    return FirstPage(whole, Place(whole.scope))
