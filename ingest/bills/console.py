"""The Console's cost and token files, in their older and newer columns."""

import csv
import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import PurePath
from unicodedata import normalize

from burnline.errors import BurnlineError
from burnline.sql import utc_now
from ingest.bills.cells import CellError, read_days, read_numbers
from ingest.bills.report import Line, Origin, Report, item_of
from ingest.sources.files import unpacked
from ingest.sources.holes import encoding_of
from ingest.sources.inputs import Input
from ingest.sources.limits import MAX_BILL_BYTES, MIB

_DAY = "usage_date_utc"
_HEADER = re.compile(r"^[^{}\r\n]{0,400}usage[ _]date[ _]utc[^{}\r\n]{0,2000}$", re.IGNORECASE | re.MULTILINE)
_LAG = timedelta(hours=24)
_HALF_A_CENT = Decimal("0.005")
_COUNTS = {
    "input": "usage_input_tokens_no_cache",
    "output": "usage_output_tokens",
    "cache_read": "usage_input_tokens_cache_read",
    "cache_write_5m": "usage_input_tokens_cache_write_5m",
    "cache_write_1h": "usage_input_tokens_cache_write_1h",
    "searches": "web_search_count",
}
_OLDER_NAMES = {"usage_input_tokens_cache_write": _COUNTS["cache_write_5m"], "model_version": "model"}

Cells = dict[str, str]


def is_a_bill(file: Input) -> bool:
    with suppress(OSError), closing(file.open()) as content:
        return bool(_header_in(_text(unpacked(content).read(8192))))
    return False


def read_bill(file: Input) -> Report:
    """All of it or an error, since a bill that lacks a row is a wrong bill."""
    with closing(file.open()) as content:
        data = unpacked(content).read(MAX_BILL_BYTES + 1)
    if len(data) > MAX_BILL_BYTES:
        raise BurnlineError(f"it is over the limit of {MAX_BILL_BYTES // MIB} MiB for a bill")
    named, (header, rows) = _range_in(PurePath(file.source).name), _rows(_text(data))
    is_cost = "cost_usd" in header
    if "model" not in header or not (is_cost or {_COUNTS["input"], _COUNTS["output"]} <= set(header)):
        raise BurnlineError("it needs the columns model and cost_usd, or those of the Console's token file")
    try:
        days = read_days((cells[_DAY] for cells in rows.values()), named)
        lines = list((_cost_lines if is_cost else _token_lines)(list(rows.values()), days))
    except CellError as error:
        needed = (_DAY, "cost_usd", _COUNTS["input"], _COUNTS["output"])  # other cells may well be empty
        number = next(
            n for n, row in rows.items() if error.text in (row.values() if error.text else map(row.get, needed))
        )
        raise BurnlineError(f"in line {number}, {error}") from None
    # A dropped file has no time of its own, and may have been saved long before the last day in its name.
    ends = [*days.values(), *(named or ())[: 2 if file.saved_at else 1]]
    if not ends:
        raise BurnlineError("it has no rows")
    saved_at = datetime.fromtimestamp(file.saved_at, UTC).replace(tzinfo=None) if file.saved_at else utc_now()
    as_of = max(saved_at, datetime.combine(max(days.values(), default=min(ends)), time()))
    digest = hashlib.sha256(repr(sorted(map(repr, lines))).encode()).hexdigest()[:16]
    origin: Origin = "cost_csv" if is_cost else "token_csv"
    last = min(max(ends), as_of.date())
    may_go_on = not named or named[1] > last
    return Report(origin, file.source, digest, min(ends), last, as_of, as_of - _LAG, lines, may_go_on)


def _text(data: bytes) -> str:
    return io.StringIO(data.decode(encoding_of(data[:8192]), errors="replace"), newline=None).read()


def _header_in(text: str) -> re.Match[str] | None:
    """A title may come before the header row. A document that only quotes the header has prose or a fence there."""
    found = _HEADER.search(text[:8192])
    return found if found and text.count("\n", 0, found.start()) < 10 and "```" not in text[: found.start()] else None


