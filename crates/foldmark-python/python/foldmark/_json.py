"""Python values as the JSON that the native module takes, and back."""

import base64
import dataclasses
import json
import os
import re
from collections.abc import Mapping
from typing import Any

from ._errors import bad_input

# boto3 and google-genai hold media as bytes. They are written as base64, which is what those providers' JSON has, and
# this white space, which decoders skip, marks them to be read back as bytes. Node puts up to two spaces first.
_BYTES_MARK = "\t\r\t\r\r\t\n"
_WRITTEN_MARK = json.dumps(_BYTES_MARK)[1:]
_MARKED_BYTES = re.compile("(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)? {0,2}" + _BYTES_MARK)


def write_messages(messages: object) -> bytes:
    """Exact: a lone surrogate becomes its escape, and what JSON cannot hold is refused."""
    try:
        return _encode(_write(messages, default=_plain, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as cause:
        raise bad_input("invalid_transcript", f"the messages are not JSON: {cause}") from cause


def write_copies(messages: object) -> bytes:
    """For messages whose originals a framework keeps, where an odd value must not stop the agent."""
    try:
        return _encode(_write(messages, default=_plain_or_text, skipkeys=True, allow_nan=False))
    except ValueError:
        return _encode(_write(json.loads(_write(messages, default=_plain_or_text, skipkeys=True), parse_constant=str)))


def write_arguments(arguments: Mapping[str, object]) -> str:
    try:
        return _write(arguments, default=_plain, allow_nan=False).encode(errors="replace").decode()
    except (TypeError, ValueError, RecursionError) as cause:
        raise bad_input("invalid_argument", f"an argument is not JSON: {cause}") from cause


def read(text: str) -> Any:
    value = json.loads(text)
    return _with_bytes(value) if _WRITTEN_MARK in text else value


def _write(value: object, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), **options)


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _plain(value: Any) -> object:
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode() + _BYTES_MARK
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"it has no form for a {type(value).__name__}")


def _plain_or_text(value: object) -> object:
    try:
        return _plain(value)
    except (TypeError, ValueError):
        return str(value)


def _with_bytes(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_bytes(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_bytes(item) for item in value]
    if isinstance(value, str) and value.endswith(_BYTES_MARK) and _MARKED_BYTES.fullmatch(value):
        return base64.b64decode(value)
    return value
