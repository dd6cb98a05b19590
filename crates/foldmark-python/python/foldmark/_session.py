"""One conversation's compactions and archive."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from . import _json
from ._calls import Call, log, twins
from ._results import Compaction, Condensed, Hit, Preview, Report, ToolReply

if TYPE_CHECKING:
    from ._compactor import Compactor

T = TypeVar("T")
M = TypeVar("M", bound=list[Any] | Mapping[str, Any])
Json = dict[str, Any]


def _itself(value: Any) -> Any:
    return value


class Session:
    """One conversation: the unit of privacy and deletion. `Compactor.session` gives it.

    `messages` is a list of messages or a whole request, in any format that foldmark reads. `format` names that format,
    which only a conversation of plain text needs. `system` and `tools` are what is sent beside a list, and are counted
    with it. `focus` tells the summarizer what to attend to.

    Each method that blocks releases the GIL, and has a twin that ends in `_async`.
    """

    def __init__(self, compactor: "Compactor", key: str) -> None:
        self.key = key
        self._compactor = compactor
        self._native = compactor._native.session(key)

    def __repr__(self) -> str:
        return f"<foldmark.Session {self.key!r}>"

    def _compact(
        self,
        messages: M,
        budget: int,
        *,
        format: str | None = None,
        system: str | None = None,
        tools: Sequence[Any] | None = None,
        focus: str | None = None,
    ) -> Call[Compaction[M]]:
        """Fits `messages` into `budget` tokens, archiving whatever leaves them. If they fit, nothing changes."""
        return self._compacting(
            "compact", messages, budget=budget, format=format, system=system, tools=tools, focus=focus
        )

    compact, compact_async = twins(_compact)

    def _before_request(
        self,
        messages: M,
        model: str | None = None,
        *,
        format: str | None = None,
        system: str | None = None,
        tools: Sequence[Any] | None = None,
        focus: str | None = None,
    ) -> Call[Compaction[M]]:
        """Gives what to send to `model`: the messages as they are, until its limits or the window call for less.

        Keep the result in place of your history, or go on passing all of it. Both give the same request.
        """
        return self._compacting(
            "before_request", messages, model=model, format=format, system=system, tools=tools, focus=focus
        )

    before_request, before_request_async = twins(_before_request)

    def _after_reply(
        self, usage: object, ticket: Json | None = None
    ) -> Call[Literal["accepted", "unknown", "looks_truncated"]]:
        """Takes the provider's counts, from which later sizes are reckoned.

        `usage` is a whole reply, its usage, or the events of its stream, as dicts or an SDK's objects. It is about the
        request that has this `ticket`, or else the last one that this object prepared.
        """
        return self._call("after_reply", usage=_json.read(_json.write_copies(usage).decode()), ticket=ticket)

    after_reply, after_reply_async = twins(_after_reply)

    def _after_overflow(
        self,
        messages: M,
        model: str | None = None,
        *,
        format: str | None = None,
        system: str | None = None,
        tools: Sequence[Any] | None = None,
        focus: str | None = None,
    ) -> Call[Compaction[M]]:
        """For when `model` has refused `messages` as too long: lowers its ceiling, and compacts for a retry."""
        return self._compacting(
            "after_overflow", messages, model=model, format=format, system=system, tools=tools, focus=focus
        )

    after_overflow, after_overflow_async = twins(_after_overflow)

    def _preview(
        self,
        messages: M,
        budget: int,
        *,
        format: str | None = None,
        system: str | None = None,
        tools: Sequence[Any] | None = None,
    ) -> Call[Preview]:
        """What `compact` would do without a model. Nothing is written."""

        def read(value: Json) -> Preview:
            return Preview(value["record"], Report(value["report"], value["summary"]))

        body = _json.write_messages(messages)
        return self._call("preview", read, body, budget=budget, format=format, system=system, tools=tools)

    preview, preview_async = twins(_preview)

    def _restore(self, messages: M, *, format: str | None = None) -> Call[M]:
        """The original of compacted messages, after any number of compactions, with whatever was appended since."""
        return self._editing("restore", messages, format=format)

    restore, restore_async = twins(_restore)

    def _undo(self, messages: M, *, format: str | None = None) -> Call[M]:
        """Takes back the latest compaction of `messages`, and gives what would be sent had it not happened."""
        return self._editing("undo", messages, format=format)

    undo, undo_async = twins(_undo)

    def _export(self) -> Call[list[Json]]:
        """Every message that the newest compaction has archived."""
        return self._call("export", lambda value: value["messages"])

    export, export_async = twins(_export)

    def _condense(self, output: str | bytes, budget: int, *, focus: str | None = None) -> Call[Condensed]:
        """Archives `output`, and gives the lines of it that matter to `focus`, within `budget` tokens."""
        body = output.encode(errors="backslashreplace") if isinstance(output, str) else bytes(memoryview(output))
        return self._call("condense", lambda it: Condensed(it["text"], it["handle"]), body, budget=budget, focus=focus)

    condense, condense_async = twins(_condense)

    def _condense_results(self, messages: M, *, format: str | None = None) -> Call[M]:
        """Narrows the oversized results of the last step. Call it before they are sent, and keep what it gives."""
        return self._editing("condense_results", messages, format=format)

    condense_results, condense_results_async = twins(_condense_results)

    def _search(
        self,
        query: str,
        *,
        mode: Literal["literal", "regex", "words"] = "literal",
        ignore_case: bool = False,
        reasoning: bool = False,
        limit: int | None = None,
    ) -> Call[list[Hit]]:
        """The archived lines that match: the oldest first, or by `words` the best first."""
        options = {"mode": mode, "ignore_case": ignore_case, "reasoning": reasoning, "limit": limit}
        return self._call("search", lambda hits: [Hit(**hit) for hit in hits], b"", query=query, **options)

    search, search_async = twins(_search)

    def _recall(self, reference: str) -> Call[str]:
        """The archived text of a handle, such as `e81b07`, or of some of its lines, such as `e81b07:200-240`."""
        return self._call("recall", reference=reference)

    recall, recall_async = twins(_recall)

    def recall_tools(self, format: str | None = None) -> list[Json]:
        """The tools with which an agent reads the archive: for a request in `format`, or else as MCP lists them."""
        call: Call[list[Json]] = self._call("recall_tools", format=format)
        return call.run()

    def _call_tool(self, name: str, arguments: str | Mapping[str, Any] | None = None) -> Call[ToolReply]:
        """Runs a call of one of the `recall_tools`. A mistake in it gives a reply that the model can act on."""
        return self._call("call_tool", lambda reply: ToolReply(**reply), name=name, arguments=arguments)

    call_tool, call_tool_async = twins(_call_tool)

    def _pin(self, key: str, text: str) -> Call[None]:
        """Keeps `text` in every later record. Pinning the same `key` again replaces its text."""
        return self._call("pin", key=key, text=text)

    pin, pin_async = twins(_pin)

    def _revoke(self, key: str) -> Call[bool]:
        """Removes a pin, and says whether there was one."""
        return self._call("revoke", key=key)

    revoke, revoke_async = twins(_revoke)

    def _set_plan(self, plan: str | None) -> Call[None]:
        """Sets or clears the live plan, which every later record shows in full."""
        return self._call("set_plan", plan=plan)

    set_plan, set_plan_async = twins(_set_plan)

    def _hint(self, focus: str, carry: Sequence[str] = ()) -> Call[None]:
        """Passes on what the agent says that it is working on, and wants to keep. It is never evidence."""
        return self._call("hint", focus=focus, carry=carry)

    hint, hint_async = twins(_hint)

    def _open_call(self, id: str) -> Call[None]:
        """Keeps a call that is still running, with its results so far, until `close_call`."""
        return self._call("open_call", id=id)

    open_call, open_call_async = twins(_open_call)

    def _close_call(self, id: str) -> Call[None]:
        """Lets a call that was marked as open be drained again."""
        return self._call("close_call", id=id)

    close_call, close_call_async = twins(_close_call)

    def _start_new_task(self) -> Call[None]:
        """Says that the task has changed, so that the next compaction clears a summarizer's findings."""
        return self._call("start_new_task")

    start_new_task, start_new_task_async = twins(_start_new_task)

    def _fork(self, key: str) -> Call["Session"]:
        """Copies the session under a new key, for a subagent that can then recall what it inherited."""
        return self._call("fork", lambda _: Session(self._compactor, key), key=key)

    fork, fork_async = twins(_fork)

    def _delete(self) -> Call[None]:
        """Removes the session and everything archived in it."""
        return self._call("delete")

    delete, delete_async = twins(_delete)

    def _compactions(self) -> Call[list[Json]]:
        """The session's compactions, oldest first, each with its `record`, `report` and `citations`."""
        return self._call("compactions")

    compactions, compactions_async = twins(_compactions)

    def _snapshot(self) -> Call[Json]:
        """Where the task stood at the newest compaction: its `goal`, `plan`, `rules`, `open_loops` and `knowledge`."""
        return self._call("snapshot")

    snapshot, snapshot_async = twins(_snapshot)

    def _spend(self) -> Call[Json]:
        """The tokens and cost of the session's summarizer, verifier and selector."""
        return self._call("spend")

    spend, spend_async = twins(_spend)

    def _call(
        self, method: str, read: Callable[[Any], T] = _itself, body: bytes = b"", /, **arguments: object
    ) -> Call[T]:
        start = functools.partial(self._native.call, method, _json.write_arguments(arguments), body)
        return Call(start, self._compactor._models, read)

    def _editing(
        self, method: str, messages: Any, read: Callable[[Json, Any], T] = lambda _, it: it, /, **arguments: object
    ) -> Call[T]:
        """A call that gives messages. `read` gets its value and those."""
        own = list(messages) if isinstance(messages, list | tuple) else None

        def rebuild(value: Json) -> T:
            if own is None:
                return read(value, value["messages"])
            return read(value, [own[it] if isinstance(it, int) else it["message"] for it in value["pieces"]])

        return self._call(method, rebuild, _json.write_messages(messages), pieces=own is not None, **arguments)

    def _compacting(self, method: str, messages: M, **arguments: object) -> Call[Compaction[M]]:
        return self._editing(method, messages, self._compacted, **arguments)

    def _compacted(self, value: Json, messages: T) -> Compaction[T]:
        report = Report(value["report"], value["summary"])
        if report.status == "compacted":
            log.info("%s: %s", self.key, report)
            if hook := self._compactor._on_compaction:
                hook(self.key, report)
        return Compaction(messages, report, value["ticket"])
