"""`burnline token`."""

from enum import StrEnum
from typing import Annotated

import typer

from burnline.access import token_log
from burnline.access.tokens import (
    Role,
    UnconfirmedTokensError,
    add_token,
    all_tokens,
    check_confirmed,
    confirm_tokens,
    names_of,
    reconcile_tokens,
    revoke_token,
)
from burnline.errors import BurnlineError
from burnline.present.across.sources import token_table
from burnline.store.database import Store
from burnline_cli.options import Db
from burnline_cli.reading import reading
from burnline_cli.terminal import print_table, say, warn
from ingest.edits.tags import parse_pairs


class Action(StrEnum):
    add = "add"
    list = "list"
    revoke = "revoke"
    confirm = "confirm"


def run(
    action: Annotated[Action, typer.Argument(metavar="add|list|revoke|confirm")],
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Whose it is.")] = None,
    role: Annotated[Role | None, typer.Option(help="What the token allows.")] = None,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A tag for every trace that is sent with the token.")
    ] = None,
    db: Db = None,
) -> None:
    store = Store.at(db)
    if store.path.exists():
        reconcile_tokens(store, warn)
    if action is Action.add and name and role:
        say(add_token(store, name, role, dict(parse_pairs(tag or []))))
        warn("Copy it now: it is not shown again. This store's server lets nobody in without a token or a sign-in.")
    elif action is Action.revoke and name and not (role or tag):
        revoke_token(store, name)
        say(f"Revoked {name}. What it sent is kept.")
    elif action is Action.list and not (name or role or tag):
        with reading(store) as connection:
            tokens = all_tokens(connection)
        if not tokens and token_log.content_of(store):
            say(f"The store has no token, but its server demands one while {token_log.path_of(store)} is there.")
        else:
            print_table(token_table(tokens))
        try:
            check_confirmed(store, tokens)
        except UnconfirmedTokensError as error:
            warn(str(error))
    elif action is Action.confirm and not (name or role or tag):
        say(f"These tokens work: {names_of(confirm_tokens(store)) or 'none'}.")
    else:
        raise BurnlineError(
            "Write `token add NAME --role send|view|admin`, `token list`, `token revoke NAME` or `token confirm`."
        )
