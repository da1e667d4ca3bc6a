"""What a timeline draws: a bounded number of bars on its lanes, the quiet gaps, and how much ran at once."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

from burnline.queries.nodes import Node
from burnline.queries.summary import Summary
from burnline.queries.time_use import Span

_MOST_BARS = 1200
_MOST_POINTS = 500
_MOST_FOLDS = 20
_WORK = ("model", "tool", "gate")

Stretch = tuple[float, float]


@dataclass(frozen=True)
class Timeline:
    trace_id: str
    start: datetime
    window: Stretch
    lanes: list[Node]
    bars: list[Span]
    path: list[Span]
    folds: list[Stretch]
    at_once: list[tuple[float, int]]
    uncounted: list[Stretch]  # where more worked at once than were measured
    is_merged: bool


def timeline(
    trace: Summary, shown: list[Node], spans: list[Span], path: list[Span], window: Stretch | None, is_folded: bool
) -> Timeline:
    assert trace.started_at
    left, right = window or (0, trace.wall_ms)
    ids = {lane.node_id for lane in shown}
    in_window = [span for span in spans if span.end >= left and span.start <= right]
    bars = [span._replace(kind="guessed") if span.is_guessed else span for span in in_window if span.node_id in ids]
    guessed = [Span("", "", span.start, span.end) for span in in_window if span.is_guessed and span.end > span.start]
    busy = _merged([span._replace(node_id="", kind="", label=None) for span in in_window if span.kind in _WORK], 0)
    folds = _quiet_gaps(busy, left, right) if is_folded else []
    drawn_ms = right - left - sum(end - start for start, end in folds)
    fewer = _at_most(bars, _MOST_BARS, drawn_ms)
    on_path = [
        span._replace(kind="path") for span in path if span.node_id in ids and left <= span.end and span.start <= right
    ]
    return Timeline(
        trace.trace_id,
        trace.started_at,
        (left, right),
        shown,
        fewer,
        _at_most(_merged(on_path, drawn_ms / 1000), _MOST_BARS, drawn_ms),
        folds,
        _at_once([span for span in in_window if not span.is_guessed], drawn_ms / _MOST_POINTS),
        [(span.start, span.end) for span in _at_most(_merged(guessed, 0), _MOST_POINTS, drawn_ms)],
        len(fewer) < len(bars),
    )


def _at_most(bars: list[Span], most: int, drawn_ms: float) -> list[Span]:
    gap = max(drawn_ms, 1) / 2000
    while len(bars) > most and gap <= max(drawn_ms, 1) * 2:
        bars, gap = _merged(bars, gap), gap * 3
    return bars


def _merged(spans: list[Span], gap: float) -> list[Span]:
    """Joins the spans of one lane and kind that lie within `gap` of each other."""
    runs: defaultdict[tuple[str, str], list[list[float]]] = defaultdict(list)
    firsts: defaultdict[tuple[str, str], list[Span]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start):
        run = runs[span.node_id, span.kind]
        if run and span.start - run[-1][0] <= gap:
            run[-1][:] = max(run[-1][0], span.end), 1
        else:
            run.append([span.end, 0])
            firsts[span.node_id, span.kind].append(span)
    return [
        first._replace(end=end, label="several, drawn as one") if is_joined else first
        for key, run in runs.items()
        for first, (end, is_joined) in zip(firsts[key], run, strict=True)
    ]


def _quiet_gaps(busy: list[Span], left: float, right: float) -> list[Stretch]:
    """Gaps of over a minute in which nothing worked, less a margin that shows what was being waited for."""
    margin = max(sum(span.end - span.start for span in busy) / 100, 1)
    gaps = zip([left, *(span.end for span in busy)], [*(span.start for span in busy), right], strict=True)
    long = [(start + margin, end - margin) for start, end in gaps if end - start > max(60_000, margin * 6)]
    return sorted(sorted(long, key=lambda gap: gap[0] - gap[1])[:_MOST_FOLDS])


def _at_once(spans: list[Span], step: float) -> list[tuple[float, int]]:
    """How many threads were working: the most within each step."""
    working = _merged([Span(s.node_id, "", s.start, s.end) for s in spans if s.kind in _WORK and s.end > s.start], step)
    changes = sorted([(span.start, 1) for span in working] + [(span.end, -1) for span in working])
    points: list[tuple[float, int]] = []
    level = 0
    for (moment, _), count in zip(changes, accumulate(change for _, change in changes), strict=True):
        if points and moment - points[-1][0] < step:
            points[-1] = points[-1][0], max(points[-1][1], count)
        else:
            if points and level != points[-1][1]:
                points.append((min(points[-1][0] + step, moment), level))
            points.append((moment, count))
        level = count
    return [*points, (changes[-1][0], 0)] if changes else []