def _range_in(name: str) -> tuple[date, date] | None:
    with suppress(ValueError):
        days = [date(*map(int, parts)) for parts in re.findall(r"(20\d\d)[_-](\d\d)[_-](\d\d)", name)]
        is_a_range = len(days) == 2 and "_to_" in name and days[0] <= days[1]
        if is_a_range or (len(days) == 1 and re.match(r"claude_api_[a-z]+_[\d_]{10}\b", name)):
            return days[0], days[-1]
    return None


def _rows(text: str) -> tuple[list[str], dict[int, Cells]]:
    """Keyed by line number. Rows that a person added, such as a total, have no date and no model."""
    found = _header_in(text)
    assert found
    reader = csv.reader(
        io.StringIO(text[found.start() :]), delimiter=max(",;\t|", key=found[0].count), skipinitialspace=True
    )
    above, rows = text.count("\n", 0, found.start()), {}
    try:
        header = [_column(name) for name in next(reader)]
        if repeated := [name for name in header if name and header.count(name) > 1]:
            raise BurnlineError(f"it has two columns called {repeated[0]}")
        for row in reader:
            cells = dict.fromkeys(header, "") | dict(zip(header, map(_cell, row), strict=False))
            is_added = not cells.get("model") and not re.search(r"\d", cells[_DAY][:12])
            if _column(cells[_DAY]) == _DAY or is_added or cells[_DAY].startswith("#"):
                continue
            if any(map(_cell, row[len(header) :])):
                raise BurnlineError(f"line {above + reader.line_num} has more cells than the header")
            rows[above + reader.line_num] = cells
    except (csv.Error, KeyError) as error:
        raise BurnlineError(f"line {above + reader.line_num} is not a row of a table ({error})") from None
    return header, rows


def _column(name: str) -> str:
    plain = re.sub(r"\W+", "_", name.lower()).strip("_")
    return _OLDER_NAMES.get(plain, plain)


def _cell(text: str) -> str:
    return "" if (plain := " ".join(normalize("NFKC", text).split()).removeprefix("'")) == "--" else plain


def _account(cells: Cells) -> tuple[str, str | None]:
    if "\ufffd" in (workspace := cells.get("workspace", "")):  # it would not be known for the same one in another file
        raise CellError(workspace, "is not in UTF-8. Save the file as CSV UTF-8")
    return workspace or "Default", cells.get("api_key") or None


def _cost_lines(rows: list[Cells], days: dict[str, date]) -> Iterator[Line]:
    listed = (text for cells in rows if (text := cells.get("list_price_usd")))
    usd = read_numbers([*(cells["cost_usd"] for cells in rows), *listed], are_counts=False)
    for cells in rows:
        amounts = usd[cells["cost_usd"]], usd.get(cells.get("list_price_usd", ""))
        item = item_of(cells["model"], cells.get("cost_type"))
        yield Line(days[cells[_DAY]], *item, *amounts, *_account(cells), rounding_usd=_HALF_A_CENT)


def _token_lines(rows: list[Cells], days: dict[str, date]) -> Iterator[Line]:
    def written(cells: Cells, key: str) -> str:
        """A model's input or output that is left empty is not known to be 0."""
        return cells.get(_COUNTS[key]) or ("" if cells["model"] and key in ("input", "output") else "0")

    counts = read_numbers((written(cells, key) for cells in rows for key in _COUNTS), are_counts=True)
    for cells in rows:
        usage = {key: int(counts[written(cells, key)]) for key in _COUNTS}
        day, (workspace, key) = days[cells[_DAY]], _account(cells)
        if searches := usage.pop("searches"):
            yield Line(day, None, "web_search", workspace=workspace, api_key=key, usage={"searches": searches})
        if any(usage.values()):
            terms = {name: cells.get(name, "").lower() for name in ("speed", "inference_geo", "usage_type")}
            # The sign of the shorter prompts, `≤`, does not survive every encoding.
            is_long = bool(re.match(r">|[1-9]\d*k ?[-–+]", cells.get("context_window", "")))
            item = item_of(cells["model"], "tokens")
            yield Line(day, *item, workspace=workspace, api_key=key, usage=usage | terms | {"is_long": is_long})
