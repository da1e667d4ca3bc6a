"""A push: one line of JSON as its heading, then wrapped records. It is answered once it is committed.

A sender numbers its records. The server keeps the last number that it has, in the transaction that stores them, and
takes only a push that starts there. Any other gets 409 and that number, so a lost answer or a restored backup mends.
"""

from typing import Annotated

import pydantic
from pydantic import Field

from ingest.sources.piece import Labels

PATH = "/v1/push"
MOST_LABELS = 1000

Number = Annotated[int, Field(ge=0, lt=2**62)]


class Heading(pydantic.BaseModel):
    stream: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]  # which of the sender's numberings this is
    after: Number
    until: Number
    traces: Annotated[dict[str, Labels], Field(max_length=MOST_LABELS)] = {}

    @pydantic.field_validator("traces")
    @classmethod
    def _is_bounded(cls, traces: dict[str, Labels]) -> dict[str, Labels]:
        for labels in traces.values():
            if len(labels.tags) > 100 or any(len(key + value) > 1000 for key, value in labels.tags.items()):
                raise ValueError("a trace may have 100 tags of 1,000 characters each")
            if not 0 <= labels.unread_lines < 2**31:
                raise ValueError("unread_lines is out of range")
        return traces


class Answer(pydantic.BaseModel):
    position: Number | None = None
    refused: list[str] = []  # traces that belong to someone else
    message: str = ""
