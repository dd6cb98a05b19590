"""The Python blocks of the manual, run in order against the mock."""

import re

import foldmark
import pytest
from provider import Provider
from support import ROOT, chat, survey


# Whether it is raised depends on the date.
@pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")
def test_the_examples_run(provider: Provider) -> None:
    provider.script = ["Hello."] * 20
    names = {"messages": chat(40), "tools": [survey], "model": "openai:gpt-5.6"}
    pages = "".join((ROOT / page).read_text() for page in ["README.md", "docs/python.md"])
    for block in re.findall(r"^```python\n(.*?)^```", pages, re.DOTALL | re.MULTILINE):
        exec(block, names)  # noqa: S102
    assert {"chat-1", "chat-2", "chat-3", "chat-42", "chat-43", "chat-44"} <= {*foldmark.Compactor().sessions()}
