"""Spend as FOCUS 1.4 rows, for cost tools: one for each day, trace, model and kind of token."""

import json
from collections.abc import Iterator
from datetime import date
from decimal import Decimal

from burnline.model.period import DAY, Period
from burnline.present.tables import csv_text
from burnline.queries.across.review.costs import TracedCost, traced_costs, untraced_costs
from burnline.queries.across.review.paid import SUBSCRIPTION, cash
from burnline.settings import ReviewSettings
from burnline.sql import Connection, Row
from burnline.store.classes import without_content

_COLUMNS = (
    "BillingAccountId", "BillingAccountName", "BillingCurrency", "BillingPeriodStart", "BillingPeriodEnd",
    "ChargePeriodStart", "ChargePeriodEnd", "ChargeCategory", "ChargeClass", "ChargeDescription", "ListCost",
    "BilledCost", "EffectiveCost", "ContractedCost", "PricingQuantity", "PricingUnit", "ConsumedQuantity",
    "ConsumedUnit", "ServiceCategory", "ServiceName", "ServiceProviderName", "HostProviderName", "InvoiceIssuerName",
    "ResourceId", "Tags", "x_Model", "x_TokenType", "x_Category", "x_Agent", "x_Basis",
    "ProviderName", "PublisherName",  # which FOCUS 1.2 requires, and 1.4 has replaced
)  # fmt: skip
_PROVIDERS = {"anthropic": "Anthropic", "aws": "AWS", "azure": "Microsoft", "google": "Google", "openai": "OpenAI"}
_STEP = Decimal("1e-10")


def focus_csv(db: Connection, period: Period, settings: ReviewSettings) -> Iterator[str]:
    yield csv_text(_COLUMNS, [])
    for day, item, session, list_usd, billed in untraced_costs(db, period):
        own = {
            "ChargeDescription": f"{item}, with no trace",
            "x_Model": item,
            "ResourceId": session,
            "x_Basis": "untraced",
        }
        yield _line(day, "anthropic", list_usd, Decimal(billed), own)
    with without_content(db):
        for cost in traced_costs(db, period, settings):
            yield from _traced(cost, settings)


def _traced(cost: TracedCost, settings: ReviewSettings) -> Iterator[str]:
    basis = "billed" if cost.factor is not None else "subscription" if cost.terms == SUBSCRIPTION else "estimated"
    share = cash(settings, cost.terms, Decimal(1)) if cost.factor is None else Decimal(cost.factor)
    common = {"ResourceId": cost.trace_id, "Tags": json.dumps(cost.metadata, ensure_ascii=False, sort_keys=True)}
    named = common | {"x_Model": cost.model, "x_Category": cost.category, "x_Agent": cost.agent, "x_Basis": basis}
    for name, (tokens, usd) in cost.by_class.items():
        if usd:
            own = {"ChargeDescription": f"{cost.model or 'An unknown model'}, {name} tokens", "x_TokenType": name}
            counts = {"PricingQuantity": Decimal(tokens) / 10**6, "PricingUnit": "1000000 Tokens"}
            used = {"ConsumedQuantity": tokens, "ConsumedUnit": "Tokens"}
            yield _line(cost.day, cost.provider, usd, usd * share, {**named, **own, **counts, **used})
    if rest := cost.usd - sum(usd for _, usd in cost.by_class.values()):
        yield _line(cost.day, cost.provider, rest, rest * share, named | {"ChargeDescription": cost.category})


def _line(day: date, provider: str, list_usd: Decimal, billed_usd: Decimal, own: Row) -> str:
    month, seller = Period.around(day, "month"), _PROVIDERS.get(provider, provider)
    ends = {"BillingPeriodStart": month.first, "BillingPeriodEnd": month.last + DAY}
    ends |= {"ChargePeriodStart": day, "ChargePeriodEnd": day + DAY}
    row: Row = {name: f"{end}T00:00:00Z" for name, end in ends.items()}
    row |= dict.fromkeys(("BilledCost", "EffectiveCost", "ContractedCost"), billed_usd.quantize(_STEP))
    row |= dict.fromkeys(("BillingAccountName", "ServiceProviderName", "HostProviderName", "InvoiceIssuerName"), seller)
    row |= {"ProviderName": seller, "PublisherName": seller}
    row |= {"BillingAccountId": provider, "BillingCurrency": "USD", "ChargeCategory": "Usage", "ListCost": list_usd}
    row |= {"ServiceCategory": "AI and Machine Learning", "ServiceName": f"{seller} models"}
    row |= {"PricingQuantity": 1, "PricingUnit": "Units", "ConsumedQuantity": 1, "ConsumedUnit": "Units"} | own
    return csv_text(None, [[row.get(name) for name in _COLUMNS]])
