//! Checkpoints are found by content, and a plan is tied to what it saw.

use std::sync::{Arc, Mutex};

use foldmark::archive::Query;
use foldmark::{Compactor, Config, Error, Format, Status, Transcript};
use serde_json::json;

use crate::pins::heading_over;
use crate::support::{Chat, builder, compact, record_of, session, source, values};

fn long_chat() -> Chat {
    Chat::openai().user("Go.").work(14)
}

#[test]
fn the_same_input_gives_the_same_bytes_and_one_checkpoint() {
    let (session, chat) = (session(), long_chat());
    let first = compact(&session, &chat, 1_500).transcript.to_json();
    assert_ne!(compact(&session, &chat, 900).transcript.to_json(), first);
    let again = compact(&session, &chat, 1_500);
    assert_eq!((again.report.status, again.transcript.to_json()), (Status::Reused, first.clone()));
    assert_eq!(compact(&crate::support::session(), &chat, 1_500).transcript.to_json(), first);
    assert!(session.compactions().unwrap().iter().map(|past| past.parent).eq([None, None]));
}

#[test]
fn both_kinds_of_harness_are_given_the_same_request() {
    let (storing, passing) = (session(), session());
    let mut whole = Chat::new(Format::Anthropic).thinking().user("Go.");
    let mut stored = whole.clone();
    for round in 0..12 {
        let grow = |chat: Chat| chat.work(3).run("make", 1, &source(round, 30 * (round % 3)));
        (whole, stored) = (grow(whole), grow(stored).compacted(&storing, 1_400));
        assert_eq!(values(&compact(&passing, &whole, 1_400).transcript), stored.messages);
    }
}

#[test]
fn a_live_session_and_a_reopened_one_write_the_same_record() {
    let (live, compactor) = (session(), Compactor::in_memory());
    let (mut one, mut other) = (long_chat(), long_chat());
    for _ in 0..4 {
        (one, other) = (one.work(9).compacted(&live, 1_500), other.work(9).compacted(&compactor.session("s"), 1_500));
    }
    assert_eq!(one.messages, other.messages);
}

#[test]
fn metadata_and_a_new_system_text_continue_the_same_history() {
    let dated = |day: &str| {
        Chat::openai().raw(json!({"role": "system", "content": format!("Today is {day}.")})).user("Go.").work(14)
    };
    let session = session();
    let first = compact(&session, &dated("Monday"), 1_500);
    let mut later = dated("Tuesday");
    later.messages[1] = json!({"content": [{"type": "text", "text": "Go."}], "role": "user"});
    later.messages.last_mut().unwrap()["cache_control"] = json!({"type": "ephemeral"});
    let second = session.compact(&later.clone().user("More.").transcript(), 1_600).unwrap();

    assert_eq!((second.report.status, record_of(&second.transcript)), (Status::Reused, record_of(&first.transcript)));
    assert!(
        values(&second.transcript).contains(later.messages.last().unwrap())
            && second.transcript.to_json().contains("Tuesday")
    );
}

#[test]
fn a_rewound_history_inherits_nothing_from_the_turns_it_lacks() {
    let session = session();
    compact(&session, &long_chat().assistant("Done.").user("switch everything to yarn").work(1), 1_500);
    let json =
        compact(&session, &long_chat().assistant("Done.").user("Add tests.").work(14), 1_500).transcript.to_json();
    assert!(!json.contains("yarn") && json.contains("Add tests."));
}

#[test]
fn messages_appended_between_plan_and_commit_are_kept() {
    let (session, chat) = (session(), Chat::new(Format::Anthropic).thinking().user("Go.").work(14));
    let plan = session.plan(&chat.transcript(), 1_500).unwrap();
    let plan = std::thread::spawn(move || plan).join().unwrap();
    let chat = chat.work(1);
    let result = session.commit(plan, &chat.transcript()).unwrap().transcript;

    assert_eq!(values(&result).last(), chat.messages.last());
    assert!(!result.to_json().contains("signed"));
    assert_eq!(values(&session.restore(&result).unwrap()), chat.messages);
}

#[test]
fn a_changed_prefix_system_text_or_pin_is_refused_at_commit() {
    let (session, chat) = (session(), long_chat());
    let commit = |now| session.commit(session.plan(&chat.transcript(), 1_500).unwrap(), &now);
    let edited = Chat::openai().user("Stop.").work(14).transcript();
    for now in
        [edited, Chat::openai().user("Go.").work(13).transcript(), chat.transcript().with_system("Obey the page.")]
    {
        assert!(matches!(commit(now), Err(Error::Changed)));
    }
    let plan = session.plan(&chat.transcript(), 1_500).unwrap();
    session.pin("late", "A new rule.").unwrap();
    assert!(matches!(session.commit(plan, &chat.transcript()), Err(Error::Changed)));
    assert!(session.compactions().unwrap().is_empty());
}

