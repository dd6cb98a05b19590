//! The user's words stand.

use foldmark::{ActionKind, Format, Origin};
use serde_json::json;

use crate::support::{Chat, builder, compact, record_of, session, source};

/// The heading under which `line` is quoted.
#[track_caller]
pub(crate) fn heading_over<'a>(record: &'a str, line: &str) -> &'a str {
    let (before, _) = record.split_once(line).unwrap_or_else(|| panic!("{line:?} is not in {record}"));
    let is_quote = |line: &&str| line.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['|', '+', '…']);
    before.lines().rev().find(|line| !is_quote(line)).unwrap()
}

#[test]
fn rules_need_no_keyword_and_keep_their_order() {
    let session = session();
    let chat = Chat::openai()
        .user("use pnpm")
        .assistant("OK.")
        .user("回答は日本語で")
        .assistant("はい。")
        .user("Fix the login page.");
    let record = chat.work(12).compacted(&session, 1_500).work(12).compacted(&session, 1_500).record();
    let places =
        ["| use pnpm\n", "| 回答は日本語で\n", "| Fix the login page.\n"].map(|line| record.find(line).unwrap());
    assert!(places.is_sorted());
}

#[test]
fn a_finished_request_is_history_once_the_task_has_changed() {
    let session = session();
    let chat = Chat::openai().user("Add a CSV export.").work(12).compacted(&session, 1_500);
    assert!(heading_over(&chat.record(), "Add a CSV").starts_with("User, the current request ["));

    let chat = chat.work(6).assistant("Added.").user("Now speed up the search.").compacted(&session, 1_500);
    assert!(heading_over(&chat.record(), "Add a CSV").starts_with("User ["));
    assert!(!chat.record().contains("User, the current request"));

    let record = chat.work(6).user("Drop that, fix the crash.").work(12).compacted(&session, 1_500).record();
    assert!(heading_over(&record, "Now speed up").contains("with no final reply"));
    assert!(heading_over(&record, "Drop that").starts_with("User, the current request ["));
}

#[test]
fn a_short_reply_keeps_what_it_answers_and_what_it_chose() {
    let offer =
        "I found three things.\n\n1. Drop the old index\n2. Add a cache\n3. Rewrite it all\n\nWhich shall I do?";
    let session = session();
    let chat = Chat::openai()
        .user("Review the query.")
        .assistant(offer)
        .user("yes to 1 and 2")
        .work(14)
        .compacted(&session, 1_800);
    assert!(
        chat.record()
            .contains("| 1. Drop the old index\n| 2. Add a cache\n| 3. Rewrite it all\n| Which shall I do?\nUser, the current request [")
    );

    let record = chat.assistant("Done.").user("Now write the changelog.").work(14).compacted(&session, 1_800).record();
    let places = ["| 1. Drop the old", "| 2. Add a cache", "| Which shall I do?", "| yes to 1 and 2"]
        .map(|line| record.find(line));
    assert!(places[0].is_some() && places.is_sorted(), "{record}");
}

#[test]
fn an_unanswered_question_is_kept_and_no_consent_is_made_up() {
    let chat = Chat::openai().user("Clean up.").work(14).assistant("May I drop the production table?");
    let result = compact(&session(), &chat, 1_000).transcript;
    assert_eq!(result.messages().last().unwrap().text(), "May I drop the production table?");
    assert!(record_of(&result).contains("no approval"));
}

#[test]
fn a_long_message_keeps_its_prose_and_condenses_what_was_pasted() {
    let log =
        |lines: std::ops::Range<usize>| lines.map(|n| format!("12:00:{n} INFO worker={n} ok\n")).collect::<String>();
    let request = format!(
        "The import breaks overnight.\n```\n{}error: disk quota exceeded\n{}```\nLeave the schema alone.",
        log(0..400),
        log(400..800)
    );
    let compaction = compact(&session(), &Chat::openai().user(&request).work(3), 1_500);
    let record = record_of(&compaction.transcript);
    for line in ["| The import breaks overnight.\n", "| error: disk quota exceeded\n", "| Leave the schema alone.\n"] {
        assert!(heading_over(&record, line).starts_with("User, the current request ["), "{record}");
    }
    assert_eq!(compaction.report.abridged_pins.len(), 1);
}

#[test]
fn a_long_request_stays_in_full_at_the_frontiers_cost() {
    let request: String =
        (0..55).map(|n| format!("Requirement {n}: the exporter handles case number {n} well.\n")).collect();
    let record = record_of(&compact(&session(), &Chat::openai().user(&request).work(12), 1_400).transcript);
    assert!(request.lines().all(|line| record.contains(line)));
}

#[test]
fn rules_outlast_chatter_and_the_record_says_where_the_rest_went() {
    let said = |n| {
        if n == 40 {
            "never touch the billing tables".to_owned()
        } else {
            format!("thanks, now look at ticket {n} please")
        }
    };
    let (session, chat) =
        (session(), (0..120).fold(Chat::openai(), |chat, n| chat.user(&said(n)).assistant("Looked.")).user("Go."));
    let compaction = compact(&session, &chat, 900);
    let record = record_of(&compaction.transcript);
    assert!(record.contains("| never touch the billing tables\n"));

    assert!(record.contains("did not fit here; the index lists them"));
    let (_, list) = record.split_once("index at [").unwrap();
    let list = session.archive().recall(&list.split(']').next().unwrap().parse().unwrap()).unwrap();
    let evicted = &compaction.report.evicted_pins;
    assert!(evicted.len() > 50 && evicted.iter().all(|handle| String::from_utf8_lossy(&list).contains(handle)));
}

