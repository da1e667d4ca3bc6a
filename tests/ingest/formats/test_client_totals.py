"""Claude Code's own running totals: their tokens are evidence, and their dollars are not."""

from decimal import Decimal

import pytest

from tests.support.events import DISAGREEMENTS, MILLION, SONNET, said, tokens

HAIKU = "claude-haiku-4-5"  # $1 in, $5 out


def tally(counts):
    return {model: {"inputTokens": fresh, "outputTokens": out} for model, (fresh, out) in counts.items()}


def cost_state(usd, counts, session="s1"):
    return {"type": "cost-state", "sessionId": session, "totalCostUSD": usd, "modelUsage": tally(counts)}


def result(name, usd, counts):
    ids = {"session_id": "s1", "uuid": f"result-{name}"}
    return {"type": "result", "subtype": "success", "total_cost_usd": usd, "modelUsage": tally(counts)} | ids


def streamed(name, fresh):
    """A stream has no times, and a placeholder for output."""
    message = said(0, tokens(fresh, 1), f"msg_{name}", stop=None)["message"]
    return {"type": "assistant", "session_id": "s1", "uuid": f"line-{name}", "message": message}


def init(name):
    return {"type": "system", "subtype": "init", "session_id": "s1", "uuid": f"init-{name}"}


def costs(store):
    assert store.rows(DISAGREEMENTS) == []
    return {row["trace_id"]: (row["cost_usd"], row["is_lower_bound"]) for row in store.rows("FROM traces")}


def test_tokens_that_no_call_covers_are_priced_at_our_rates(store):
    counts = {f"{SONNET}[1m]": (MILLION, 100_000), HAIKU: (500_000, 0)}
    store.load_records([init("a"), streamed("a", MILLION), result("a", 15, counts)])
    assert costs(store) == {"s1": (5, False)}
    trace = store.one("FROM traces")
    assert (trace["calls"], trace["reported_usd"], trace["reported_by"]) == (1, 15, "client")
    assert (
        trace["agreement_note"] == "The client's own estimate, $15.00, is $10.00 above list price, so it is not used."
    )
    assert store.rows("SELECT DISTINCT certainty FROM spend") == [{"certainty": "computed"}]


def test_calls_after_the_last_total_are_added(store):
    calls = [said(n, tokens(MILLION + n), f"msg_{n}") for n in (0, 1)]
    store.load_records([calls[0], cost_state(4, {SONNET: (MILLION, 0), HAIKU: (MILLION, 0)}), calls[1]])
    assert costs(store) == {"s1": (Decimal("7.000003"), False)}
    assert store.value("SELECT agreement FROM traces") == "agrees"


def test_dollars_alone_never_rule(store):
    store.load_records([said(1, tokens(MILLION)), cost_state(9, {})])
    assert costs(store) == {"s1": (3, True)}


@pytest.mark.parametrize("files", ["one", "two", "two, the later first"])
@pytest.mark.parametrize("second", [(2 * MILLION, 200_000), (3 * MILLION, 300_000)], ids=["starts again", "carries on"])
def test_a_resume(store, second, files):
    first = [init("a"), streamed("a", MILLION), result("a", 4.5, {SONNET: (MILLION, 100_000)})]
    resumed = [init("b"), streamed("b", 2 * MILLION), result("b", 9, {SONNET: second})]
    for records in {"one": [first + resumed], "two": [first, resumed]}.get(files, [resumed, first]):
        store.load_records(records)
    assert costs(store) == {"s1": (Decimal("13.5"), False)}


