//! The account: what happened, in order, and what it keeps over a long session.

use serde_json::json;

use crate::pins::heading_over;
use crate::support::{Chat, compact, record_of, session};

fn record(chat: Chat, budget: usize) -> String {
    record_of(&compact(&session(), &chat.work(budget / 150), budget).transcript)
}

fn saying(chat: Chat, text: &str) -> Chat {
    let id = format!("said_{}", chat.messages.len());
    let call = json!({"id": id, "type": "function", "function": {"name": "list_files", "arguments": "{}"}});
    chat.raw(json!({"role": "assistant", "content": text, "tool_calls": [call]}))
        .raw(json!({"role": "tool", "tool_call_id": id, "content": "src"}))
}

/// Requests that share few words with each other.
fn errands(chat: Chat, numbers: std::ops::Range<usize>) -> Chat {
    let word =
        |n: usize| [n % 26, n / 26 % 26, n * 7 % 26, n * 11 % 26, 4].map(|letter| char::from(b'a' + letter as u8));
    let words = |n: usize| (0..9).map(|nth| String::from_iter(word(n * 9 + nth))).collect::<Vec<_>>().join(" ");
    numbers
        .fold(chat, |chat, n| chat.user(&format!("Rename {} in module {n}.", words(n))).work(1).assistant("Renamed."))
}

#[test]
fn findings_edits_and_runs_are_told_in_order_without_announcements() {
    let chat = saying(Chat::openai().user("Totals are off by a cent."), "Let me look at the billing module.");
    let chat =
        saying(chat.run("cargo test", 101, "test totals ... FAILED"), "Each line is rounded, so the errors add up.")
            .call(
                "edit_file",
                json!({"path": "src/sum.rs", "old_text": "sum(rounded)", "new_text": "round(sum_of_lines)"}),
                "ok",
            )
            .run("cargo test", 0, "test result: ok. 14 passed");
    let record = record(chat, 2_400);
    let told =
        ["| Totals are off", "Ran cargo test: failed", "| Each line is rounded", "+ round(sum_of_lines)", "14 passed"];
    let places = told.map(|line| record.find(line));
    assert!(places[0].is_some() && places.is_sorted() && !record.contains("Let me look"), "{record}");
}

#[test]
fn a_rule_is_never_shown_without_the_message_that_lifts_it() {
    let cases = [
        ("Always deploy after each merge.", "I take that back about deploying."),
        ("Nach jedem Merge bitte sofort deployen.", "Das mit dem Deployen gilt nun doch weniger."),
        ("每次合并之后都要部署。", "关于部署的话我收回。"),
        ("После слияния делай деплой.", "Про деплой я передумал."),
    ];
    for (rule, retraction) in cases {
        let (session, mut shown) = (session(), 0);
        let mut chat = errands(
            errands(Chat::openai().user(rule).assistant("OK."), 0..30).user(retraction).assistant("OK."),
            30..60,
        );
        for round in 2..6 {
            chat = chat.compacted(&session, 2_000);
            let record = chat.record();
            shown += usize::from(record.contains(rule));
            assert!(record.find(rule).is_none_or(|at| record.find(retraction) > Some(at)), "{record}");
            chat = errands(chat, round * 30..round * 30 + 30);
        }
        assert!(shown > 0, "{rule}");
    }
}

#[test]
fn a_standing_rule_outlasts_finished_requests() {
    let (session, mut chat) =
        (session(), errands(Chat::openai(), 0..3).user("Never push to the release branch.").assistant("OK."));
    for round in 0..25 {
        let review = |chat: Chat, n| {
            chat.user(&format!("Review commit {round}a{n}f. Do not make changes.")).work(3).assistant("Fine.")
        };
        let compaction = compact(&session, &(0..8).fold(chat.clone(), review), 2_000);
        assert!(compaction.report.bands.pinned < 2_000 * 2 / 5, "{}", record_of(&compaction.transcript));
        chat = (0..8).fold(chat, review).adopt(&compaction.transcript);
    }
    assert!(chat.record().contains("| Never push to the release branch.\n"));
}

