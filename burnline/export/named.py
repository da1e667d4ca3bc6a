"""A period's figures without content."""

from collections.abc import Iterable
from contextlib import AbstractContextManager

from burnline.queries.across.review.scope import Scope
from burnline.settings import ReviewSettings
from burnline.sql import Connection
from burnline.store.classes import without_content


def named_in(scope: Scope, settings: ReviewSettings) -> list[str]:
    """What the user typed in a filter or a plan has to go on matching, whatever its shape."""
    pairs = [*scope.filters, *(pair for plan in settings.plans for pair in plan.filters)]
    return [word for pair in pairs for word in pair]


def for_review(
    db: Connection, scope: Scope, settings: ReviewSettings, chosen: Iterable[str] = ()
) -> AbstractContextManager[Connection]:
    return without_content(db, [*chosen, *named_in(scope, settings)])
