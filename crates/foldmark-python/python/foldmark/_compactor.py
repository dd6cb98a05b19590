"""A store and its settings."""

import asyncio
import copy
import os
from collections.abc import Callable, Mapping
from typing import Any

from . import _json, _native
from ._calls import log
from ._models import Model, Summarizer, model_of
from ._results import Report
from ._session import Session


class Compactor:
    """A store, and the settings for compacting into it. Threads and tasks can share one.

    Args:
        store: A folder, which is made when first written to; a `postgres://` URL; or `None` for memory.
        config: The path of a config file, or its tables as a dict.
        window: The most tokens in a request, whatever the model. Without it the model's name decides.
        summarizer: Adds checked statements to each record. It takes the place of the config's endpoint.
        verifier: Judges whether the cited lines bear those statements out.
        selector: Chooses the lines of oversized output.
        summarizer_limits: The most tokens in one request to the summarizer, and in one reply.
        strict: Raise `RejectedError` instead of going on without the summarizer.
        recallable: Whether the agent has the recall tools. If not, `condense_results` changes nothing.
        carry_unknown_records: Take an edited or foreign record for unverified text, instead of refusing it.
        on_compaction: Gets the session's key and the report after each compaction.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = ".foldmark",
        *,
        config: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        window: int | None = None,
        summarizer: Summarizer | None = None,
        verifier: Summarizer | None = None,
        selector: Summarizer | None = None,
        summarizer_limits: tuple[int, int] | None = None,
        strict: bool = False,
        recallable: bool = True,
        carry_unknown_records: bool = False,
        on_compaction: Callable[[str, Report], object] | None = None,
    ) -> None:
        roles = {"summarizer": summarizer, "verifier": verifier, "selector": selector}
        self._models = {role: model_of(role, model) for role, model in roles.items() if model is not None}
        self._on_compaction = on_compaction
        options = {
            "store": store,
            "config": config,
            "window": window,
            "summarizer_limits": summarizer_limits,
            "strict": strict,
            "recallable": recallable,
            "carry_unknown_records": carry_unknown_records,
            **{role: model.name for role, model in self._models.items()},
        }
        self._native = _native.Compactor(_json.write_arguments(options))
        for warning in self._native.warnings():
            log.warning("%s", warning)

    @classmethod
    async def open_async(cls, store: str | os.PathLike[str] | None = ".foldmark", **settings: Any) -> "Compactor":
        """The constructor's twin, since opening a database waits for its server."""
        return await asyncio.to_thread(cls, store, **settings)

    def session(self, key: str) -> Session:
        """The session with this key, which is any string. Nothing is read or written yet."""
        return Session(self, key)

    def sessions(self) -> list[str]:
        """The keys of the sessions in the store."""
        return self._native.sessions()

    async def sessions_async(self) -> list[str]:
        """The keys of the sessions in the store."""
        return await asyncio.to_thread(self.sessions)

    def _with(self, window: int | None, summarizer: Model | None) -> "Compactor":
        """A compactor on the same store, with whichever of these is given."""
        other = copy.copy(self)
        options = {"window": window, "summarizer": summarizer and summarizer.name}
        other._native = self._native.with_options(_json.write_arguments(options))
        other._models = self._models | ({"summarizer": summarizer} if summarizer else {})
        return other
