"""A manual that covers the whole interface."""

import re
from pathlib import Path

import grimp
import typer

from burnline.model.rules import RULES
from burnline_cli.cli import COMMANDS, app_for
from ingest.samples import SAMPLE_FOLDERS
from tests.support.manual import views_page

ROOT = Path(__file__).parents[1]
MANUAL = {path.name: path.read_text() for path in (ROOT / "docs").glob("*.md")}


def test_every_command_and_option_is_documented():
    commands = typer.main.get_command(app_for(*COMMANDS)).commands
    options = [[*each.opts, *each.secondary_opts] for command in commands.values() for each in command.params]
    assert [name for name in commands if f"`burnline {name}" not in MANUAL["commands.md"]] == []
    flags = [names for names in options if names[0].startswith("-")]
    assert [
        names for names in flags if not any(f"{name} " in MANUAL["commands.md"].replace("`", " ") for name in names)
    ] == []


def test_every_public_column_is_documented_and_every_query_runs(store):
    store.load(*SAMPLE_FOLDERS)
    sections = dict(re.findall(r"^## `(\w+)`\n(.*?)(?=^## |\Z)", MANUAL["views.md"], re.MULTILINE | re.DOTALL))
    columns = store.rows(
        "SELECT table_name, column_name FROM duckdb_columns() WHERE database_name = 'store' AND NOT internal"
    )
    public = [tuple(row.values()) for row in columns if not row["table_name"].startswith("_")]
    assert {view for view, _ in public} == set(sections)
    assert [(view, column) for view, column in public if f"`{column}`" not in sections[view]] == []
    for query in re.findall(r"```sql\n(.*?)```", MANUAL["views.md"], re.DOTALL):
        assert store.rows(query)


def test_the_page_on_views_is_made_from_the_comments_that_a_store_keeps(store):
    store.load(*SAMPLE_FOLDERS[:1])
    store.store.compact()
    with store.store.read() as db:
        assert views_page(db) == MANUAL["views.md"], "run `make docs`"
    uncommented = """
        SELECT table_name, column_name FROM duckdb_columns() WHERE database_name = 'store' AND NOT internal
            AND comment IS NULL
        UNION ALL SELECT view_name, NULL FROM duckdb_views() WHERE database_name = 'store' AND NOT internal
            AND comment IS NULL
    """
    assert [row for row in store.rows(uncommented) if not row["table_name"].startswith("_")] == []


def test_every_rule_is_documented():
    assert [rule for rule in RULES if f"| `{rule}` |" not in MANUAL["findings.md"]] == []


def test_every_link_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, target) for page in pages for target in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []


def test_no_module_imports_itself_through_others():
    graph = grimp.build_graph("ingest", exclude_type_checking_imports=True, cache_dir=None)
    imports = [(one, other) for one in graph.modules for other in graph.find_modules_directly_imported_by(one)]
    assert imports
    assert [(one, other) for one, other in imports if graph.chain_exists(other, one)] == []
