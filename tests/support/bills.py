"""Synthetic bills, as the Console's files and as the two cost APIs give them."""

import os
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

COST_COLUMNS = (
    "usage_date_utc,model,workspace,api_key,usage_type,context_window,token_type,cost_usd,list_price_usd,cost_type,"
    "inference_geo,speed,api_key_id,api_key_status"
)
TOKEN_COLUMNS = (
    "usage_date_utc,model_version,api_key,workspace,usage_type,context_window,usage_input_tokens_no_cache,"
    "usage_input_tokens_cache_write_5m,usage_input_tokens_cache_write_1h,usage_input_tokens_cache_read,"
    "usage_output_tokens,web_search_count"
)


def cost_row(day, billed, listed=None, model="Claude Sonnet 4.6", workspace="Default", cost_type="token"):
    amounts = f"{billed},{billed if listed is None else listed}"
    return (
        f"2026-11-{day:02},{model},{workspace},ci,message,≤ 200k,output,{amounts},{cost_type},global,,apikey_1,active"
    )


def saved(path, lines, on="2026-12-20"):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    os.utime(path, (moment := datetime.fromisoformat(on).replace(tzinfo=UTC).timestamp(), moment))
    return path


class FakeBill:
    """It refuses what the real routes are documented to refuse."""

    def __init__(self):
        self.lines, self.share_paid, self.has_analytics = [], Decimal(1), True
        self.refreshed_at = datetime.now(UTC) - timedelta(hours=4)

    def answer(self, path, query, headers, page_size):
        first, end = (date.fromisoformat(query[name][0][:10]) for name in ("starting_at", "ending_at"))
        limit, lines = int(query.get("limit", [7])[0]), [each for each in self.lines if first <= each.day < end]
        if path.endswith("/cost_report"):
            if limit > 31:
                return 400, "limit is at most 31"
            rows = [self._bucket(first + timedelta(days), lines) for days in range((end - first).days)]
        elif not self.has_analytics or "analytics-usage-cost-2026-08-24" not in headers.get("anthropic-beta", ""):
            return 400, "not available to this organization"
        elif (
            (end - first).days > 31 or first < date(2026, 1, 1) or limit > 1000 or query["time_bucket_width"] != ["1d"]
        ):
            return 400, "the range or the limit is too large"
        else:
            rows = self._rows(lines, query["group_by[]"])
        start = int(query.get("page", [0])[0])
        stop = start + min(limit, page_size)
        page = {
            "data": rows[start:stop],
            "has_more": stop < len(rows),
            "next_page": str(stop) if stop < len(rows) else None,
        }
        return 200, page | {"data_refreshed_at": self.refreshed_at.isoformat()}

    def _rows(self, lines, dimensions):
        sums = defaultdict(Decimal)
        for each in lines:
            sums[each.day, tuple((name, getattr(each, name, None)) for name in dimensions)] += each.list_usd * 100
        return [
            _times(day)
            | {"group": dict(group)}
            | {"cost": {"amount": f"{cents * self.share_paid:.6f}", "list_amount": f"{cents:.6f}", "currency": "USD"}}
            for (day, group), cents in sums.items()
        ]

    def _bucket(self, day, lines):
        results = [
            {"amount": str(each.list_usd * 100), "currency": "USD", "model": each.model, "cost_type": each.cost_type}
            for each in lines
            if each.day == day
        ]
        return _times(day) | {"results": results}


def _times(day):
    return {"starting_at": f"{day}T00:00:00Z", "ending_at": f"{day + timedelta(1)}T00:00:00Z"}
