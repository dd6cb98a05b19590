use foldmark_packets::{Outcome, PinKind, Provenance, Wording, latest_request, packets};
use foldmark_transcript::{Format, Message, Origin};
use serde_json::json;

use crate::support::{read, step};

fn said(messages: &[Message], provenance: &Provenance) -> Vec<(Origin, String)> {
    let packets = packets(messages, provenance, &[]);
    let sources = packets.iter().flat_map(|packet| packet.sources());
    sources
        .filter(|source| source.origin != Origin::Assistant)
        .map(|source| (source.origin, source.text().trim().to_owned()))
        .collect()
}

fn origins(messages: &[Message]) -> Vec<Origin> {
    said(messages, &Provenance::default()).into_iter().map(|(origin, _)| origin).collect()
}

#[test]
fn a_note_and_a_persons_words_in_one_message_are_told_apart() {
    let said =
        said(&[Message::user("<system-reminder>Be careful.</system-reminder>\nuse pnpm")], &Provenance::default());
    assert_eq!(said[0].0, Origin::Harness);
    assert_eq!(said[1], (Origin::User, "use pnpm".to_owned()));
}

#[test]
fn a_task_may_start_with_a_tag_or_mention_one() {
    for text in [
        "<pr_description>Fix it.</pr_description>",
        "Strip <system-reminder>x</system-reminder> tags.",
        "<skill> is unclosed",
    ] {
        assert_eq!(origins(&[Message::user(text)]), [Origin::User], "{text}");
    }
}

#[test]
fn the_arguments_of_a_slash_command_are_the_users() {
    let message = Message::user("<command-name>/review</command-name>\n<command-args>only the parser</command-args>");
    assert!(said(&[message], &Provenance::default()).contains(&(Origin::User, "only the parser".to_owned())));
}

#[test]
fn output_follows_a_written_command_but_a_remark_is_a_persons() {
    let command = || Message::assistant("```bash\nls\n```");
    let messages = [
        command(),
        Message::user("Observation: a.rs"),
        command(),
        Message::user("a\nb\nc\nd"),
        command(),
        Message::user("stop, wrong folder"),
    ];
    assert_eq!(origins(&messages), [Origin::Tool, Origin::User, Origin::User]);
    assert_eq!(origins(&[Message::user("Observation: the page is blank")]), [Origin::User]);
}

#[test]
fn a_stated_origin_beats_the_default_which_beats_the_guess() {
    let output = || Message::user("<returncode>0</returncode>");
    let trusting = Provenance::default().with_user_role(Origin::User);
    let said = said(&[output(), output().with_origin(Origin::Harness)], &trusting);
    assert_eq!([said[0].0, said[1].0], [Origin::User, Origin::Harness]);
}

#[test]
fn an_observation_follows_a_call_in_any_notation() {
    let reply = |prompt: &str| origins(&[Message::assistant(prompt), Message::user("Observation: 4")]);
    let calls = [
        "Action: add\nAction Input: 2",
        "```py\nadd(2)\n```<end_code>",
        "<code>\nadd(2)",
        "<add>2</add>",
        "<function=add>",
    ];
    calls.into_iter().for_each(|call| assert_eq!(reply(call), [Origin::Tool], "{call}"));
    assert_eq!(reply("What do you see?"), [Origin::User]);
}

#[test]
fn a_person_may_start_as_a_harness_does() {
    for text in ["Exit code 2 again. Use cmake.", "Tool call errors are too vague.", "The last command was wrong."] {
        assert_eq!(origins(&[Message::assistant("```bash\nmake\n```"), Message::user(text)]), [Origin::User], "{text}");
    }
}

#[test]
fn a_bracketed_note_ends_at_its_bracket() {
    let said = said(&[Message::user("[Request interrupted by user]\n\nDo billing.")], &Provenance::default());
    assert_eq!((said[0].0, &said[1]), (Origin::Harness, &(Origin::User, "Do billing.".to_owned())));
}

#[test]
fn an_automatic_nudge_is_a_note() {
    let nudge = "Please continue working on the task on whatever approach you think is suitable.\nNever ask for help.";
    assert_eq!(origins(&[Message::user(nudge)]), [Origin::Harness]);
}

