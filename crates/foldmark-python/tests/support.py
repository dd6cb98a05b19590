"""A conversation to compact."""

from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[3]
RULE = "Never touch ledger.txt."
SYSTEM = "You count crates."
WINDOW = 5_000


def survey(shelf: int, crates: int = 60) -> str:
    """Lists the crates on a shelf."""
    return "".join(f"shelf {shelf} holds crate {crate}\n" for crate in range(crates))


def chat(shelves: int = 12) -> list[dict[str, Any]]:
    """About 500 tokens a shelf."""
    messages: list[dict[str, Any]] = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": RULE}]
    for shelf in range(shelves):
        call = {"id": f"c{shelf}", "type": "function", "function": {"name": "survey", "arguments": "{}"}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": survey(shelf)})
    return messages
