"""The repository and branch in which a trace's work was done."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

from burnline.sql import Connection, insert_rows
from ingest.formats import FORMATS

# CI checks out a commit, not a branch.
_CI_BRANCHES = ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "BUILDKITE_BRANCH", "BRANCH_NAME")


def note_workplaces(db: Connection, trace_ids: list[str]) -> None:
    """Once for each trace, as tags, since the checkout moves on. Its records say where, else its file lies there."""
    query = """
        SELECT trace_id, min(source) FROM _source_traces SEMI JOIN _traces USING (trace_id)
        WHERE trace_id IN ? GROUP BY trace_id
    """
    files = dict(db.execute(query, [trace_ids]).fetchall())
    known = set(db.execute("SELECT trace_id, key FROM _tags UNION SELECT trace_id, key FROM trace_tags").fetchall())
    wanted = [each for each in files if not {(each, "repository"), (each, "branch")} <= known]
    recorded, rows = _recorded(db, wanted), []
    for trace_id in wanted:
        folder, branch = recorded.get(trace_id, (None, None))
        place = folder or str(Path(files[trace_id]).parent)
        repository = _repository(place) or (folder and re.split(r"[\\/]", folder.rstrip("\\/"))[-1])
        if trace_id not in recorded and repository:
            branch = _git(place, "branch", "--show-current") or next(filter(None, map(os.getenv, _CI_BRANCHES)), None)
        found = {"repository": repository, "branch": branch}
        rows += [
            {"trace_id": trace_id, "key": k, "value": v} for k, v in found.items() if v and (trace_id, k) not in known
        ]
    insert_rows(db, "_tags", rows)


def _recorded(db: Connection, trace_ids: list[str]) -> dict[str, tuple[str | None, str | None]]:
    """The first folder, and the branch that most of its lines name."""
    query = """
        SELECT trace_id, arg_min(nullif(raw ->> $folder, ''), (feed IS NOT NULL, seq)),
            mode(nullif(nullif(raw ->> $branch, ''), 'HEAD'))
        FROM _records WHERE format = $format AND trace_id IN $traces GROUP BY trace_id
    """
    found: dict[str, tuple[str | None, str | None]] = {}
    for name, each in FORMATS.items():
        if each.workplace_keys and trace_ids:
            values = dict(zip(("folder", "branch"), each.workplace_keys, strict=True))
            rows = db.execute(query, values | {"format": name, "traces": trace_ids}).fetchall()
            found |= {trace_id: (folder, branch) for trace_id, folder, branch in rows}
    return found


@cache
def _repository(folder: str) -> str | None:
    """As owner/name, the same in every clone. The rest of a remote's address may hold a password."""
    remote = _git(folder, "config", "--get", "remote.origin.url") or ""
    if found := re.fullmatch(r"(?:(?!file)\w+://[^/]+/|[^/:]{2,}:(?!//))([^?#]+?)(?:\.git)?/?", remote):
        return "/".join(found[1].split("/")[-2:])
    return Path(top).name if (top := _git(folder, "rev-parse", "--show-toplevel")) else None


def _git(folder: str, *arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, timeout=10, check=True)
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip() or None