@pytest.mark.parametrize("fresh", [MILLION // 2, 2 * MILLION])
def test_a_transcripts_total_that_starts_again(store, fresh):
    store.load_records(
        [
            said(1, tokens(MILLION)),
            cost_state(0, {SONNET: (MILLION, 0), HAIKU: (MILLION, 0)}),
            said(2, tokens(fresh), "msg_2"),
            cost_state(0, {SONNET: (fresh, 0), HAIKU: (2 * MILLION, 0)}),
        ]
    )
    assert costs(store) == {"s1": (6 + Decimal(3) * fresh / MILLION, False)}


def test_a_process_that_crashed_is_in_no_later_total(store):
    resumed = [init("b"), streamed("b", 2 * MILLION), result("b", 9, {SONNET: (2 * MILLION, 200_000)})]
    store.load_records([init("a"), streamed("a", MILLION), *resumed])
    assert costs(store) == {"s1": (Decimal("12.000015"), True)}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("inherits", [True, False])
def test_a_fork_adds_only_what_it_spent(store, inherits, order):
    shared = said(1, tokens(MILLION))
    parent = [shared, cost_state(4, {SONNET: (MILLION, 0), HAIKU: (MILLION, 0)})]
    fork = [
        shared | {"sessionId": "s2", "uuid": "copy", "forkedFrom": {"sessionId": "s1"}},
        said(9, tokens(2 * MILLION), "msg_2", sessionId="s2"),
        cost_state(0, {SONNET: ((2 + inherits) * MILLION, 0), HAIKU: ((2 + inherits) * MILLION, 0)}, "s2"),
    ]
    for records in [parent, fork][::order]:
        store.load_records(records)
    assert costs(store) == {"s1": (4, False), "s2": (8, False)}


@pytest.mark.parametrize("has_total", [True, False])
def test_a_fork_is_not_charged_for_its_parents_subagents(store, has_total):
    shared = said(1, tokens(MILLION))
    store.load_records([shared, *[cost_state(6, {SONNET: (2 * MILLION, 0)})] * has_total])
    store.load_records([said(0.5, tokens(MILLION), "msg_sub", isSidechain=True)], name="agent-a1.jsonl")
    store.load_records(
        [
            shared | {"sessionId": "s2", "uuid": "copy", "forkedFrom": {"sessionId": "s1"}},
            said(9, tokens(500_000), "msg_2", sessionId="s2"),
            cost_state(0, {SONNET: (2_500_000, 0)}, "s2"),
        ]
    )
    assert costs(store) == {"s1": (6, False), "s2": (Decimal("1.5"), False)}


def stream_of(session, fresh, counts, **fields):
    lines = [init(session), streamed(session, fresh), result(session, 0, counts) | fields]
    return [line | {"session_id": session} for line in lines]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("fresh", [MILLION, 2 * MILLION])
@pytest.mark.parametrize("form", ["stream", "result", "transcript"])
def test_a_fork_that_shares_no_line_with_its_parent(store, form, fresh, order):
    parents, forks = ({SONNET: (MILLION + n * fresh, 100_000 * (1 + n)), HAIKU: (MILLION, 0)} for n in (0, 1))
    files = [
        stream_of(name, used, counts, usage=tokens(used, 100_000))[-1 if form == "result" else 0 :]
        if form != "transcript"
        else [said(seconds, tokens(used, 100_000), name, sessionId=name), cost_state(0, counts, name)]
        for name, seconds, used, counts in (("s1", 1, MILLION, parents), ("s2", 9, fresh, forks))
    ]
    for records in files[::order]:
        store.load_records(records)
    assert costs(store) == {"s1": (Decimal("5.5"), False), "s2": (Decimal("1.5") + 3 * fresh // MILLION, False)}


def test_a_total_that_may_be_inherited_is_read_as_the_lower_and_a_repeated_run_is_no_fork(store):
    for name in ("s1", "s2"):
        store.load_records(stream_of(name, MILLION, {SONNET: (MILLION, 100_000), HAIKU: (MILLION, 0)}))
    store.load_records(stream_of("s3", MILLION, {SONNET: (3 * MILLION, 200_000), HAIKU: (MILLION, 0)}))
    alone = (Decimal("5.5"), False)
    assert costs(store) == {"s1": alone, "s2": alone, "s3": (Decimal("7.5"), True)}


def test_results_alone_say_how_their_turn_was_served_and_whether_they_carry_on(store):
    def turn(name, written):
        usage = tokens(written=written) | {"cache_creation": {"ephemeral_1h_input_tokens": written}}
        counts = {SONNET: {"inputTokens": 0, "outputTokens": 0, "cacheCreationInputTokens": written}}
        return result(name, 0, {}) | {"usage": usage, "modelUsage": counts}

    store.load_records([turn("a", MILLION), turn("b", 1_500_000)])
    assert costs(store) == {"s1": (15, False)}  # $6 for a million 1-hour writes


def test_the_output_of_a_long_prompt_is_in_its_tier(store):
    line = streamed("a", 200_000)
    line["message"]["model"] = "claude-haiku-5-5"  # $0.50 and $2.50 above 100,000 tokens
    store.load_records([line, result("a", 0, {"claude-haiku-5-5": (200_000, 100_000)})])
    assert costs(store) == {"s1": (Decimal("0.35"), False)}


def test_a_parents_later_total_leaves_the_forks_rest_in_doubt(store):
    shared = said(1, tokens(MILLION))
    parent = [shared, said(50, tokens(7), "msg_3"), cost_state(4, {SONNET: (MILLION + 7, 0), HAIKU: (MILLION, 0)})]
    fork = [
        shared | {"sessionId": "s2", "uuid": "copy", "forkedFrom": {"sessionId": "s1"}},
        said(9, tokens(2 * MILLION), "msg_2", sessionId="s2"),
        cost_state(0, {SONNET: (3 * MILLION, 0), HAIKU: (MILLION, 0)}, "s2"),
    ]
    store.load_records(parent)
    store.load_records(fork)
    assert costs(store)["s2"] == (6, True)


@pytest.mark.parametrize("same_uuid", [True, False])
def test_a_stream_and_the_transcript_of_the_same_session(store, same_uuid):
    counts = {SONNET: (3 * MILLION, 200_000), HAIKU: (MILLION, 0)}
    store.load_records([init("a"), streamed("a", MILLION), streamed("b", 2 * MILLION), result("a", 13, counts)])
    lines = [
        said(n, tokens(n * MILLION, 100_000), f"msg_{name}") | ({"uuid": f"line-{name}"} if same_uuid else {})
        for n, name in enumerate("ab", 1)
    ]
    store.load_records([*lines, cost_state(13, counts)])
    assert costs(store) == {"s1": (13, False)}


def test_a_gateway_that_answers_under_another_name(store):
    store.load_records([said(1, tokens(MILLION), model=HAIKU), cost_state(3, {SONNET: (MILLION, 0)})])
    assert costs(store) == {"s1": (1, False)}
