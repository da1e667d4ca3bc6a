"""Loading files and folders, once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from burnline.errors import BurnlineError
from burnline.export.unpriced import price_advice
from burnline.present.local_times import zone_sentences
from burnline.present.phrases import listing, plural
from burnline.progress import Progress, no_progress
from burnline.sql import Row, fetch_rows
from burnline.store.database import Store
from burnline.store.schema import prepare
from ingest.bills.console import is_a_bill, read_bill
from ingest.catch_up import keeping_up
from ingest.load import advice
from ingest.records.tags import ensure_tags
from ingest.sources.files import source_name
from ingest.sources.folders import Listing, files_under, skipped_sentence
from ingest.sources.inputs import Input

if TYPE_CHECKING:
    from ingest.edits.assumptions import Assumption
    from ingest.records.stage import Amend

_OF_SOURCES = "SELECT DISTINCT trace_id FROM _source_traces WHERE source IN (SELECT unnest(?::VARCHAR[]))"


@dataclass
class Loaded:
    new_records: int = 0
    trace_ids: list[str] = field(default_factory=list)
    bills: list[str] = field(default_factory=list)  # a sentence for each
    bills_kept_from: list[str] = field(default_factory=list)  # sources that left stored figures in place
    problems: list[Row] = field(default_factory=list)  # the first few
    problem_count: int = 0
    cut_files: int = 0  # those of the problems that are no line, but all the rest of a file
    refused: dict[str, str] = field(default_factory=dict)  # source -> why it is no trace
    failures: list[str] = field(default_factory=list)  # a sentence for each named path that gave nothing
    warnings: list[str] = field(default_factory=list)
    advice: list[tuple[str, str]] = field(default_factory=list)  # a sentence, and settings to paste
    unpriced: tuple[str, str] | None = None  # the same, for models with no price

    def problem_sentences(self) -> list[str]:
        """The first few problems, then how many there are."""
        if not self.problems:
            return []
        lines = self.problem_count - self.cut_files
        counts = [f"{plural(self.cut_files, 'file')} not read to the end"] if self.cut_files else []
        counts += [f"{plural(lines, 'bad line')} skipped or read in part"] if lines else []
        return [
            *(f"{p['source']}{':' + str(p['line']) if p['line'] else ''}: {p['message']}" for p in self.problems),
            f"{', and '.join(counts)}. The `problems` view has them.",
        ]


def load_paths(
    store: Store,
    paths: Iterable[Path],
    assumption: "Assumption | None" = None,
    progress: Progress = no_progress,
    tags: dict[str, str] | None = None,
    replace_bill: bool = False,
    amend: "Amend | None" = None,
) -> Loaded:
    inputs: dict[str, Input] = {}
    folders: dict[Path, Listing] = {}
    failures = []
    for path in paths:
        found = files_under(path)
        for file in found.files:
            try:
                inputs[source_name(file)] = Input.of_path(file, is_named=file is path)
            except OSError as error:
                if file is path:
                    failures.append(f"{path} cannot be read: {error.strerror}.")
                found.skipped[file] = "unreadable file"
        if found.files != [path]:
            folders[path] = found
    loaded = load_inputs(store, list(inputs.values()), assumption, progress, tags, replace_bill, amend)
    loaded.failures += failures
    for folder, found in folders.items():
        _account_for(folder, found, loaded)
    return loaded


def _account_for(folder: Path, found: Listing, loaded: Loaded) -> None:
    causes = {file: cause for file in found.files if (cause := loaded.refused.get(source_name(file)))}
    skipped = found.skipped | {
        file: "unreadable file" if cause.startswith("it cannot be read") else "other file"
        for file, cause in causes.items()
    }
    if skipped:
        loaded.warnings.append(skipped_sentence(folder, skipped))
    if all(file in skipped for file in found.files):
        example = next((f" {file.name}: {cause}." for file, cause in causes.items()), "")
        loaded.failures.append(f"{folder} holds no trace that Burnline can read.{example}")


def load_inputs(
    store: Store,
    inputs: list[Input],
    assumption: "Assumption | None" = None,
    progress: Progress = no_progress,
    tags: dict[str, str] | None = None,
    replace_bill: bool = False,
    amend: "Amend | None" = None,
) -> Loaded:
    loaded = Loaded()
    _, is_behind = prepare(store)
    with store.read() as db:
        stamps = dict(db.execute("SELECT source, stamp FROM _sources WHERE records > 0").fetchall())
        may_link = len(inputs) > 1 and bool(db.execute("FROM _provisional_ids LIMIT 1").fetchall())
    changed = [each for each in inputs if each.stamp is None or each.stamp != stamps.get(each.source)]
    if bills := list(filter(is_a_bill, changed)):
        _load_bills(store, bills, loaded, replace_bill)
        inputs, changed = ([each for each in files if each not in bills] for files in (inputs, changed))
    sources = [each.source for each in inputs]
    if changed or is_behind or may_link or assumption or tags:
        # Starting a writer would be a third of the time of a load that finds nothing new.
        from ingest.edits.assumptions import ensure_assumption
        from ingest.load.batches import commit_files
        from ingest.writer import Writer

        with keeping_up(store), Writer(store, tags, amend) as writer:
            if assumption:
                assumption.check(writer.prices)
            loaded.new_records, loaded.refused, zones = commit_files(writer, changed, assumption, progress)
            loaded.warnings += zone_sentences(zones) if loaded.new_records else []
            if len(sources) > 1:
                writer.link_neighbours(sources)
            if sources and (assumption or tags):  # also for the files that had nothing new
                with writer.transaction() as db:
                    if assumption:
                        ensure_assumption(db, _OF_SOURCES, assumption, sources)
                    if tags:
                        ensure_tags(db, _OF_SOURCES, tags, sources)
            writer.derive(progress)
    _summarise(store, inputs, loaded)
    return loaded


def _load_bills(store: Store, files: list[Input], loaded: Loaded, replace: bool) -> None:
    from ingest.bills.revisions import store_reports

    reports = []
    for file in files:
        try:
            reports.append(read_bill(file))
        except BurnlineError as error:
            loaded.failures.append(f"{file.source} looks like a bill, but none of it was loaded: {error}.")
    stored = store_reports(store, reports, replace)
    loaded.bills_kept_from += stored.kept_from
    loaded.bills += stored.sentences
    loaded.warnings += stored.warnings


def _summarise(store: Store, inputs: list[Input], loaded: Loaded) -> None:
    sources = [each.source for each in inputs if each.source not in loaded.refused]
    with store.read() as db:
        touched = [trace_id for (trace_id,) in db.execute(f"{_OF_SOURCES} ORDER BY 1", [sources]).fetchall()]
        derived = {trace_id for (trace_id,) in db.execute("SELECT trace_id FROM _traces").fetchall()}
        loaded.problems = fetch_rows(
            db,
            """
            SELECT source, line, message, count(*) OVER () AS total, count(*) FILTER (line IS NULL) OVER () AS cut
            FROM problems WHERE source IN (SELECT unnest(?::VARCHAR[]))
            ORDER BY line IS NOT NULL, source, line LIMIT 10
            """,
            [sources],
        )
        loaded.unpriced = price_advice(db, store.settings_path, touched)
        advised = advice.for_traces(db, touched)
    # In a folder that gave traces, other JSON is seldom meant to be one.
    if refused := [each for each in inputs if each.source in loaded.refused and (each.is_named or not touched)]:
        advised += advice.for_refused(refused)
    how = f"Check this guess, put it in {store.settings_path}, and load it again:"
    loaded.advice = [(f"{each.sentence} {how}", each.settings) for each in advised]
    if loaded.problems:
        loaded.problem_count, loaded.cut_files = loaded.problems[0]["total"], loaded.problems[0]["cut"]
    loaded.trace_ids = [trace_id for trace_id in touched if trace_id in derived]
    if unshown := [trace_id for trace_id in touched if trace_id not in derived]:
        loaded.warnings.append(
            f"Kept {listing(unshown)}, but there is nothing to show: a run's state is here and none of its log, "
            "or no span is of a model, a tool or an agent."
        )
    loaded.failures += [
        f"{each.source} is not a trace that Burnline can read: {loaded.refused[each.source]}."
        for each in inputs
        if each.is_named and each.source in loaded.refused
    ]
