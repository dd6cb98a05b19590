"""Makes an item or block of each type that the providers' SDKs list, with a mark in each of its required texts.

Each must be read, understood and restored, and each mark must stay in the context or be found by search.
"""

# The JSON and the types here are of every shape.
# ruff: noqa: ANN401

import collections.abc
import itertools
import json
import tempfile
import types
import typing
from pathlib import Path
from typing import Any

import botocore.session
import typing_extensions as extensions
from anthropic.types.beta import BetaContentBlockParam
from google.genai import interactions
from openai.types.responses import ResponseInputItemParam
from support import foldmark, survey

# These hold what the model reads or writes. Other strings are names, ids and encodings.
TEXTS = {"text", "content", "output", "result", "stdout", "stderr", "code", "input", "arguments", "diff", "commands"}
numbers = itertools.count()
marks: list[str] = []


def text(key: str) -> str:
    if key not in TEXTS:
        return "x"
    marks.append(f"mark_{next(numbers)}_")
    return marks[-1]


def sample(kind: Any, key: str = "") -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return arguments[0]
    if origin in (typing.Union, types.UnionType, typing.Annotated, extensions.Required, extensions.NotRequired):
        return sample(arguments[0], key)
    if isinstance(kind, extensions.TypeAliasType):
        return sample(kind.__value__, key)
    if extensions.is_typeddict(kind):
        hints = extensions.get_type_hints(kind, include_extras=True)
        is_wanted = {name: "Required[" in str(hint).replace("NotRequired[", "") for name, hint in hints.items()}
        wanted = [name for name in hints if is_wanted[name] or name in TEXTS or name in ("type", "id", "call_id")]
        return {name: sample(hints[name], name) for name in wanted}
    if origin in (dict, collections.abc.Mapping) or kind in (object, Any):
        return {"x": text(key)}
    if origin:
        return [sample(arguments[0], key)]
    return text(key) if kind is str else 0


def bedrock_sample(shape: Any, key: str) -> Any:
    if shape.type_name == "structure" and not shape.is_document_type:
        names = list(shape.members)
        wanted = names[:1] if shape.is_tagged_union else [n for n in names if n in shape.required_members or n in TEXTS]
        return {name: bedrock_sample(shape.members[name], name) for name in wanted}
    if shape.type_name == "list":
        return [bedrock_sample(shape.member, key)]
    return text(key)


def check(format: str, start: Any, items: list[Any], filler: list[Any]) -> None:
    whole = [start, *items, *filler]
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["compact", "-", "--format", format, "--budget", "2000", "--report", "report.json"]
        small = foldmark(folder, *arguments, given=whole)
        report = json.loads(Path(folder, "report.json").read_text())
        assert (report["status"], report["unknown_parts"]) == ("compacted", 0), report
        assert json.loads(foldmark(folder, "restore", "-", given=json.loads(small))) == whole
        found = small + foldmark(folder, "search", "--reasoning", "--limit", "1000", "mark_")
        lost = [item for item in items if any(mark in json.dumps(item) and mark not in found for mark in marks)]
        assert not lost, lost
    print(f"ok: {len(items)} types of {format}")


def members(union: Any) -> list[Any]:
    listed = typing.get_args(getattr(union, "__value__", union))
    return [sample(kind) for kind in listed if extensions.is_typeddict(kind)]


def says(role: str, content: Any) -> Any:
    return {"role": role, "content": content}


filler = [says("user", "Go on."), says("assistant", survey(1)), says("user", "Go on.")]
check("openai-responses", filler[0], members(ResponseInputItemParam), filler)
blocks = members(BetaContentBlockParam)
check("anthropic", filler[0], [says("assistant" if "use" in it["type"] else "user", [it]) for it in blocks], filler)

service: Any = botocore.session.get_session().get_service_model("bedrock-runtime")
shapes = service.shape_for("ContentBlock").members.items()
filler = [says(it["role"], [{"text": it["content"]}]) for it in filler]
check("bedrock", filler[0], [says("user", [{key: bedrock_sample(it, key)}]) for key, it in shapes], filler)

filler = [{"type": "user_input" if it["role"] == "user" else "model_output", "content": it["content"]} for it in filler]
check("gemini-interactions", filler[0], members(interactions.StepParam), filler)
