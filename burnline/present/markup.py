"""Rendering the templates of pages and reports. Jinja escapes every value, so a trace's text stays text."""

import json
from dataclasses import asdict
from datetime import UTC, tzinfo
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from burnline.present import palette, phrases
from burnline.present.tables import Link, clock, event_link, href

_FOLDER = Path(__file__).parent
PLOTLY_JS = Path(str(files("plotly") / "package_data" / "plotly.min.js"))


@cache
def _templates(folder: Path) -> Environment:
    loader = FileSystemLoader([folder, _FOLDER])
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals |= {"palette": palette, "clock": clock, "href": href, "Link": Link, "event_link": event_link}
    templates.filters |= {
        "money": phrases.money,
        "exact": phrases.exact_money,
        "compact": phrases.compact,
        "duration": phrases.duration,
        "clip": phrases.clip,
        "clip_name": phrases.clip_name,
        "percent": phrases.percent,
        "action": json.dumps,
        "link_action": lambda link: json.dumps({"link": asdict(link)}),
    }
    return templates


def render(template: str, zone: tzinfo = UTC, is_live: bool = True, beside: str = __file__, **values: Any) -> str:
    """A template lies beside the module `beside`, or is named by its path within `present`.

    `is_live` is false in a report, which has no dashboard to link to.
    """
    return _templates(Path(beside).parent).get_template(template).render(zone=zone, is_live=is_live, **values)


@cache
def chart_script() -> str:
    return (_FOLDER / "chart.js").read_text(encoding="utf-8")


@cache
def timeline_script() -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in sorted(_FOLDER.glob("trace/timeline/*.js")))


@cache
def stylesheet() -> str:
    sheets = sorted(_FOLDER.rglob("*.css"), key=lambda sheet: (sheet.name != "style.css", sheet.name))
    tones = "".join(f".bl .{name}{{--tone:{colour}}}" for name, colour in palette.TONE.items())
    return "".join(sheet.read_text(encoding="utf-8") for sheet in sheets) + tones
