"""From TOML to checked tables. A mistake is named with its place in the file."""

import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

import pydantic

from burnline.errors import BurnlineError
from burnline.settings.tables import (
    LongPrompt,
    Table,
)

_SECTIONS = ("price", "plan", "discount", "run_log", "alert", "sign_in", "retention", "subscription", "times")


def mistake(path: Path, place: tuple[str | int, ...], cause: str) -> BurnlineError:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)
    return BurnlineError(f"{path}: {key[1:]} {cause}.")


Model = TypeVar("Model", bound=Table)


def read_sections(path: Path) -> dict[str, Any]:
    try:
        sections = tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=Decimal)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise BurnlineError(f"The settings file {path} cannot be read: {error}.") from error
    if unknown := [key for key in sections if key not in _SECTIONS]:
        raise mistake(path, (unknown[0],), f"is not a setting; the ones here are {', '.join(_SECTIONS)}")
    return sections


def read_tables(path: Path, section: str, model: type[Model]) -> list[Model]:
    tables = read_sections(path).get(section, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise mistake(path, (section,), f"must be written as [[{section}]], with two pairs of brackets")
    return [_validated(path, (section, n), model, table) for n, table in enumerate(tables)]


def read_table(path: Path, section: str, model: type[Model]) -> Model | None:
    if (table := read_sections(path).get(section)) is None:
        return None
    if not isinstance(table, dict):
        raise mistake(path, (section,), f"must be written as [{section}], with one pair of brackets")
    return _validated(path, (section,), model, table)


def _validated(path: Path, place: tuple[str | int, ...], model: type[Model], table: object) -> Model:
    try:
        return model.model_validate(table)
    except pydantic.ValidationError as errors:
        # A misspelt key is also a missing one, and the spelling is the cause.
        error = min(errors.errors(), key=lambda each: each["type"] != "extra_forbidden")
        fields = (LongPrompt if len(error["loc"]) > 1 else model).model_fields
        keys = ", ".join(field.alias or name for name, field in fields.items())
        causes = {
            "extra_forbidden": f"is not a setting; the ones here are {keys}",
            "missing": "is missing",
            "model_type": "must be a table, such as { name = 1 }",
        }
        cause = causes.get(error["type"]) or error["msg"].removeprefix("Value error, ")
        raise mistake(path, (*place, *error["loc"]), cause) from None