#[test]
fn a_claim_is_not_shown_without_its_retraction() {
    let (claim, retraction) =
        ("The connection pool leaks sockets under load.", "I was wrong about the pool: it leaks nothing.");
    let chat = saying(saying(Chat::openai().user("Find the leak."), claim).work(9), retraction).work(9);
    let records = [450, 500, 550, 600, 700, 1_500].map(|budget| record(chat.clone(), budget));
    assert!(records.iter().all(|record| record.find(claim).is_none_or(|at| record.find(retraction) > Some(at))));
    assert!(records[5].contains(retraction));
}

#[test]
fn a_repeated_message_is_shown_once() {
    let step = |chat: Chat, n| chat.assistant(&format!("Part {n} is done. Go on?")).user("commit and continue").work(2);
    assert_eq!(
        record((0..9).fold(Chat::openai().user("Port the parser."), step), 3_000)
            .matches("commit and continue")
            .count(),
        1
    );
}

#[test]
fn a_choice_keeps_the_option_that_it_chose() {
    let offer = "There are three ways.\n\na) Lock the table\nb) Queue the writes\nc) Shard by tenant\n\nWhich one?";
    let chat =
        errands(Chat::openai().user("Writes collide.").assistant(offer).user("c").work(2).assistant("Done."), 0..12);
    let record = record(chat, 2_000);
    let places = ["| c) Shard by tenant\n", "| Which one?\n", "| c\n"].map(|line| record.find(line));
    assert!(places[0].is_some() && places.is_sorted(), "{record}");
}

#[test]
fn several_people_stay_apart() {
    let said = |name, text| json!({"role": "user", "name": name, "content": text});
    let record = record(Chat::openai().raw(said("ops", "Ship it.")).raw(said("legal", "Not before Friday.")), 1_500);
    assert!(
        heading_over(&record, "Ship it.").contains("\"ops\"")
            && heading_over(&record, "Not before").contains("\"legal\"")
    );
}

