"""Which model an id names, and who served it, in each of the documented spellings."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from burnline.pricing.catalogue import models_of, providers

CLOUDS = ("aws", "google", "azure")

_CLOUD_WORDS = {"aws": "aws|bedrock|amazon", "azure": r"azure|foundry|^az\.", "google": "google|vertex|gemini|gcp"}
# LiteLLM's prefixes. Any other, such as `moonshotai/`, names a model's maker and not who served it.
_ROUTE = re.compile(
    r"(anthropic|azure(?:_ai)?|baseten|bedrock(?:_converse)?|cerebras|cloudflare|cohere(?:_chat)?|databricks|deepseek"
    r"|fireworks_ai|gemini|github_copilot|groq|minimax|mistral|moonshot|novita|openai(?!/gpt-oss)|openrouter"
    r"|ovhcloud|perplexity|together_ai|vertex_ai(?:_beta)?|voyage|xai|zai)/(?:responses/)?(.+)"
)
_VERTEX_PATH = re.compile(r"(?:projects/[^/]+/locations/([^/]+)/)?(?:publishers/[^/]+/)?models/(.+)")
_BEDROCK_ID = re.compile(r"(?:(global|us|us-gov|eu|apac|au|jp|ca|in)\.)?((?!system\.)[a-z]+\.[a-z].*)")
_HOST_VERSION = re.compile(r"(?<!^claude)-v\d(?::\d)?(?=@|$)")
# Apart from gpt-oss, their models are not open, so a gateway that we do not know bought from the maker.
_CLOSED_MAKERS = ("openai", "google")
# The catalogue leaves some of these makers' models out of its patterns for bare ids.
_UNPATTERNED_MAKERS = ("openai", "cohere", "perplexity")


@dataclass(frozen=True)
class Listing:
    name: str  # without the host's spelling
    model: Any = None  # the catalogue's entry
    provider: str | None = None
    region: str | None = None  # where the id gives one
    is_claude: bool = False  # at Anthropic's prices, whoever hosts it


def plain_id(model: str) -> str:
    return model.strip().lower().removesuffix("[1m]")


def base_model(model: str) -> str:
    """The id without a date or [1m] suffix. Nothing looser: `opus-5` is a prefix of `opus-5-5`."""
    plain = re.sub(r"(?:[-@]\d{8}|-\d{4}-\d\d-\d\d|-latest|@default)$", "", plain_id(model))
    return f"{plain}-0" if plain in ("claude-opus-4", "claude-sonnet-4") else plain


@cache
def claude_models() -> dict[str, Any]:
    return {base_model(name): model for name, model in models_of("anthropic").items()}


@cache
def look_up(model: str, provider_hint: str | None = None) -> Listing:
    whole = plain_id(model).removeprefix("litellm_proxy/")
    provider = hinted = provider_named(provider_hint or "")
    name, region = whole, None
    if route := _ROUTE.fullmatch(name):
        routed = provider_named(route[1])
        if _may_be_a_gateway(provider) or (provider == routed and name not in models_of(routed)):
            provider, name = routed, route[2]
    if provider == "aws" or name.startswith("arn:aws"):
        provider, name = "aws", name.rpartition("/")[2]
    if path := _VERTEX_PATH.fullmatch(name):
        provider, region, name = "google", path[1], path[2]
    elif (provider == "aws" or _may_be_a_gateway(provider)) and (bedrock := _BEDROCK_ID.fullmatch(name)):
        provider, region, name = "aws", bedrock[1] or "regional", bedrock[2]
    elif _may_be_a_gateway(provider) and re.fullmatch(r"claude-.+@\w+", name):
        provider = "google"

    claude = _claude_name(name, provider, dotted=provider == "openrouter" or "anthropic/" in whole)
    if claude and (claude in claude_models() or provider in CLOUDS or not provider):
        return Listing(claude, claude_models().get(claude), provider, region, is_claude=True)
    found = _listed(name, provider, region)
    if not found and route and not hinted:  # OpenRouter's ids and others look like LiteLLM's
        found = _agreed(whole)
    return Listing(claude or name, found, provider, region, is_claude=bool(claude and not found))


def maker_of(model: str) -> str | None:
    """The catalogue's id for whoever the model's name says served it, or else makes it."""
    listing = look_up(model)
    makers = (key for key, each in providers().items() if each.model_match and each.model_match.is_match(listing.name))
    return listing.provider or ("anthropic" if listing.is_claude else next(makers, None))


@cache
def billed_as(model: str, provider_hint: str | None = None) -> tuple[str, str]:
    """Whose bill a call is on, and the model's name there. A gateway that we do not know buys Claude from its maker."""
    listing = look_up(model, provider_hint or None)
    if listing.is_claude and _may_be_a_gateway(listing.provider or ""):
        return "anthropic", base_model(listing.name)
    return listing.provider or maker_of(model) or "other", base_model(listing.name)