#[test]
fn host_pins_and_the_plan_survive_until_they_are_revoked() {
    let session = session();
    session.pin("region", "Deploy to eu-west only.").unwrap();
    session.set_plan(Some("1. Migrate\n2. Deploy")).unwrap();
    let chat = Chat::openai().user("Go.").work(12).compacted(&session, 400).work(12).compacted(&session, 400);
    assert!(
        chat.record().contains("host\n| Deploy to eu-west only.\n")
            && chat.record().contains("| 1. Migrate\n| 2. Deploy\n")
    );

    assert!(session.revoke("region").unwrap() && !session.revoke("region").unwrap());
    session.set_plan(None).unwrap();
    assert!(!chat.work(12).compacted(&session, 400).record().contains("Deploy"));
}

#[test]
fn an_answer_through_a_tool_is_the_users() {
    let session = builder().tool("confirm", ActionKind::AskUser).build().session("test");
    let chat =
        Chat::new(Format::Anthropic).user("Set it up.").call("AskUserQuestion", json!({}), "Postgres, version 16");
    let record = chat.call("confirm", json!({}), "keep the old data").work(14).compacted(&session, 1_500).record();
    assert!(
        ["Postgres, version 16", "keep the old data"]
            .iter()
            .all(|said| heading_over(&record, said).starts_with("User, answering"))
    );
    assert!(heading_over(&record, "Set it up.").starts_with("User, the current request"));
}

#[test]
fn output_and_notes_in_the_users_role_are_not_the_request() {
    let step = |chat: Chat, n| {
        chat.assistant(&format!("```bash\ncat f{n}.rs\n```"))
            .user(&format!("<returncode>0</returncode>\n<output>\n{}</output>", source(n, 10)))
    };
    let chat = (0..12).fold(Chat::openai().user("<pr_description>\nFix the parser.\n</pr_description>"), step);
    let chat = (12..24).fold(chat.assistant("Hm.").user("<system-reminder>Use the todo list.</system-reminder>"), step);
    let record = record_of(&compact(&session(), &chat, 1_500).transcript);
    assert!(heading_over(&record, "Fix the parser.").starts_with("User, the current request"));
    assert!(record.matches("\nUser").count() == 1 && record.contains("Read or searched: f"), "{record}");
}

#[test]
fn the_host_can_say_that_user_role_messages_are_tool_output() {
    let session = builder().user_role(Origin::Tool).build().session("test");
    let mut transcript = foldmark::Transcript::from_messages(vec![
        foldmark::Message::user("Count the sheep.").with_origin(Origin::User),
    ]);
    for n in 0..20 {
        transcript.push(foldmark::Message::assistant("look"));
        transcript.push(foldmark::Message::user(source(n, 6)));
    }
    let record = record_of(&session.compact(&transcript, 900).unwrap().transcript);
    assert!(
        heading_over(&record, "Count the sheep.").starts_with("User, the current request")
            && record.matches("\nUser").count() == 1
    );
}

fn rules(count: usize) -> Vec<String> {
    (0..count)
        .map(|n| format!("Never change the handler for region {n} without a review of its rate limits."))
        .collect()
}

/// Steps that give the record next to nothing to say.
fn idle(chat: Chat, steps: usize) -> Chat {
    (0..steps).fold(chat, |chat, _| chat.call("wait", json!({}), &"all is well\n".repeat(60)))
}

#[test]
fn the_frontier_does_not_grow_at_the_cost_of_the_users_words() {
    let one_by_one = rules(60).iter().fold(Chat::openai(), |chat, rule| chat.user(rule).assistant("Noted."));
    for chat in [one_by_one.user("Go on."), Chat::openai().user(&rules(160).join("\n"))] {
        let report = compact(&session(), &idle(chat, 60), 8_000).report;
        assert_eq!((report.evicted_pins, report.abridged_pins), (vec![], vec![]));
    }
}

#[test]
fn a_long_task_stays_in_full_after_a_nod() {
    let task = rules(60);
    let chat = Chat::openai().user(&task.join("\n")).work(30).assistant("Half done.").user("continue").work(30);
    let record = chat.compacted(&session(), 5_000).record();
    assert!(task.iter().all(|rule| heading_over(&record, rule).starts_with("User")), "{record}");
}

#[test]
fn system_messages_under_one_heading_both_stay() {
    let policy = |rule: &str| json!({"role": "system", "content": format!("# Policy\n{rule}")});
    let chat = Chat::openai().user("Go.").work(1).raw(policy("Refund at most $50.")).work(1).raw(policy("Be brief."));
    let record = chat.work(20).compacted(&session(), 2_000).record();
    assert!(
        heading_over(&record, "Refund at most $50.").starts_with("Standing note") && record.contains("| Be brief.")
    );
}

#[test]
fn a_pinned_list_is_not_quoted_again() {
    let list: Vec<String> = rules(20).iter().map(|rule| format!("- {rule}")).collect();
    let record = Chat::openai().user(&list.join("\n")).too_large_to_keep().compacted(&session(), 2_000).record();
    assert_eq!(record.matches("region 7 ").count(), 1, "{record}");
}
