"""Reading JSON that is not one record a line: indented objects one after another, and arrays of them."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain

from ingest.sources.containers import record_lines
from ingest.sources.limits import MAX_RECORD_BYTES, MIB, TOO_DEEP
from ingest.sources.piece import TOO_LONG, Problem

# Stepping over brackets and commas reads an array element by element, so one that is cut short still loads.
_BETWEEN_VALUES = re.compile(r"[\s\[\],\0\ufeff]*")
_LAST_WORD = re.compile(r"[^\s,\]}]{0,12}[\s\0]*")
_TRAILING_COMMA = re.compile(r",\s*[\]}]")
_DECODER = json.JSONDecoder(strict=False)


class DocumentScanner:
    """Yields (line number, record as one line), and a Problem for each stretch that is not JSON."""

    def __init__(self, read: Callable[[int], str], first_line: int = 1, is_growing: bool = False) -> None:
        self._read = read
        self._is_growing = is_growing
        self._text = ""
        self._at = 0
        self._line = first_line
        self._indent = 0
        self._is_exhausted = False

    def __iter__(self) -> Iterator[tuple[int, str] | Problem]:
        while self._skip_to_value():
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                lines = list(record_lines(value))
            except json.JSONDecodeError as error:
                # What follows the error in a value that was cut off is the start of one word, such as `fals`.
                is_cut = bool(_LAST_WORD.fullmatch(self._text, error.pos)) or error.msg.startswith("Unterminated")
                if self._has_trailing_comma(error.pos):
                    line = self._line + self._text.count("\n", self._at, error.pos)
                    yield self._skip_damage(f"not JSON: a comma comes before the closing bracket on line {line}")
                elif is_cut and len(self._text) - self._at > MAX_RECORD_BYTES:
                    yield self._skip_damage(TOO_LONG)
                elif is_cut and self._fill():
                    continue
                elif is_cut and self._is_growing:
                    return
                else:
                    yield self._skip_damage("cut off before its end" if is_cut else f"not JSON: {error.msg}")
            except RecursionError:
                yield self._skip_damage(TOO_DEEP)
            except ValueError:
                yield self._skip_damage("JSON with a number of too many digits")
            else:
                yield from ((self._line, line) for line in lines)
                self._advance(end)

    def _has_trailing_comma(self, at: int) -> bool:
        """Python puts the error at the comma or at the bracket, by its version."""
        comma = self._text.rfind(",", self._at, at + 1)
        found = _TRAILING_COMMA.match(self._text, comma) if comma >= 0 else None
        return bool(found and found.end() > at)

    def _skip_to_value(self) -> bool:
        while True:
            gap = _BETWEEN_VALUES.match(self._text, self._at)
            assert gap
            if "\n" in gap[0]:
                self._indent = len(gap[0]) - gap[0].rfind("\n") - 1
            self._advance(gap.end())
            if self._at < len(self._text):
                return True
            if not self._fill():
                return False

    def _skip_damage(self, message: str) -> Problem:
        """Move on to the next line that opens a value at the same depth."""
        line, raw = self._line, None
        opener = re.compile(rf"\n(?=[ \t]{{0,{min(self._indent, 80)}}}[{{\[])")
        while True:
            found = opener.search(self._text, self._at)
            end = found.start() if found else max(len(self._text) - 100, self._at)
            if raw is None:
                raw = self._text[self._at : found.start() if found else len(self._text)][:MIB]
            self._advance(end)
            if found:
                break
            if not self._fill():
                self._advance(len(self._text))
                break
        return Problem(line, message, raw)

    def _advance(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _fill(self) -> bool:
        more = "" if self._is_exhausted else self._read(max(MIB, min(len(self._text) - self._at, 16 * MIB)))
        self._is_exhausted = not more
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)


def scan_line(text: str, line: int) -> list[tuple[int, str] | Problem]:
    """One line that DuckDB could not take: a container, several objects, or damage."""
    if not re.match(r"[\s\0\ufeff]*(\{|\[\s*[{\]])", text):
        return [Problem(line, "not a JSON object", text[:MIB])]
    parts = chain([text], [""])
    return list(DocumentScanner(lambda _: next(parts), line))
