"""Choosing the rows of a long table that are worth a place on a terminal."""

from burnline.sql import Row

_TROUBLE = ("failed", "needs_human")


def worst_and_costliest(rows: list[Row], most: int, cost_key: str) -> list[Row]:
    """The rows keep their order, and in a tree their ancestors. Rows with a problem fill half of the places at most."""
    if len(rows) <= most:
        return rows
    parents: list[int | None] = []
    latest: dict[int, int] = {}  # by depth
    for n, row in enumerate(rows):
        parents.append(latest.get(row.get("depth", 0) - 1))
        latest[row.get("depth", 0)] = n
    costliest = sorted(
        range(len(rows)), key=lambda n: (-(rows[n].get(cost_key) or 0), -(rows[n].get("total_tokens") or 0))
    )
    worst = [n for n in costliest if rows[n].get("status") in _TROUBLE or rows[n].get("errors")]
    kept: set[int] = set()
    for candidates, room in ((worst, most // 2), (costliest, most)):
        for n in candidates:
            branch: list[int] = []
            at: int | None = n
            while at is not None and at not in kept and len(kept) + len(branch) <= room:
                branch.append(at)
                at = parents[at]
            if len(kept) + len(branch) <= room:
                kept.update(branch)
    return [rows[n] for n in sorted(kept)]
