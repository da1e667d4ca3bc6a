"""What each table of the settings file may hold."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, get_args

import pydantic
from pydantic import BeforeValidator, Field, PlainValidator

from burnline.errors import BurnlineError
from burnline.model.period import KINDS, Period
from burnline.model.trace import SEVERITIES, Status

_CATEGORIES = ("agent", "advisor", "grader", "web_search", "runtime", "unattributed")


def _must_be(expected: str) -> pydantic.WrapValidator:
    def validate(value: object, handler: pydantic.ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(value)
        except pydantic.ValidationError:
            raise ValueError(f"must be {expected}, not {str(value)!r}") from None

    return pydantic.WrapValidator(validate)


def _up_to(most: int) -> pydantic.GetPydanticSchema:
    number = Annotated[Decimal, Field(ge=0, le=most), _must_be(f"a plain number from 0 to {most:,}")]
    return pydantic.GetPydanticSchema(lambda _, handler: handler(number))


def _one_of(*words: str) -> pydantic.WrapValidator:
    def validate(value: object, _: pydantic.ValidatorFunctionWrapHandler) -> object:
        if (word := str(value).strip().lower()) not in words:
            raise ValueError(f"must be one of {', '.join(words)}, not {str(value)!r}")
        return word

    return pydantic.WrapValidator(validate)


Text = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1), _must_be("text in quotes")]
Day = Annotated[date, PlainValidator(lambda day: date.fromisoformat(str(day))), _must_be("a date such as 2026-11-01")]
Basis = Annotated[
    Literal["list", "discounted"], BeforeValidator(lambda text: str(text).strip()), _must_be('"list" or "discounted"')
]
Address = Annotated[
    str,
    pydantic.StringConstraints(strip_whitespace=True, pattern=r"^https?://[^\s/]+"),
    pydantic.AfterValidator(lambda address: address.rstrip("/")),
    _must_be("an address that starts with https://"),
]
Days = Annotated[int, Field(ge=1, le=36_500), _must_be("a whole number of days, from 1")]
Rate = Annotated[Decimal, _up_to(10_000)]  # USD per million tokens


class Table(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", defer_build=True)


class _Dated(Table):
    first_day: Day | None = Field(None, alias="from")
    last_day: Day | None = Field(None, alias="until")

    @pydantic.field_validator("last_day")
    @classmethod
    def _is_in_order(cls, last_day: date, info: pydantic.ValidationInfo) -> date:
        if (first_day := info.data.get("first_day")) and last_day < first_day:
            raise ValueError(f"is before its `from` date, {first_day}")
        return last_day

    def covers(self, day: date) -> bool:
        return (self.first_day or day) <= day <= (self.last_day or day)


class _Rates(Table):
    input: Rate | None = None
    output: Rate | None = None
    cache_read: Rate | None = None
    cache_write: Rate | None = None
    cache_write_1h: Rate | None = None

    @property
    def rates(self) -> dict[str, Decimal]:
        return {name: rate for name in _Rates.model_fields if (rate := getattr(self, name)) is not None}


class LongPrompt(_Rates):
    above_tokens: Annotated[Decimal, _up_to(10**9)]
    input: Rate
    output: Rate


class Price(_Rates, _Dated):
    """Rates that it leaves out stay as they were. `long_prompt = false` ends that tier."""

    model: Text
    fast_factor: Annotated[Decimal, _up_to(100)] | None = None
    long_prompt: Annotated[
        LongPrompt | Literal[False] | None,
        PlainValidator(lambda tier: False if tier is False else LongPrompt.model_validate(tier)),
    ] = None

    def hides(self, other: "Price") -> bool:
        """Whether it starts on the same day and lasts at least as long."""
        return self.first_day == other.first_day and self.covers(other.last_day or date.max)


class Plan(Table):
    period: Text  # a period's name, or a kind for every period of that kind
    usd: Annotated[Decimal, _up_to(10**10)]
    team: Text | None = None
    agent: Text | None = None
    basis: Basis = "list"

    @pydantic.field_validator("period")
    @classmethod
    def _is_a_period(cls, period: str) -> str:
        try:
            return period.lower() if period.lower() in KINDS[:3] else Period.named(period.lower(), date.min).name
        except BurnlineError as error:
            raise ValueError(f"is wrong: {str(error).rstrip('.')}") from None

    @property
    def filters(self) -> frozenset[tuple[str, str]]:
        return frozenset((key, value) for key, value in (("team", self.team), ("agent", self.agent)) if value)

    @property
    def is_discounted(self) -> bool:
        return self.basis == "discounted"

    @property
    def name(self) -> str:
        return ", ".join(f"{key} {value}" for key, value in sorted(self.filters)) or "Overall"

    @property
    def amount(self) -> str:
        return f"${self.usd:,.2f}" + (" after discount" if self.is_discounted else "")


class Discount(_Dated):
    percent: Annotated[Decimal, _up_to(100)]
    model: Text | None = None
    provider: Text | None = None
    category: Annotated[str, _one_of(*_CATEGORIES)] | None = None
    tags: dict[str, Text] = {}

    @property
    def limits(self) -> list[str]:
        own = {"model": self.model, "provider": self.provider, "category": self.category}
        return [f"{key} {value}" for key, value in (*own.items(), *self.tags.items()) if value]

    @property
    def share_paid(self) -> Decimal:
        return 1 - self.percent / 100


class Subscription(_Dated):
    user: Text | None = None
    agent: Text | None = None
    tags: dict[str, Text] = {}

    def fits(self, agent: str | None, tags: Mapping[str, str]) -> bool:
        return (
            self.user in (None, tags.get("user")) and self.agent in (None, agent) and self.tags.items() <= tags.items()
        )


def _texts(value: object) -> list[str]:
    """An address may hold a secret, so the message does not repeat it."""
    texts = value if isinstance(value, list) else None
    if texts is None or not all(isinstance(each, str) and "\0" not in each for each in texts):
        raise ValueError('must be a list of texts in quotes, such as ["one", "two"]')
    return texts


CONDITIONS = (
    "usd", "usd_per_minute", "cap_share", "finding", "severity", "status", "quiet_minutes", "times_usual", "plan",
)  # fmt: skip


class AlertRule(Table):
    name: Text
    usd: Annotated[Decimal, _up_to(10**10)] | None = None
    usd_per_minute: Annotated[Decimal, _up_to(10**10)] | None = None
    cap_share: Annotated[Decimal, _up_to(10)] | None = None
    finding: Text | None = None
    severity: Annotated[str, _one_of(*SEVERITIES)] | None = None
    status: Annotated[str, _one_of(*get_args(Status))] | None = None
    quiet_minutes: Annotated[Decimal, _up_to(10_000)] | None = None
    times_usual: Annotated[Decimal, _up_to(10**6)] | None = None
    plan: Annotated[str, _one_of("exceeded", "forecast")] | None = None
    agent: Text | None = None
    tags: dict[str, Text] = {}
    notify: Annotated[
        list[str], PlainValidator(lambda value: _texts([value] if isinstance(value, str) else value))
    ] = []
    run: Annotated[list[str], PlainValidator(_texts)] = []

    @property
    def condition(self) -> str:
        return next(key for key in CONDITIONS if getattr(self, key) is not None)

    @property
    def threshold(self) -> Decimal:
        return Decimal(getattr(self, self.condition))

    @property
    def is_about_money(self) -> bool:
        return self.condition in ("usd", "usd_per_minute", "cap_share", "times_usual")

    @property
    def targets(self) -> list[str]:
        return [f"notify {number}" for number in range(1, len(self.notify) + 1)] + ["run"] * bool(self.run)

    def covers(self, agent: str | None, tags: Mapping[str, str]) -> bool:
        return self.agent in (None, agent) and self.tags.items() <= tags.items()

    def is_about(self, finding: str, severity: str) -> bool:
        """A severity stands for the graver ones too."""
        return (
            finding == self.finding
            or severity in SEVERITIES[: SEVERITIES.index(self.severity) + 1 if self.severity else 0]
        )


class SignIn(Table):
    url: Address  # the server's own, as browsers reach it
    issuer: Address
    client_id: Text
    viewers: Annotated[list[str], PlainValidator(_texts)]  # e-mail addresses, in which * stands for anything
    admins: Annotated[list[str], PlainValidator(_texts)] = []
    tenants: Annotated[list[str], PlainValidator(_texts)] = []  # Microsoft Entra's, by id


class Retention(Table):
    content_days: Days | None = None
    trace_days: Days | None = None


class Times(Table):
    zone: Text  # of times that come with none