#[test]
fn a_subagents_verdict_and_a_side_effects_receipt_stay() {
    let chat = Chat::openai()
        .user("Review it, then tell the team.")
        .call(
            "Task",
            json!({"description": "Review the diff", "prompt": "Review", "subagent_type": "reviewer"}),
            "The retry loop never ends.",
        )
        .run("gh pr create --fill", 0, "https://git.example.test/shop/app/pull/94")
        .call("message", json!({"action": "send", "text": "It is up."}), r#"{"ok": true, "message_id": "m_5521"}"#);
    let record = record(chat, 2_000);
    assert!(heading_over(&record, "The retry loop never ends.").starts_with("Report of"), "{record}");
    assert!(record.contains("shop/app/pull/94") && record.contains("m_5521"), "{record}");
}

#[test]
fn the_index_tells_edits_of_one_deep_file_apart() {
    let path = "/home/someone/projects/shop/services/billing/internal/invoices/render/totals.go";
    let edit =
        |chat: Chat, new: &str| chat.call("edit_file", json!({"path": path, "old_text": "x", "new_text": new}), "ok");
    let session = session();
    compact(
        &session,
        &edit(edit(Chat::openai().user("Go."), "rounded := round(sum)"), "total := sum + tax").work(12),
        1_200,
    );
    let steps = session.recall_tools().call("history_steps", "{}");
    assert!(
        ["totals.go (+ rounded := round(sum))", "totals.go (+ total := sum + tax)"]
            .iter()
            .all(|line| steps.text().contains(line))
    );
}

#[test]
fn a_command_that_changes_a_file_is_shown_as_it_was_typed() {
    let record = record(Chat::openai().user("Undo the rename.").run("sed -i s/total/sum/ src/bill.rs", 0, ""), 2_400);
    assert!(record.contains("src/bill.rs (last by `sed -i s/total/sum/ src/bill.rs`)"), "{record}");
    assert!(!record.contains("Edited src/bill.rs"), "{record}");
}

#[test]
fn a_short_output_is_shown_whole_and_a_long_one_gives_no_verdict() {
    let listing: String = (0..40).map(|n| format!("row {n}\n")).collect();
    let chat = Chat::openai().user("Which versions are live?").run("./versions", 0, "api 4.2\nweb 7.0\nworker 1.9");
    let record = record(chat.run("./dump", 0, &listing), 2_400);
    assert!(["api 4.2", "web 7.0", "worker 1.9"].iter().all(|line| record.contains(line)), "{record}");
    assert!(!record.contains("row 39"), "{record}");
}

#[test]
fn the_rules_of_a_guide_for_contributors_stay() {
    let history: String =
        (0..60).map(|n| format!("The project began in year {n} as a small experiment.\n\n")).collect();
    let guide = format!("{history}Never commit generated files.\n");
    let record =
        record(Chat::openai().user("Add a flag.").call("read_file", json!({"path": "AGENTS.md"}), &guide), 2_400);
    assert!(record.contains("Never commit generated files."), "{record}");
}

#[test]
fn a_failure_that_is_printed_as_json_is_told_by_its_error_field() {
    let fields: String = (0..6).map(|n| format!("\t\"Field{n}\": \"value\",\n")).collect();
    let printed = format!("{{\n{fields}\t\"Error\": \"no revision v9\",\n{fields}\t\"Sum\": \"abc\"\n}}");
    let chat = Chat::openai().user("Bump the parser.").run("./fetch v9", 1, &printed).run("./show v8", 0, &printed);
    let record = record(chat, 2_400);
    let account = record.split("# Code in view").next().unwrap();
    assert!(account.matches("no revision v9").count() == 1 && !account.contains("\"Sum\""), "{record}");
}

#[test]
fn a_line_of_a_diff_is_shown_under_its_own_file() {
    let part = |n: usize| {
        let new = if n == 3 { "/dev/null".to_owned() } else { format!("b/src/part{n}.rs") };
        let sign = if n == 3 { '-' } else { '+' };
        let lines: String =
            (0..30).map(|m| format!("{sign}fn part{n}_step{m}(queue_{m}: &Queue) -> Status {{}}\n")).collect();
        format!(
            "diff --git a/src/part{n}.rs b/src/part{n}.rs\nindex 1a2b3c4..5d6e7f8 100644\n--- a/src/part{n}.rs\n+++ {new}\n{lines}"
        )
    };
    let chat = Chat::openai().user("Review it.").run("git diff main", 0, &(0..8).map(part).collect::<String>());
    let (session, mut chat) = (session(), saying(chat, "part3_step7, part5_step20 and part6_step2 look odd."));
    for _ in 0..2 {
        chat = (0..12).fold(chat, |chat, _| saying(chat, &"Let me go on. ".repeat(60))).compacted(&session, 2_000);
        let (record, mut file, mut shown) = (chat.record(), None, 0);
        for line in record.lines() {
            let number = |after: &str| line.split_once(after).and_then(|(_, rest)| rest.chars().next());
            file = number("/src/part").or(file);
            shown += usize::from(number("fn part").inspect(|part| assert_eq!(Some(*part), file, "{record}")).is_some());
        }
        let declared = record.lines().filter(|line| line.starts_with("Declares ")).collect::<String>();
        assert!(shown > 8 && !record.contains("1a2b3c4") && !declared.contains("part3_"), "{record}");
    }
}

#[test]
fn a_script_that_reports_a_failure_and_exits_with_0_is_told_by_that_line() {
    let rows: String = (0..30).map(|n| format!("row {n}\n")).collect();
    let chat = Chat::openai().user("Try it.").run("./try", 0, &format!("{rows}FAILED (errors=1)\nCleaning up"));
    let record = record(chat, 2_400);
    assert!(heading_over(&record, "FAILED (errors=1)").starts_with("Ran ./try ["), "{record}");
}

#[test]
fn a_go_tests_failure_is_told_by_its_unmet_expectation() {
    let printed = "=== RUN   TestSum\n    sum_test.go:12: got 3, want 4\n    sum_test.go:20: all steps done\n\
        --- FAIL: TestSum (0.01s)\nFAIL\nFAIL\tshop/sum\t0.1s";
    let record = record(Chat::openai().user("Test it.").run("go test -v ./sum", 1, printed), 2_400);
    let state = record.split("# Code in view").next().unwrap();
    assert!(state.contains("got 3, want 4") && !state.contains("all steps done"), "{record}");
}

#[test]
fn a_post_to_an_api_has_its_receipt_and_a_query_or_a_refusal_has_none() {
    let told = |command: &str, status, answer: &str| {
        record(Chat::openai().user("Reply.").run(command, status, answer), 2_400).contains("Done, with the receipt")
    };
    let (post, made) = ("gh api repos/o/r/pulls/7/comments -f body=Fixed", r#"{"id":90210,"body":"Fixed"}"#);
    assert!(told(post, 0, made));
    assert!(!told(post, 1, r#"{"message":"Not Found","documentation_url":"https://example.org/1"}"#));
    assert!(!told("gh api repos/o/r/pulls/7", 0, made) && !told("gh api -X GET search/issues -f q=a", 0, made));
}

#[test]
fn subagents_that_have_no_description_go_by_their_briefs() {
    let asked = |chat: Chat, (brief, report): (&str, &str)| {
        chat.call("run_agent", json!({"model": "small", "fork_context": true, "message": brief.repeat(9)}), report)
    };
    let briefs = [("Audit the parser. ", "The lexer drops tabs."), ("Audit the cache. ", "Entries never expire.")];
    let record = record(briefs.into_iter().fold(Chat::openai().user("Review it."), asked), 2_400);
    assert!(briefs.iter().all(|(brief, report)| heading_over(&record, report).contains(brief)), "{record}");
}

#[test]
fn an_edit_is_never_shown_as_its_old_text_was() {
    let lines = [
        "    open_the_ledger(first_account);",
        "    lock_the_ledger(all_accounts);",
        "    close_the_ledger(last_account);",
    ];
    let edit = json!({"path": "src/books.rs", "old_string": format!("{}\n{}", lines[0], lines[2]), "replace": lines.join("\n")});
    let record = record(Chat::openai().user("Lock it.").call("Edit", edit, "ok"), 2_400);
    let shown: Vec<&str> = record.lines().collect();
    assert!(lines.iter().all(|line| record.contains(line)), "{record}");
    assert!(!shown.windows(2).any(|pair| pair[0].contains(lines[0]) && pair[1].contains(lines[2])), "{record}");
}

#[test]
fn no_part_of_a_long_message_is_shown_without_its_opening() {
    let proposal: String =
        (0..200).map(|n| format!("Always buffer the queue_{n} before shard {} is written.\n", n * 7)).collect();
    let chat =
        Chat::openai().user(&format!("what about this:\n{proposal}")).assistant("No.").user("Fix the totals instead.");
    let record = record(chat, 2_400);
    assert!(record.contains("| what about this:") && record.contains("Always buffer"), "{record}");
}

#[test]
fn of_a_log_that_the_user_pasted_its_error_stays() {
    let steps: String = (0..300).map(|n| format!("[deploy] copied shard_{n} to the standby region\n")).collect();
    let pasted =
        format!("why does this stop?\n{steps}    error: quota exceeded for bucket_7\n[deploy] ERROR task failed");
    let chat = errands(Chat::openai().user(&pasted).assistant("The bucket is full."), 0..12);
    let record = record(chat, 2_000);
    assert!(record.contains("quota exceeded for bucket_7"), "{record}");
}
