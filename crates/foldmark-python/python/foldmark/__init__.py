"""Compacts an LLM agent's context to a budget. What leaves the context is archived, and what stays cites the archive.

    session = foldmark.Compactor(".foldmark").session("chat-42")
    small = session.compact(messages, budget=8_000).messages
    assert session.restore(small) == messages

`foldmark.langchain`, `foldmark.pydantic_ai` and `foldmark.openai_agents` do this inside an agent's loop.
"""

from ._compactor import Compactor
from ._errors import (
    CannotFitError,
    ConfigError,
    ConflictError,
    FoldmarkError,
    InputError,
    RejectedError,
    StoreError,
    is_context_overflow,
)
from ._models import Reply, Request, Summarizer
from ._results import Compaction, Condensed, Hit, Preview, Report, ToolReply
from ._session import Session

__all__ = [
    "CannotFitError",
    "Compaction",
    "Compactor",
    "Condensed",
    "ConfigError",
    "ConflictError",
    "FoldmarkError",
    "Hit",
    "InputError",
    "Preview",
    "RejectedError",
    "Reply",
    "Report",
    "Request",
    "Session",
    "StoreError",
    "Summarizer",
    "ToolReply",
    "is_context_overflow",
]
