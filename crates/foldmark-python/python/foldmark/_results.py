"""What calls give back."""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

M = TypeVar("M")


class Report(dict[str, Any]):
    """What a call did: the fields of the command line's `--report`, as keys and as attributes. It prints as prose."""

    status: Literal["unchanged", "reused", "compacted", "deferred"]
    tokens_before: int
    tokens_after: int
    messages_drained: int
    messages_kept: int

    def __init__(self, fields: dict[str, Any], summary: str) -> None:
        super().__init__(fields)
        self._summary = summary

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"a report has no field {name!r}") from None

    def __str__(self) -> str:
        return self._summary


@dataclass(frozen=True)
class Compaction(Generic[M]):
    """The result of a call that may compact."""

    messages: M
    """What to send, in the shape that came in. In a list, the messages that stay are the caller's own objects."""
    report: Report
    ticket: dict[str, Any] | None
    """For `Session.after_reply`, if it was prepared for a model. It is JSON, and holds none of the request's text."""


@dataclass(frozen=True)
class Preview:
    """A compaction that has not happened. Its handles do not resolve yet, so do not send its record."""

    record: str | None
    report: Report


@dataclass(frozen=True)
class Condensed:
    """The lines that matter of one output, and the `handle` by which all of it is recalled."""

    text: str
    handle: str


@dataclass(frozen=True)
class Hit:
    """An archived line, numbered from 1."""

    handle: str
    line: int
    text: str


@dataclass(frozen=True)
class ToolReply:
    """What to send back as the result of a recall tool."""

    text: str
    is_error: bool
