"""The repository and branch in which a trace's work was done."""

import os
import re
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from burnline.model.content import TAG
from burnline.model.folders import checkout_of, is_absolute, is_home, project_in
from burnline.sql import Connection, Row, insert_rows
from ingest.formats import FORMATS

# CI checks out a commit, not a branch.
_CI_BRANCHES = ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "BUILDKITE_BRANCH", "BRANCH_NAME")


def recorded_workplaces(db: Connection, records: str, order: str, formats: Iterable[str]) -> list[Row]:
    """As tags: from the first folder that a trace's records name, and the branch that most of them name.

    `records` is a query for this machine's own. A sender's folders are not looked for here.
    """
    # Parsing every line for these would add a tenth to a load, so the first ones and a sample of the rest are asked.
    query = f"""
        SELECT trace_id, arg_min(nullif(found[1], ''), (feed IS NOT NULL, {order})),
            mode(nullif(nullif(found[2], ''), 'HEAD') ORDER BY {order})
        FROM (SELECT trace_id, feed, {order}, raw ->> $keys::VARCHAR[] AS found FROM ({records}) WHERE {order} IN (
            SELECT {order} FROM ({records}) WHERE format = $format AND trace_id IS NOT NULL
            QUALIFY {order} % 32 = 0
                OR row_number() OVER (PARTITION BY trace_id ORDER BY feed IS NOT NULL, {order}) < 32
        ))
        GROUP BY trace_id
    """
    found = [
        (trace_id, folder, branch)
        for name in formats
        if (keys := FORMATS[name].workplace_keys)
        for trace_id, folder, branch in db.execute(query, {"keys": list(keys), "format": name}).fetchall()
        if not folder or is_absolute(folder)  # else it is redacted, and its recording has the tags
    ]
    checkouts = sorted({checkout_of(folder) for _, folder, branch in found if folder and branch}, key=len)
    return [
        row
        for trace_id, folder, branch in found
        for row in _tags(trace_id, folder and _repository_of(folder, checkouts if branch else []), branch)
    ]


def _repository_of(folder: str, checkouts: list[str]) -> str:
    """Where the folder is gone or on another machine, the outermost of those in which sessions had a branch."""
    own = checkout_of(folder)
    outer = next((each for each in checkouts if own.startswith(f"{each}/") and not is_home(each)), own)
    there = (each for each in (folder, own, outer) if os.path.isdir(each))  # noqa: PTH112 (Path raises on a long one)
    return next(filter(None, map(_repository, there)), None) or project_in(outer)


def note_workplaces(db: Connection, trace_ids: list[str]) -> None:
    """Where no record says, from the checkout that holds the file. Once for each trace, since the checkout moves on."""
    query = """
        SELECT trace_id, min(own.source), min(_traces.source) FROM _source_traces AS own JOIN _traces USING (trace_id)
        WHERE trace_id IN ? GROUP BY trace_id
    """
    known = set(db.execute("SELECT trace_id, key FROM _tags UNION SELECT trace_id, key FROM trace_tags").fetchall())
    rows = []
    for trace_id, file, name in db.execute(query, [trace_ids]).fetchall():
        place, branch = str(Path(file).parent), None
        if not {(trace_id, "repository"), (trace_id, "branch")} <= known and (repository := _repository(place)):
            if not FORMATS[name].workplace_keys:
                in_ci = next(filter(None, map(os.getenv, _CI_BRANCHES)), None)
                branch = _git(place, "branch", "--show-current") or in_ci
            rows += [row for row in _tags(trace_id, repository, branch) if (trace_id, row["key"]) not in known]
    insert_rows(db, "_tags", rows)


def _tags(trace_id: str, repository: str | None, branch: str | None) -> list[Row]:
    """A stored tag is taken for the user's own and may leave the store, so it has to fit."""
    found = {"repository": repository, "branch": branch}.items()
    return [{"trace_id": trace_id, "key": key, "value": value} for key, value in found if value and TAG.fits(value)]


@cache
def _repository(folder: str) -> str | None:
    """As owner/name, the same in every clone. The rest of a remote's address may hold a password."""
    remote = _git(folder, "config", "--get", "remote.origin.url") or ""
    if found := re.fullmatch(r"(?:(?!file)\w+://[^/]+/|[^/:]{2,}:(?!//))([^?#]+?)(?:\.git)?/?", remote):
        return "/".join(found[1].split("/")[-2:])
    shared = _git(folder, "rev-parse", "--path-format=absolute", "--git-common-dir")  # the same in every worktree
    return shared and Path(shared.removesuffix(".git")).name


def _git(folder: str, *arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, timeout=10, check=True)
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip() or None