def provider_named(hint: str) -> str:
    """The catalogue's id for it, else the hint as it is."""
    hint = hint.strip().lower()
    if hint in ("", "litellm"):
        return ""
    known = {re.sub(r"[\W_]|ai$", "", each): each for each in providers()}
    clouds = (cloud for cloud, words in _CLOUD_WORDS.items() if re.search(words, hint))
    spellings = (re.sub(r"[\W_]|ai$", "", each) for each in (hint, re.split(r"[._]", hint)[0]))
    return next(clouds, None) or next((known[each] for each in spellings if each in known), hint)


def _may_be_a_gateway(provider: str) -> bool:
    """Clients also say `openai` or `anthropic` of any server that speaks those APIs."""
    return provider in ("openai", "anthropic") or provider not in providers()


def _claude_name(name: str, provider: str, dotted: bool) -> str | None:
    """Anthropic's own id, unless a reseller with prices of its own served the model."""
    name = re.sub(r"^anthropic[./]", "", name)
    if not name.startswith("claude-") or not (provider in (*CLOUDS, "openrouter") or _may_be_a_gateway(provider)):
        return None
    if provider in CLOUDS:
        name = _HOST_VERSION.sub("", name)
    if dotted:
        name = re.sub(r":(beta|thinking)$", "", name)
        name = re.sub(r"^claude-([4-9][.\d]*)-([a-z]+)", r"claude-\2-\1", name).replace(".", "-")
    return base_model(re.sub(r"^(claude-[a-z]+-\d)\.(\d)$", r"\1-\2", name))  # as Copilot writes it


def _listed(name: str, provider: str, region: str | None) -> Any:
    if provider == "aws":
        scoped = f"{'global' if region == 'global' else 'regional'}.{name}"
        return _first(["aws"], [scoped, name, _HOST_VERSION.sub("", scoped), _HOST_VERSION.sub("", name)])
    names = [name, base_model(name)]
    makers = [key for key, each in providers().items() if each.model_match and each.model_match.is_match(name)]
    if not provider:
        return _first([*makers, *_UNPATTERNED_MAKERS], names) or _agreed(name)
    if _may_be_a_gateway(provider):
        closed = [maker for maker in makers if maker in _CLOSED_MAKERS and "gpt-oss" not in name]
        return _first([provider, *closed], names)
    return _first([provider, *(providers()[provider].fallback_model_providers or [])], names)


def _first(sellers: list[str], names: list[str]) -> Any:
    """A dated snapshot can have a price of its own, so every seller is asked for the fuller name first."""
    return next((models_of(seller)[name] for name in names for seller in sellers if name in models_of(seller)), None)


def _agreed(name: str) -> Any:
    """With no provider to go by, a price holds only if all who list the model ask the same."""
    offers = [model for seller in providers() if (model := _first([seller], [name, base_model(name)]))]
    return offers[0] if offers and all(offer.prices == offers[0].prices for offer in offers) else None
