from collections.abc import Iterator
from pathlib import Path

import pytest
from provider import Provider


@pytest.fixture(autouse=True)
def provider(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Provider]:
    """Each test runs in an empty folder, and every client in it talks to this mock."""
    with Provider() as provider:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        monkeypatch.setenv("OPENAI_API_KEY", "mock")
        monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
        monkeypatch.setenv("LANGSMITH_TRACING", "false")
        yield provider
        provider.shutdown()
