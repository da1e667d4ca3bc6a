"""The words of a session: an agent moves a shop's code to a new major version of its database library."""

from dataclasses import dataclass
from random import Random

from .wire import Json


@dataclass(frozen=True)
class ToolCall:
    name: str
    input: Json
    result: str
    seconds: float = 0.4
    is_error: bool = False
    tokens: int = 0  # what the result adds to the context; 0 draws an ordinary size


PACKAGES = ("billing", "checkout", "catalog", "inventory", "shipping", "accounts", "search", "reports")
_MODULES = ("models", "queries", "views", "tasks", "events", "exports", "admin", "hooks", "cache", "api")
_TABLES = ("Order", "Invoice", "Refund", "Product", "Shipment", "Coupon", "Basket", "Payment", "Stock")
_COLUMNS = ("status", "created_at", "region", "owner_id", "currency", "sku", "batch_id")

REQUESTS = (
    "Upgrade the shop from SQLAlchemy 1.4 to 2.0. Keep behaviour the same and the tests green.",
    "Good. Now clear what is left and get the branch ready to merge.",
    "Check the background jobs too; they open their own connections.",
    "Go through the remaining deprecation warnings.",
)
REMARKS = (
    "This module still builds queries the old way. I will convert it next.",
    "Checking who else calls this before I change its return type.",
    "That change is in. Running the package's tests before moving on.",
    "The failure comes from implicit autocommit, which 2.0 removed.",
    "Rows are tuples now, so access by key has to go through the mapping view.",
)
ADVICE = (
    "Turn on the 2.0 warnings under 1.4 first and fix them package by package. Move the pin last.",
    "The refund failures look like a transaction boundary, not a query. Check who commits.",
    "Do not edit the tests to pass. Compare the emitted SQL before and after for the failing case.",
    "Keep the migration scripts out of this change; they run against old schemas.",
)
SEARCHES = ("autocommit removal", "Row mapping access", "joined eager load unique", "cascade_backrefs")

LOOPING_CALL = ToolCall(
    "bash",
    {"command": "pip install -r requirements.lock"},
    "ERROR: ResolutionImpossible: shop-admin 3.2 requires SQLAlchemy<2, but the lock file pins 2.0.36",
    seconds=14,
    is_error=True,
)
GUARDED_CALL = ToolCall(
    "bash", {"command": "alembic -x db=staging upgrade head"}, "Applied 3 revisions to staging.", seconds=9
)


def _old_query(rng: Random) -> str:
    return f"db.query({rng.choice(_TABLES)}).filter_by({rng.choice(_COLUMNS)}=value).all()"


def tool_call(rng: Random, lines: int, package: str | None = None) -> ToolCall:
    package = package or rng.choice(PACKAGES)
    path = f"shop/{package}/{rng.choice(_MODULES)}.py"
    first = rng.randint(10, 400)
    kind = rng.choices(("read", "grep", "edit", "bash"), (4, 2, 3, 2))[0]
    if kind == "read":
        body = "\n".join(f"{first + n}\t    rows = {_old_query(rng)}" for n in range(lines))
        return ToolCall("read", {"file_path": path, "offset": first}, body, rng.uniform(0.1, 0.5))
    if kind == "grep":
        table = rng.choice(_TABLES)
        hits = "\n".join(f"{path}:{first + 17 * n}: db.query({table})" for n in range(lines))
        return ToolCall("grep", {"pattern": table, "path": f"shop/{package}"}, hits, rng.uniform(0.2, 0.9))
    if kind == "edit":
        table = rng.choice(_TABLES)
        change = {"old_string": f"db.query({table})", "new_string": f"db.scalars(select({table}))"}
        return ToolCall("edit", {"file_path": path, **change}, f"Edited line {first}.", rng.uniform(0.1, 0.4))
    seconds = rng.uniform(3, 12)
    summary = f"{rng.randint(20, 240)} passed, {rng.randint(0, 30)} warnings in {seconds:.2f}s"
    return ToolCall("bash", {"command": f"pytest -q tests/{package}"}, summary, seconds)


def huge_log(rng: Random, part: int) -> ToolCall:
    result = f"[{rng.randint(1800, 2600)} lines] RemovedIn20Warning: {_old_query(rng)} ..."
    size = rng.randint(19_000, 25_000)
    return ToolCall("bash", {"command": f"cat ci-logs/shard-{part + 1}.log"}, result, tokens=size)


def web_search(number: int) -> ToolCall:
    topic = SEARCHES[number % len(SEARCHES)]
    result = f"Result set {number + 1}: the migration guide's section on {topic}."
    return ToolCall("web_search", {"query": f"SQLAlchemy 2.0 {topic}"}, result, seconds=2.5)


def summary(rng: Random, package: str | None = None) -> str:
    return (
        f"Went through {rng.randint(4, 40)} queries in shop/{package or rng.choice(PACKAGES)}. "
        f"{rng.randint(2, 6)} of them relied on autocommit and need an explicit transaction."
    )


# name, the objection, the praise
_CRITERIA = (
    ("Tests pass", "Three refund tests fail with a closed transaction.", "The whole suite passes."),
    ("No legacy queries", "shop/reports still calls db.query in 11 places.", "No db.query call is left."),
    ("Lock file resolves", "The lock file conflicts with shop-admin 3.2.", "A clean install succeeds."),
    ("Changelog", "The entry does not mention the autocommit change.", "The entry covers the change."),
    ("Scope", "The last revision reformats files outside the upgrade.", "Only related files changed."),
)
RUBRIC = "\n".join(f"- {name}: {praise}" for name, _, praise in _CRITERIA)


def explanation(iteration: int, result: str) -> str:
    """The first objection repeats in every failed round; the others come and go."""
    if result == "interrupted":
        return "The evaluation was interrupted."
    if result == "failed":
        return "The rubric does not apply to the work that was delivered."
    others = ({1, 2}, {2, 3}, {4}, {3, 4})[iteration % 4]
    unmet = set() if result == "satisfied" else {0} | others
    lines = []
    for index, (name, objection, praise) in enumerate(_CRITERIA):
        verdict = "met" if index not in unmet else "partially met" if index % 2 else "not met"
        lines.append(f"- {name} ({verdict}): {objection if index in unmet else praise}")
    lead = f"{len(unmet)} of {len(_CRITERIA)} criteria need more work:" if unmet else "Every criterion holds:"
    return lead + "\n\n" + "\n".join(lines)
