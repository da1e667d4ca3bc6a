"""A shutdown's totals for each model, which supply the input of the calls before it."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import reduce

from burnline.model.gaps import Gap, GapCode
from burnline.model.repairs import Repair
from burnline.model.trace import ROOT, Event, Served, Snapshot, Spend, Trace, Usage
from ingest.formats.values import count

_NANO_AIU_TO_A_DOLLAR = 10**11


class Totals:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._waiting: list[Spend] = []  # the calls that no total covers yet
        self._since_resume = self._uncovered = self._requests = 0
        self._last: dict[str | None, Usage] = {}
        self._earlier_usd = self._usd = Decimal(0)

    def add_call(self, call: Spend | None) -> None:
        """None for one that counts in another session."""
        self._since_resume += 1
        self._waiting += [call] if call else []

    def resume(self) -> None:
        self._since_resume = 0

    def note_estimate(self, event: Event) -> None:
        if (nano := event.data["nano_aiu"]) and 0 < nano < 1e18:
            usd = Decimal(int(nano)) / _NANO_AIU_TO_A_DOLLAR
            if usd < self._usd:
                self._earlier_usd += self._usd
            self._usd = usd
            self._trace.client_total = Snapshot(event.at or datetime.max, event.seq, None, self._earlier_usd + usd)

    def shut_down(self, event: Event, is_copy: bool) -> None:
        totals = {each.served.model: each.usage for each in event.passes if each.usage}
        if not totals:
            return
        requests = count(event.data["requests"])
        # After a resume, some versions carry on from the last totals and others start from zero.
        has_fallen = any(totals.get(model, Usage()).counts_less_than(last) for model, last in self._last.items())
        starts_anew = bool(self._last) and (has_fallen or requests == self._since_resume > 0)
        before, earlier = ({}, 0) if starts_anew else (self._last, self._requests)
        if before and (requests is None or requests < earlier + self._since_resume):
            self._trace.gaps.append(Gap(GapCode.unclear_total))
        self.note_estimate(event)
        if not is_copy:
            grown = {model: usage.minus(before.get(model, Usage())) for model, usage in totals.items()}
            self._cover(event, grown, None if requests is None else requests - earlier)
        self._last, self._requests, self._since_resume, self._waiting = totals, requests or 0, 0, []

    def _cover(self, event: Event, grown: dict[str | None, Usage], requests: int | None) -> None:
        calls = self._waiting
        for call in calls:
            if not (call.served and call.served.model in grown):  # so its output is left to the totals
                call.usage = None
        unseen = None if requests is None else max(requests - len(calls), 0)
        is_whole = requests is None or requests >= len(calls)
        for model, total in grown.items():
            own = [call.usage for call in calls if call.usage and call.served and call.served.model == model]
            recorded = reduce(Usage.plus, own, Usage())
            is_whole &= total.output_tokens >= recorded.output_tokens
            if (rest := replace(total.minus(recorded), unknown=total.unknown)).total_tokens:
                work = Spend(ROOT, rest, event.at, event.seq, calls=unseen, served=Served(model), category="agent")
                self._trace.spend.append(replace(work, note=Repair.only_for_session))
                unseen = 0
        for call in calls:
            call.is_covered = is_whole
        self._uncovered += 0 if is_whole else len(calls)

    def finish(self) -> None:
        if lacking := self._uncovered + len(self._waiting):
            self._trace.gaps.append(Gap(GapCode.no_session_total, count=lacking))
        if self._last:
            self._trace.price_notes.append("Input tokens are recorded only for the whole session, not for each call.")