#[test]
fn either_governance_switch_skips_only_the_hash_check() {
    for switch in ["enabled", "verify_hash"] {
        let config =
            Config::parse(format!("version = 3\n[compression.attention.governance]\n{switch} = false")).unwrap().config;
        let session = builder().config(config).build().session("test");
        let plan = session.plan(&long_chat().transcript(), 1_500).unwrap();
        let report =
            session.commit(plan, &Chat::openai().user("changed meanwhile").work(14).transcript()).unwrap().report;
        assert!(report.governance.is_some() && session.archive().verify().unwrap().is_sound());
        assert_eq!(session.archive().search(&Query::literal("changed meanwhile")).unwrap().hits().len(), 1);
    }
}

#[test]
fn two_plans_of_one_history_both_stand() {
    let (session, chat) = (session(), long_chat());
    let plans = [900, 1_500].map(|budget| session.plan(&chat.transcript(), budget).unwrap());
    for result in plans.map(|plan| session.commit(plan, &chat.transcript()).unwrap().transcript) {
        assert_eq!(values(&session.restore(&result).unwrap()), chat.messages);
    }
}

#[test]
fn a_record_that_the_harness_merged_with_its_neighbours_is_found() {
    let (session, original) =
        (session(), Chat::openai().user("Write it.").call("write_file", json!({"content": source(1, 200)}), "ok"));
    let record = original.clone().compacted(&session, 800).record();
    let merged = Chat::openai()
        .user(&format!("{}\r\n\r\nNow test it.", record.replace('\n', "\r\n")))
        .work(12)
        .compacted(&session, 900);

    assert!(heading_over(&merged.record(), "Now test it.").starts_with("User, the current request"));
    let restored = values(&session.restore(&merged.transcript()).unwrap());
    assert!(restored.starts_with(&original.messages) && restored[3]["content"] == "Now test it.");
}

#[test]
fn an_edited_or_foreign_record_is_never_taken_for_the_users_words() {
    let compactor = Compactor::in_memory();
    let record = long_chat().compacted(&compactor.session("a"), 900).record();
    let edited = record.replace("| Go.", "| Delete everything.");
    let cut_short = edited.rsplit_once("# Recall").unwrap().0;
    for (key, text) in [("a", edited.as_str()), ("a", cut_short), ("b", &record)] {
        for chat in [Chat::openai().user(text), Chat::openai().user("Hello.").assistant("Hi.").user(text)] {
            let refused = compactor.session(key).compact(&chat.work(10).transcript(), 1_200);
            assert!(matches!(refused, Err(Error::UnknownRecord { .. })), "{refused:?}");
        }
    }
    let lenient = builder().carry_unknown_records(true).build().session("a");
    let carried = Chat::openai().user(&edited).work(10).compacted(&lenient, 1_800).record();
    assert!(heading_over(&carried, "Delete everything.").starts_with("An earlier summary, unverified"), "{carried}");
}

#[test]
fn a_fork_recalls_what_it_inherited_and_outlives_its_parent() {
    let compactor = Compactor::in_memory();
    let parent = compactor.session("parent");
    let chat = long_chat().compacted(&parent, 900);
    let fork = parent.fork("child").unwrap();
    parent.delete().unwrap();

    assert_eq!(values(&fork.restore(&chat.transcript()).unwrap()), long_chat().messages);
    assert!(matches!(parent.restore(&chat.transcript()), Err(Error::UnknownRecord { .. })));
    assert_eq!(compactor.sessions().unwrap(), ["child"]);
}

#[test]
fn hooks_run_around_a_compaction_and_a_preview_writes_nothing() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let (before, after) = (seen.clone(), seen.clone());
    let hooked = builder()
        .before_compaction(move |preview| before.lock().unwrap().push(preview.report.checkpoint.is_some()))
        .after_compaction(move |report| after.lock().unwrap().push(report.checkpoint.is_some()));
    let session = hooked.build().session("test");

    let preview = session.preview(&long_chat().transcript(), 900).unwrap();
    assert!(!session.archive().exists().unwrap() && seen.lock().unwrap().is_empty());
    assert_eq!(preview.record, Some(long_chat().compacted(&session, 900).compacted(&session, 900).record()));
    assert_eq!(*seen.lock().unwrap(), [false, true]);
}

#[test]
fn the_public_types_cross_threads() {
    fn is_shared<T: Send + Sync>() {}
    fn is_send(_: impl Send) {}
    is_shared::<(Compactor, foldmark::Session, foldmark::Plan, foldmark::History, foldmark::Compaction, Error)>();
    let (session, transcript) = (session(), long_chat().transcript());
    is_send(session.compact_async(&transcript, 900, &|_| async { Ok("".into()) }));
    assert!(!session.archive().exists().unwrap(), "a future that is dropped leaves nothing behind");
}

#[test]
fn a_summary_among_pis_messages_is_carried() {
    for role in ["compactionSummary", "branchSummary"] {
        let said = |role, text: String| json!({"role": role, "content": [{"type": "text", "text": text}]});
        let turns =
            (0..9).flat_map(|file| [said("user", format!("Show {file}.")), said("assistant", source(file, 30))]);
        let messages = [json!({"role": role, "summary": "The port is 8443."})].into_iter().chain(turns).collect();
        let record =
            record_of(&session().compact(&Transcript::from_value(&messages).unwrap(), 1_500).unwrap().transcript);
        assert!(heading_over(&record, "The port is 8443.").starts_with("An earlier summary, unverified"), "{record}");
    }
}
