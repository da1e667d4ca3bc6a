"""A plan that the page writes into the settings file."""

from decimal import Decimal

import pytest

from burnline.errors import BurnlineError
from burnline.settings import ReviewSettings
from burnline.settings.tables import Plan
from ingest.edits.plans import set_plan

WRITTEN = """# Q4, as agreed
[[plan]]
period = "Month"  # every one
usd = 100  # ask first

[times]
zone = "UTC"  # the build server's
"""


def plans(path):
    return [(each.period, each.team, each.usd) for each in ReviewSettings.read(path).plans]


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_only_the_amount_changes(tmp_path, encoding, ending):
    (path := tmp_path / "burnline.toml").write_text(WRITTEN, encoding, newline=ending)
    before = path.read_bytes()
    set_plan(path, Plan(period="month", usd=Decimal("250.5")))
    assert path.read_bytes() == before.replace(b"100", b"250.5")


@pytest.mark.parametrize("written", [WRITTEN, 'plan = [{period = "month", usd = 100}]  # Q4, as agreed', WRITTEN[:-1]])
def test_a_plan_is_added_and_removed(tmp_path, written):
    (real := tmp_path / "real.toml").write_text(written)
    (path := tmp_path / "burnline.toml").symlink_to(real)
    team = 'se"arch\\ [[plan]]'
    set_plan(path, Plan(period="2026-11", usd=Decimal(7), team=team))
    assert (plans(real), "# Q4, as agreed" in real.read_text()) == ([("month", None, 100), ("2026-11", team, 7)], True)
    set_plan(path, Plan(period="2026-11", usd=Decimal(0), team=team))
    assert (plans(real), path.is_symlink()) == ([("month", None, 100)], True)


def test_a_first_plan_makes_the_file_and_a_broken_file_is_left_alone(tmp_path):
    set_plan(path := tmp_path / "new" / "burnline.toml", Plan(period="week", usd=Decimal(5)))
    assert plans(path) == [("week", None, 5)]
    path.write_text("[[plan")
    with pytest.raises(BurnlineError, match="cannot be read"):
        set_plan(path, Plan(period="week", usd=Decimal(6)))
    assert path.read_text() == "[[plan"
