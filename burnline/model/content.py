"""What may leave a store: usage, verdicts and content, and the types that a value needs to count as usage.

docs/privacy.md describes the classes. Each format declares its records' paths, and store/classes.py each column.
"""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache


class Class(IntEnum):
    """Each goes to fewer places than the one before."""

    usage = 0
    verdict = 1
    content = 2


@dataclass(frozen=True)
class ValueType:
    """A value fits if all of it matches `pattern` and no part matches `unfit`. Both must suit Python and RE2."""

    pattern: str
    unfit: str = r"\x00"

    def fits(self, text: str) -> bool:
        return len(text) <= LONGEST and _fits(self, text)


@lru_cache(maxsize=4096)
def _fits(kind: ValueType, text: str) -> bool:
    return bool(re.fullmatch(kind.pattern, text)) and not re.search(kind.unfit, text)


LONGEST = 300
_SPACES = "\\s\u00a0\u3000"
_PIECE = rf"""[^{_SPACES}\x00-\x1f,;!?"'`=<>{{}}\\*。，；？！]+"""
_ABSOLUTE_PATH = r"""(^|[ "'(=])(~|\.\.?|[A-Za-z]:)?[/\\][^ ]|://"""
_FILES = "csv|docx?|html?|ipynb|jpe?g|jsonl?|log|md|pdf|png|pptx?|py|sql|toml|tsv|tsx?|txt|xlsx?|xml|ya?ml|zip"
_FILE = rf"/[^ ]*\.[A-Za-z]{{1,5}}($|[ /])|\.({_FILES})($|[ /])"
_ADDRESS = r"@[^ ]+\.[A-Za-z]"
# Words that a name has no use for, a full stop, or a long run of a script that is written without spaces.
_PROSE = (
    "(^| )(the|an?|is|are|was|be|i|me|my|you|your|we|our|it|this|that|please|about|with|for) "
    "|[a-z]\\.( |$)|[\u3041-\u309f\u4e00-\u9fff]{7}|[\u0e00-\u0e7f]{16}"
)
_NOT_A_NAME = f"(?i){_ABSOLUTE_PATH}|{_FILE}|{_ADDRESS}|{_PROSE}"
_NAME = f"{_PIECE}( {_PIECE}){{0,3}}"

WORD = ValueType(r"[A-Za-z0-9_.:@+-]{1,100}", _ADDRESS)  # a status, a type or a version
ID = ValueType(r"[!-~]+", _ABSOLUTE_PATH)
NAME = ValueType(_NAME, f"{_NOT_A_NAME}|/[^ ]*/")  # of an agent, a tool or a step
# Orchestrators often name an item by its task, so an item's name is one word, or a word and a number.
ITEM = ValueType(rf"{_PIECE}( #?[0-9]+)?", NAME.unfit)
WORKFLOW = ValueType(f"{_NAME}( → {_NAME})*( →)?…?", NAME.unfit)
NODE_ID = ValueType(rf"[^{_SPACES}/\\]+(/[^{_SPACES}/\\]+)?(/advisor-[0-9-]+)?", _NOT_A_NAME)  # it may hold names
TAG = ValueType(f"[^{_SPACES}]+( [^{_SPACES}]+){{0,3}}", f"(?i){_ABSOLUTE_PATH}|{_PROSE}")
MODEL = TAG
TITLE = ValueType(r"[^\n]+", _ABSOLUTE_PATH)

# Stands in for content that a figure depends on: a keyed hash of it, and its length.
PLACEHOLDER = re.compile(r"\[redacted:[0-9a-f]{12}:(\d{1,10})\]")
EXCEPTION = r"^(?:<class ')?([A-Za-z_.]{0,60}(?:Error|Exception|Timeout|Interrupt|ParentCommand|_error))(?:[^\w.-]|$)"


def error_type(text: str) -> str | None:
    """The exception that a message opens with, as in "TimeoutError: ..."."""
    found = re.match(EXCEPTION, text)
    return found[1] if found else None