#[test]
fn a_tag_within_a_result_is_the_users_only_where_the_harness_puts_it() {
    let reply = |tool: &str, text: &str| {
        origins(&[Message::assistant(format!("<{tool}></{tool}>")), Message::user(format!("[{tool}] Result:\n{text}"))])
    };
    assert!(reply("ask_followup_question", "<answer>\nno\n</answer>").contains(&Origin::User));
    assert!(reply("read_file", "The user provided feedback:\n<feedback>\nno\n</feedback>").contains(&Origin::User));
    assert_eq!(reply("read_file", "<quiz>\n<answer>no</answer>\n</quiz>"), [Origin::Tool]);
}

#[test]
fn a_person_may_write_about_a_tag_for_output() {
    for text in ["<tool_result> is the tag I want", "<observation>x</observation> should be printed, not logged."] {
        assert_eq!(origins(&[Message::assistant("Which?"), Message::user(text)]), [Origin::User], "{text}");
    }
}

#[test]
fn a_text_under_a_heading_answers_a_native_call() {
    let [call, _] = step("read_file", json!({"path": "a.py"}), "");
    let packets = read(&[call, Message::user("[read_file for 'a.py'] Result:\nimport os")]);
    assert!(packets.len() == 1 && packets[0].said.is_empty() && !packets[0].held);
    assert_eq!(packets[0].acts[0].result.as_ref().unwrap().text(), "import os");
}

#[test]
fn an_answer_through_a_tool_is_the_users_without_its_wrapping() {
    let wrapped = r#"User has answered your questions: "Which?"="B". You can now continue with the answers in mind."#;
    for (tool, result, words) in [
        ("clarify", "Invalid ones", "Invalid ones"),
        ("human_input", "B", "B"),
        ("AskUserQuestion", wrapped, r#""Which?"="B""#),
    ] {
        let packet = read(&step(tool, json!({}), result)).remove(0);
        assert_eq!((packet.said[0].text(), packet.kind_of(&packet.said[0])), (words, Some(PinKind::Answer)));
    }
}

#[test]
fn a_slash_command_is_the_request_and_its_template_is_not() {
    let command = Message::user("<command-message>tidy</command-message>\n<command-name>/tidy</command-name>");
    assert_eq!(latest_request(&read(&[command, Message::user("Review all files.")])), Some((0, "/tidy".to_owned())));
    let local = Message::user("<command-name>/clear</command-name>\n<command-message>clear</command-message>");
    assert_eq!(latest_request(&read(&[local, Message::user("Go on.")])), Some((1, "Go on.".to_owned())));
}

#[test]
fn people_are_told_apart_by_name() {
    let message =
        Message::from_json(Format::OpenAiChat, r#"{"role":"user","name":"Zo\u00eb","content":"Hi"}"#).unwrap();
    let packets = read(&[message, Message::user("Hi")]);
    assert_eq!([packets[0].said[0].speaker(), packets[1].said[0].speaker()], [Some("Zoë"), None]);
}

#[test]
fn a_note_that_is_sent_again_shares_its_key() {
    let note = |folder| Message::user(format!("<environment_context>\n{folder}\n</environment_context>"));
    let packets = read(&[note("/a"), note("/b"), Message::user("<turn_aborted>x</turn_aborted>")]);
    let keys: Vec<_> = packets.iter().map(|packet| packet.said[0].renews()).collect();
    assert!(keys[0].is_some() && keys[0] == keys[1] && keys[2].is_none(), "{keys:?}");
}

#[test]
fn a_host_adds_its_own_wordings_in_any_order() {
    let added =
        [(Wording::NoteTag, "notice"), (Wording::Denial, "Vetoed"), (Wording::Denial, "Barred"), (Wording::Note, "")];
    let with = |provenance: Provenance, (wording, text): (Wording, &str)| provenance.with_wording(wording, text);
    let provenance = added.into_iter().fold(Provenance::default(), with);
    assert_eq!(said(&[Message::user("<notice>x</notice>\nGo")], &provenance)[1], (Origin::User, "Go".to_owned()));
    assert_eq!(packets(&step("deploy", json!({}), "Vetoed."), &provenance, &[])[0].acts[0].outcome, Outcome::Denied);
    let reversed = added.into_iter().rev().fold(Provenance::default(), with);
    let form = r#"{"tools":{},"user_role":null,"wordings":{"note_tag":["notice"],"denial":["Barred","Vetoed"]}}"#;
    assert_eq!([provenance, reversed].map(|it| serde_json::to_string(&it).unwrap()), [form, form]);
}
