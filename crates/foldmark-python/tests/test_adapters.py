"""What every adapter promises, seen from the provider's side of each real framework and its real client."""

import subprocess
import sys
from itertools import pairwise

import foldmark
import harnesses
import pytest
from harnesses import HARNESSES, MODES, Harness
from provider import HANDOVER, Calls, Provider
from support import RULE, SYSTEM, WINDOW

pytestmark = pytest.mark.parametrize("harness", HARNESSES)


def surveys(*shelves: int) -> list[Calls | str]:
    return [[("survey", {"shelf": shelf, "crates": 60})] for shelf in shelves]


def search(query: str) -> Calls:
    return [("history_search", {"query": query})]


def test_sixty_steps_stay_in_the_window_and_resume_in_a_new_process(harness: Harness, provider: Provider) -> None:
    provider.script = [*surveys(*range(60)), "Counted."]
    assert subprocess.check_output([sys.executable, harnesses.__file__, harness.__name__, RULE]) == b"Counted.\n"
    provider.script = [search("shelf 2 holds crate 41"), "Found."]
    assert harness("What was on shelf 2?") == "Found."

    assert len(provider.seen) == 63
    assert WINDOW * 0.8 < max(seen.tokens for seen in provider.seen) <= WINDOW
    assert all(RULE in seen.text and SYSTEM in seen.text for seen in provider.seen)
    assert "shelf 2 holds crate 41" not in provider.seen[-2].text
    assert ":42] shelf 2 holds crate 41" in provider.seen[-1].last_result.replace("]|", "]")
    breaks = sum(after.messages[: len(it.messages)] != it.messages for it, after in pairwise(provider.seen))
    assert 5 < breaks == len(foldmark.Compactor().session("chat").compactions()) < 20


@pytest.mark.parametrize("mode", MODES)
def test_an_overflow_is_retried_and_the_frameworks_model_summarizes(
    harness: Harness, mode: str, provider: Provider
) -> None:
    provider.limit = 9_000
    provider.script = [*surveys(*range(16)), search("shelf 1 holds crate 41"), "Counted."]
    assert harness(RULE, mode=mode, window=50_000, summarizer=True) == "Counted."

    [refused] = [at for at, seen in enumerate(provider.seen) if seen.refused]
    assert "may be damp" in provider.seen[refused + 1].text
    assert "shelf 1 holds crate 41" in provider.seen[-1].last_result
    assert provider.summaries == 1
    assert foldmark.Compactor().session("chat").spend() != foldmark.Compactor().session("unused").spend()


@pytest.mark.parametrize("mode", MODES)
def test_reported_usage_brings_compaction_on(harness: Harness, mode: str, provider: Provider) -> None:
    provider.script = [*surveys(*range(9)), "Counted."]
    assert harness(RULE, mode=mode) == "Counted."
    assert max(seen.tokens for seen in provider.seen) <= WINDOW


def test_a_pin_set_during_a_compaction_is_in_its_record(harness: Harness, provider: Provider) -> None:
    def summarize(_: foldmark.Request) -> str:
        foldmark.Compactor().session("chat").pin("unit", "Count in dozens.")
        return HANDOVER

    provider.script = [*surveys(*range(9)), "Counted."]
    assert harness(RULE, compactor=foldmark.Compactor(summarizer=summarize)) == "Counted."
    assert "Count in dozens." in provider.seen[-1].text


def test_a_second_refusal_is_the_providers_error(harness: Harness, provider: Provider) -> None:
    provider.script = [*surveys(*range(12)), "Counted."]
    harness(RULE, window=50_000)
    provider.limit, provider.seen = 10, []
    with pytest.raises(Exception, match="exceeds the context window"):
        harness("Go on.", window=50_000)
    assert len(provider.seen) == 2


def test_a_refusal_that_compacting_cannot_mend_leaves_the_conversation_usable(
    harness: Harness, provider: Provider
) -> None:
    provider.limit = 10
    with pytest.raises(Exception, match="exceeds the context window"):
        harness(RULE)
    provider.limit, provider.script = WINDOW, ["Hello."]
    assert harness("Once more.") == "Hello."


@pytest.mark.parametrize("threads", [("alice", "bob"), (None, None)])
def test_two_conversations_share_no_archive(harness: Harness, threads: tuple[str, str], provider: Provider) -> None:
    for thread, own, other in zip(threads, [100, 200], [200, 100], strict=True):
        recalls = [search(f"shelf {shelf} holds crate 41") for shelf in (own, other)]
        provider.script = [*surveys(*range(own, own + 8)), *recalls, "Counted."]
        harness(RULE, thread=thread)
        assert f"{own} holds crate 41" in provider.seen[-2].last_result
        assert f"{other} holds crate 41" not in provider.seen[-1].last_result
    assert len(foldmark.Compactor().sessions()) == 2


def test_parallel_calls_a_huge_result_and_a_mistaken_recall(harness: Harness, provider: Provider) -> None:
    rounds = [[("survey", {"shelf": shelf, "crates": crates}) for shelf in range(3)] for crates in (50, 50, 3000, 50)]
    provider.script = [*rounds, [("history_read", {"handel": "abcdef"})], "Counted."]
    assert harness(RULE) == "Counted."

    assert "handle" in provider.seen[-1].last_result
    for seen in provider.seen:
        calls = [call["id"] for message in seen.messages for call in message.get("tool_calls") or []]
        calls += [item["call_id"] for item in seen.messages if item.get("type") == "function_call"]
        results = [
            it.get("tool_call_id") or it["call_id"] for it in seen.messages if "tool_call_id" in it or "output" in it
        ]
        assert calls == results
        assert seen.tokens <= WINDOW
    assert foldmark.Compactor().session("chat").search("shelf 2 holds crate 2999")
