"""Any sequence of appends gives the rows of one clean load, though a long trace is read only at its end."""

import json
from itertools import accumulate, pairwise, zip_longest
from random import Random

import pytest

from ingest import writer
from ingest.derive import engine
from ingest.derive.queue import fetch
from ingest.samples import SAMPLE_FOLDERS
from sample_traces.simulator import RunPlan, TranscriptPlan, simulate_run, simulate_transcripts
from tests.support.damage import (
    lose_counts,
    reorder,
    repeat,
    run,
    session,
    skew,
    spans,
    telemetry,
    transcripts,
)
from tests.support.rounds import ROUNDS
from tests.support.stores import VIEWS, TestStore
from tests.support.tails import Stepped

COMPARED = (*VIEWS, "_marks", "_slots", "_snapshots", "_stops")
LATER = {"findings", "cost_parts", "savings"}
APPENDS = 8
TRACES_A_ROUND = 8


def long_and_copied_transcripts(seed, random):
    """One with a total or a copy is read whole, so only the long ones get windows."""
    return transcripts(seed, random) if seed % 2 else (simulate_transcripts(TranscriptPlan(calls=12), seed).files,)


def unpriced_run(seed, random):
    return ({"run.jsonl": simulate_run(RunPlan(f"run-{seed}-"), seed).lines},)


OTHERS = (unpriced_run, spans, long_and_copied_transcripts, telemetry)


def differences(store, clean, views=COMPARED, without="seq"):
    found = []
    for view in views:
        query = f"SELECT COLUMNS(lambda name: name NOT IN ('seq', 'result_seq', '{without}')) FROM {view} ORDER BY ALL"
        for ours, theirs in zip_longest(store.rows(query), clean.rows(query), fillvalue={}):
            changed = {
                key: (ours.get(key), theirs.get(key)) for key in ours | theirs if ours.get(key) != theirs.get(key)
            }
            found += [(view, *list((ours or theirs).values())[:2], changed)] * bool(changed)
    return found


@pytest.mark.parametrize("round_number", range(ROUNDS))
@pytest.mark.parametrize("simulate", [session, run, *OTHERS])
def test_appends_give_the_rows_of_a_clean_load(store, tmp_path, monkeypatch, simulate, round_number):
    for least in ("LEAST_EVENTS", "LEAST_BATCH_EVENTS"):
        monkeypatch.setattr(fetch, least, 1)
    for module in (writer, engine):
        monkeypatch.setattr(module, "is_a_traces_fault", lambda error: False)  # else an error means a whole read
    folder, random, pieces = tmp_path / "input", Random(round_number), {}
    traces = TRACES_A_ROUND * (2 if simulate is long_and_copied_transcripts else 1)
    for seed in range(round_number * traces, (round_number + 1) * traces):
        files = json.loads(json.dumps(simulate(seed, random)[0]))
        growing = random.choices(list(files), map(len, files.values()), k=2)
        for name, records in files.items():
            for harm in random.sample([lose_counts, skew, reorder, repeat], random.choice([0, 0, 1, 2])):
                records = harm(records, random) if name.endswith(".jsonl") else records
            # A first part, then a few lines at a time, and at last the rest.
            first = random.randrange(len(records)) if name in growing else len(records)
            cuts = [0, *accumulate([first, *random.choices(range(4), k=APPENDS - 2)]), len(records)]
            pieces[folder / str(seed) / name] = [records[start:end] for start, end in pairwise(cuts)]
    folder.mkdir()
    tail, swapped, swap = Stepped(store, folder), [], engine.swap
    monkeypatch.setattr(engine, "swap", lambda *args: (swapped.extend(args[2]), swap(*args)))

    for number in range(APPENDS):
        for path, parts in pieces.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if parts[number]:
                with path.open("a") as file:
                    file.writelines(json.dumps(record) + "\n" for record in parts[number])
        tail.look()
        tail.commit()
        if number in (APPENDS - 2, APPENDS - 1):
            clean = TestStore(tmp_path / f"clean-{number}")
            clean.load(folder)
            # Those views follow later, and so does the order of siblings whose clocks disagree with their lines.
            assert differences(store, clean, set(COMPARED) - LATER, without="position") == []

    tail.ingester.renew_findings()
    tail.kill()
    assert differences(store, clean) == []
    assert any(each.window and not each.needs_whole for each in swapped)


def test_kept_plans_give_the_rows_of_fresh_ones(store, tmp_path, monkeypatch):
    for folder in SAMPLE_FOLDERS:  # the second load runs the first one's plans again
        store.load(folder)
    monkeypatch.setattr(fetch, "_SMALL_EVENTS", 0)
    (fresh := TestStore(tmp_path / "fresh")).load(*SAMPLE_FOLDERS)
    assert store.value("SELECT count(*) FROM findings") > 0
    assert differences(store, fresh) == []
