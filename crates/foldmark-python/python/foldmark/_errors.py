"""What can go wrong. After any error the caller's messages are as they were."""

import json

from . import _native


class FoldmarkError(Exception):
    """The base of foldmark's errors. `code` names the kind, and no release changes it."""

    code: str


class InputError(FoldmarkError, ValueError):
    """An argument, a message or a handle cannot be used."""


class ConfigError(FoldmarkError):
    """The config, one of its endpoints or the store's URL cannot be used."""


class CannotFitError(FoldmarkError):
    """What must stay is over the limit. `irreducible` is the smallest limit that would do."""

    irreducible: int


class RejectedError(FoldmarkError):
    """The summarizer's answer was unusable, and `strict=True` rules out the model-free record."""


class ConflictError(FoldmarkError):
    """Something else changed the session meanwhile. Call again."""


class StoreError(FoldmarkError):
    """The store failed, or is damaged."""


_FAMILIES: dict[str, type[FoldmarkError]] = {
    "input": InputError,
    "config": ConfigError,
    "cannot_fit": CannotFitError,
    "rejected": RejectedError,
    "conflict": ConflictError,
    "store": StoreError,
}


def from_json(text: str) -> FoldmarkError:
    """The exception that the native module raises for an error of Rust's."""
    form = json.loads(text)
    error = _FAMILIES[form["family"]](form["message"])
    error.code = form["code"]
    if isinstance(error, CannotFitError):
        error.irreducible = form["irreducible"]
    return error


def bad_input(code: str, message: str) -> InputError:
    error = InputError(message)
    error.code = code
    return error


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def is_context_overflow(error: BaseException | str) -> bool:
    """Whether a provider's error says that the request is too long, so that `Session.after_overflow` can help."""
    text = error if isinstance(error, str) else describe(error)
    return _native.is_context_overflow(text.encode(errors="replace").decode())
