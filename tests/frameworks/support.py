"""Drives the `foldmark` on the path, and checks what is promised of every compaction."""

# The JSON here is of every shape.
# ruff: noqa: ANN401

import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

RULE = "Never touch ledger.txt."


def survey(shelf: int) -> str:
    """Lists the crates on a shelf."""
    return "".join(f"shelf {shelf} holds crate {crate}\n" for crate in range(300))


def foldmark(folder: Path | str, *arguments: str, given: Any = None) -> str:
    done = subprocess.run(
        ["foldmark", *arguments], cwd=folder, input=json.dumps(given), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def compact(format: str, whole: Any, reload: Callable[[Any], Any], budget: int = 1500) -> Any:
    """Gives the compacted messages, once the framework has loaded and saved them with `reload`."""
    with tempfile.TemporaryDirectory() as folder:
        small = foldmark(folder, "compact", "-", "--budget", str(budget), "--report", "report.json", given=whole)
        report = json.loads(Path(folder, "report.json").read_text())
        assert (report["format"], report["status"], report["unknown_parts"]) == (format, "compacted", 0), report
        assert f"| {RULE}" in small, small
        saved = reload(json.loads(small))
        assert json.loads(foldmark(folder, "restore", "-", given=saved)) == whole
        assert "crate 299" in foldmark(folder, "search", "shelf 1 holds crate 299")
    print("ok:", format)
    return saved
