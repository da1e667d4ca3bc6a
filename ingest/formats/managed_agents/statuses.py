"""How a session or one of its threads stands. `completed` needs an idle that nothing cut short."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from burnline.model.content import WORD
from burnline.model.trace import Event, Mark, Status
from burnline.present.phrases import clip
from burnline.present.quotes import checked, clip_quotes, error_words
from ingest.formats.api_usage import refusal_words
from ingest.formats.values import mapping, text

NO_END = "No end is recorded: the recording stops in the middle of the work"
_IDLE: dict[str | None, tuple[Status, str]] = {
    None: ("completed", "Finished its turn"),
    "end_turn": ("completed", "Finished its turn"),
    "budget_reached": ("paused", "Paused at its budget cap, or for using a model that has no list price"),
    "requires_action": ("waiting", "Waiting for a confirmation or a tool result"),
    "retries_exhausted": ("failed", "Gave up after retries"),
}
# The agent goes on without the repository, image, file or credential. These say `retrying`, yet nothing is.
_DONE_WITHOUT = ("repository_", "media_", "file_not_found", "image_", "credential_", "mcp_authentication")


def stop_type(event: Event) -> str | None:
    return text(mapping(event.data, "stop_reason").get("type"))


def error_label(event: Event) -> str:
    error = mapping(event.data, "error")
    kind = text(error.get("type"))
    return error_words(": ".join(filter(None, (kind, text(error.get("message"))))) or "error", kind, is_platforms=True)


def is_retried(error_event: Event) -> bool:
    kind, retries = _error(error_event)
    return retries == "retrying" and not kind.startswith(_DONE_WITHOUT)


def _is_fatal(error_event: Event) -> bool:
    kind, retries = _error(error_event)
    return retries == "terminal" or (retries == "exhausted" and not kind.startswith(("mcp_", *_DONE_WITHOUT)))


def _error(event: Event) -> tuple[str, str | None]:
    error = mapping(event.data, "error")
    return str(error.get("type")), text(mapping(error, "retry_status").get("type"))


@dataclass
class Progress:
    answered_at: datetime | None  # its last call that succeeded
    status: Status | None = None
    reason: str = NO_END
    began_at: datetime | None = None
    idle_at: datetime | None = None
    is_refused: bool = False
    has_run: bool = False
    _is_interrupted: bool = False
    _error: str | None = None
    _failed_at: datetime | None = None
    _retries: list[Mark] = field(default_factory=list)

    def follow(self, event: Event, mark: Mark | None = None) -> None:
        self.began_at = self.began_at or event.at
        self._error = error_label(event) if event.type == "session.error" else self._error
        if self.status == "failed" and self._has_recovered(event.at):
            self._set("open", NO_END)
        if event.type.endswith(("status_running", "status_rescheduled")):
            self._set("open", NO_END)
            self.has_run, self._is_interrupted = True, False
            if event.type.endswith("running"):
                while self._retries:
                    self._retries.pop().ended_at = event.at
        elif event.type == "user.interrupt":
            self._is_interrupted = self.status in (None, "open", "waiting")
        elif event.type == "session.error" and _is_fatal(event):
            message = clip(text(mapping(event.data, "error").get("message")) or "no message", 200)
            kind = text(mapping(event.data, "error").get("type"))
            self._set("failed", f"Ended on an error: {error_words(message, kind, is_platforms=True)}", event.at)
        elif mark and mark.kind == "retry":
            self._retries.append(mark)
        elif event.type.endswith("status_idle"):
            self._go_idle(event)
        elif event.type.endswith(("_terminated", ".deleted")) and self.status in ("open", "waiting"):
            self._set("stopped", f"{'Deleted' if event.type.endswith('deleted') else 'Terminated'} before it finished")

    def complete_from(self, described: dict[str, Any], has_worked: bool) -> None:
        """With no status events, its object decides."""
        if self.status == "failed" and self._has_recovered(datetime.max):
            self._set("open", NO_END)
        stated = described.get("status")
        if self.status is None and stated in ("running", "rescheduling"):
            self._set("open", NO_END)
        elif self.status is None and stated == "terminated":
            self._set("stopped", "Terminated, and nothing says whether it finished")
        elif self.status is None and stated == "idle":
            self._set("completed", "The session is idle")
        if self.status == "completed" and self._error and not has_worked:
            self._set("failed", f"The session did no work after an error: {clip_quotes(self._error, 200)}")
        elif self.status == "completed" and not (has_worked or self.has_run):
            self._set("waiting", "The session has not started any work")

    def _go_idle(self, event: Event) -> None:
        stop, self.idle_at = stop_type(event), event.at or self.idle_at
        self._retries.clear()  # whatever runs next is a new turn, and no retry
        if stop == "refusal":
            self._set("failed", refusal_words(mapping(event.data, "stop_details")), event.at)
            self.is_refused = True
        elif self._is_interrupted and stop in (None, "end_turn"):
            self._set("stopped", "Interrupted by the user")
        elif self.status != "failed":
            self._set(*_IDLE.get(stop, ("stopped", f"Went idle: {checked(WORD, str(stop), 'unknown')}")), event.at)
        self._is_interrupted = self._is_interrupted and self.status == "stopped" and not self._has_answered_since(event)

    def _has_answered_since(self, event: Event) -> bool:
        return bool(event.at and self.answered_at and self.answered_at > event.at)

    def _has_recovered(self, now: datetime | None) -> bool:
        return bool(self._failed_at and self.answered_at and now and self._failed_at < self.answered_at <= now)

    def _set(self, status: Status, reason: str, at: datetime | None = None) -> None:
        self.status, self.reason, self._failed_at, self.is_refused = status, reason, at, False
