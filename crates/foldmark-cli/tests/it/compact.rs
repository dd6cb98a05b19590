//! `compact`, and the commands that get things back.

use std::fs;

use serde_json::json;

use crate::support::{Scratch, json, sample};

#[test]
fn what_is_compacted_can_be_searched_recalled_verified_and_restored() {
    let scratch = Scratch::new();
    let compacted = scratch.run("compact chat.json --budget 1500 --report report.json").ok();
    let report = json(fs::read(scratch.path("report.json")).unwrap());
    assert!(report["status"] == "compacted" && report["tokens_after"].as_u64().unwrap() <= 1_500);
    assert_eq!(fs::read(scratch.path("chat.json")).unwrap(), sample());

    let hit = scratch.run("search RENEWAL_MARGIN --limit 1").ok();
    let (place, line) = hit.split_once(": ").unwrap();
    assert_eq!(scratch.run(&format!("recall {place}")).ok(), line);
    assert!(scratch.run("verify").ok().contains("default"));

    let mut grown = json(compacted);
    let mut original = json(sample());
    for list in [&mut grown, &mut original] {
        list.as_array_mut().unwrap().push(json!({"role": "assistant", "content": "Appended since."}));
    }
    scratch.run("gc").ok();
    assert_eq!(json(scratch.feed("restore -", grown.to_string()).ok()), original);
}

#[test]
fn a_transcript_that_fits_is_printed_unchanged_and_no_store_is_made() {
    let scratch = Scratch::new();
    assert_eq!(json(scratch.run("compact chat.json --budget 100000").ok()), json(sample()));
    assert_eq!(json(scratch.run("compact chat.json --model gpt-5").ok()), json(sample()));
    assert!(scratch.run("compact chat.json --budget 1000 --preview").ok().starts_with("<history "));
    assert!(!scratch.path(".foldmark").exists());
}

#[test]
fn a_model_and_a_config_decide_when_there_is_no_budget() {
    let scratch = Scratch::new();
    scratch.write("foldmark.toml", "version = 3\n[models.tiny]\nwindow = 10000\n");
    assert!(scratch.run("compact chat.json --model tiny --config foldmark.toml").ok().contains("<history "));
    assert!(scratch.run("compact chat.json --model mystery --session other").stderr.contains("\"mystery\" is unknown"));
}

#[test]
fn a_file_saved_in_another_way_gives_the_clean_result() {
    let scratch = Scratch::new();
    let clean = json(scratch.run("compact chat.json --budget 1500").ok());
    let text = String::from_utf8(sample()).unwrap();
    let utf16: Vec<u8> = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for (nth, bytes) in [format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16].into_iter().enumerate()
    {
        assert_eq!(json(scratch.feed(&format!("compact - --budget 1500 --session {nth}"), bytes).ok()), clean);
    }
    let lines: String = json(sample()).as_array().unwrap().iter().map(|message| format!("{message}\r\n\r\n")).collect();
    let printed = scratch.feed("compact - --budget 1500 --session lines", lines).ok();
    assert_eq!(printed.lines().count(), clean.as_array().unwrap().len());
}

#[test]
fn bad_input_is_named_with_its_place_and_cause() {
    let scratch = Scratch::new();
    scratch.write("broken.json", "[{\"role\": \"user\",\n \"content\": }]");
    scratch.write("other.json", "{\"rows\": [1, 2]}");
    scratch.write("deep.json", "[".repeat(100_000));
    scratch.run("compact broken.json --budget 100").fails(2, &["broken.json", "line 2"]);
    scratch.run("compact other.json --budget 100").fails(2, &["other.json", "messages"]);
    scratch.run("compact deep.json --budget 100").fails(2, &["deep.json", "256"]);
    scratch.run("compact absent.json --budget 100").fails(2, &["cannot read absent.json"]);
    scratch.run("compact chat.json").fails(2, &["--budget"]);
    scratch.run("compact chat.json --budget 900 --report chat.json").fails(2, &["never modified"]);
    scratch.run("search token").fails(2, &["no session \"default\""]);
}

#[test]
fn input_past_the_size_limit_is_refused_without_being_read() {
    let scratch = Scratch::new();
    fs::File::create(scratch.path("huge.json")).unwrap().set_len((1 << 30) + 1).unwrap();
    scratch.run("compact huge.json --budget 100").fails(2, &["huge.json", "1 GiB"]);
}

#[test]
fn a_budget_that_cannot_be_met_has_its_own_status() {
    Scratch::new().run("compact chat.json --budget 20").fails(3, &["cannot fit 20 tokens"]);
}

#[test]
fn an_unwritable_store_fails_before_anything_is_printed() {
    Scratch::new().run("compact chat.json --budget 1500 --store chat.json/store").fails(1, &["chat.json/store"]);
}

#[test]
fn handles_and_records_do_not_cross_sessions() {
    let scratch = Scratch::new();
    let compacted = scratch.run("compact chat.json --budget 1500 --session ../a").ok();
    let hit = scratch.run("search RENEWAL_MARGIN --session ../a").ok();
    scratch.feed("condense - --session b", "other output").ok();
    scratch
        .run(&format!("recall {} --session b", hit.split(':').next().unwrap()))
        .fails(2, &["nothing in this session"]);
    scratch.feed("restore - --session b", compacted).fails(2, &["message 2", "does not know"]);
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 2);
}

#[test]
fn a_damaged_block_is_named_and_never_printed() {
    let scratch = Scratch::new();
    let compacted = scratch.run("compact chat.json --budget 1500").ok();
    let hit = scratch.run("search lockfile").ok();
    let handle = hit.split(':').next().unwrap();
    let blocks = fs::read_to_string(scratch.stored("blocks.jsonl")).unwrap();
    fs::write(scratch.stored("blocks.jsonl"), blocks.replacen("always run", "rarely run", 1)).unwrap();

    scratch.run(&format!("recall {handle}")).fails(1, &[handle, "damaged"]);
    scratch.feed("restore -", compacted).fails(1, &[handle, "damaged"]);
    let verified = scratch.run("verify");
    let found = String::from_utf8(verified.stdout).unwrap();
    assert!(verified.status == Some(1) && found.contains(handle) && found.contains("supports \"User ["), "{found}");
    assert!(scratch.run("search RENEWAL_MARGIN").ok().contains("const RENEWAL_MARGIN"));
}

#[test]
fn sessions_are_listed_undone_exported_and_deleted() {
    let scratch = Scratch::new();
    let compacted = scratch.run("compact chat.json --budget 1500 --session chat-42").ok();
    assert_eq!(json(scratch.feed("restore - --undo --session chat-42", compacted).ok()), json(sample()));
    assert_eq!(scratch.run("sessions list").ok(), "chat-42\n");
    assert_eq!(json(scratch.run("sessions export chat-42").ok())[0], json(sample())[1]);
    scratch.run("sessions delete chat-42").ok();
    assert_eq!(fs::read_dir(scratch.path(".foldmark/sessions")).unwrap().count(), 0);
}

#[test]
fn piped_output_is_condensed_and_recalled_byte_for_byte() {
    let scratch = Scratch::new();
    let noise = |lines: std::ops::Range<u32>| {
        lines.flat_map(|n| format!("compiling unit {n}\r\n").into_bytes()).collect::<Vec<_>>()
    };
    let log = [noise(0..900), b"error: undefined symbol \xff\r\n".to_vec(), noise(900..1_800)].concat();
    let condensed = scratch.feed("condense - --budget 200", &log);
    let handle = condensed.stderr.split("recall ").nth(1).unwrap().split('`').next().unwrap().to_owned();
    assert!(condensed.ok().contains("\n901| error: undefined symbol"));
    assert_eq!(scratch.run(&format!("recall {handle}")).stdout, log);
}

#[test]
fn a_config_is_checked_and_migrated() {
    let scratch = Scratch::new();
    scratch.feed("config check -", scratch.run("config template").ok()).ok();
    let misplaced = "version = 3\n[compression.attention]\nknowledge_retention = 5\n";
    scratch.feed("config check -", misplaced).fails(2, &["line 3", "[compression]"]);
    scratch.feed("config check -", "version = 9").fails(2, &["version 9"]);

    scratch.write("old.toml", "# mine\nversion = 2\n");
    assert!(scratch.run("config migrate old.toml --dry-run").ok().contains("+version = 3"));
    assert!(scratch.run("config migrate old.toml").stderr.contains("went from version 2 to 3"));
    assert!(fs::read_to_string(scratch.path("old.toml")).unwrap().starts_with("# mine\nversion = 3\n"));
}

#[test]
fn a_window_changes_nothing_until_it_is_passed_and_then_compacts_deeply() {
    let scratch = Scratch::new();
    let report = || json(fs::read(scratch.path("report.json")).unwrap());
    scratch.run("compact chat.json --budget 100000 --report report.json").ok();
    let size = report()["tokens_after"].as_u64().unwrap();
    assert_eq!(json(scratch.run(&format!("compact chat.json --window {size}")).ok()), json(sample()));

    let line = format!("compact - --window {} --report report.json", size - 1);
    let mut messages = json(scratch.feed(&line, sample()).ok());
    assert!(report()["tokens_after"].as_u64().unwrap() <= size / 3 && report()["warnings"] == json!([]));
    messages.as_array_mut().unwrap().push(json!({"role": "assistant", "content": "More. ".repeat(200)}));
    assert_eq!(json(scratch.feed(&line, messages.to_string()).ok()), messages);
}

#[test]
fn pins_and_open_calls_hold_until_they_are_taken_back_and_the_edit_gives_the_result() {
    let (scratch, messages) = (Scratch::new(), json(sample()));
    let messages = messages.as_array().unwrap();
    let call = messages.iter().find(|message| message["tool_calls"].is_array()).unwrap();
    let id = call["tool_calls"][0]["id"].as_str().unwrap();
    let edit =
        scratch.run(&format!("compact chat.json --budget 2000 --pin region=eu-west --open-call {id} --edit")).ok();
    let result = json(scratch.run("compact chat.json --budget 2000").ok());
    let edit: foldmark::Edit = serde_json::from_str(&edit).unwrap();
    assert_eq!(json!(edit.apply(foldmark::Format::OpenAiChat, messages).unwrap()), result);
    assert!(edit.record.unwrap().contains("region=eu-west") && result.as_array().unwrap().contains(call));

    let later = scratch.run(&format!("compact chat.json --budget 2000 --unpin region=eu-west --close-call {id}")).ok();
    assert!(!later.contains("eu-west") && !json(later).as_array().unwrap().contains(call));
}

#[test]
fn search_gives_json() {
    let scratch = Scratch::new();
    scratch.run("compact chat.json --budget 1500").ok();
    let found = json(scratch.run("search RENEWAL_MARGIN --limit 1 --json").ok());
    let (handle, line) = (found["hits"][0]["handle"].as_str().unwrap(), &found["hits"][0]["line"]);
    assert_eq!(found["hits"][0]["text"], scratch.run(&format!("recall {handle}:{line}")).ok().trim_end_matches('\n'));
    assert_eq!(
        json(scratch.run("search absent_word --json").ok()),
        json!({"hits": [], "has_more": false, "damaged": []})
    );
}

#[test]
fn salvage_gives_what_a_changed_byte_left_and_names_the_gap() {
    let scratch = Scratch::new();
    scratch.write("small.json", scratch.run("compact chat.json --budget 1500").ok());
    let blocks = fs::read_to_string(scratch.stored("blocks.jsonl")).unwrap();
    fs::write(scratch.stored("blocks.jsonl"), blocks.replacen("RENEWAL_MARGIN", "RENEWAL_MARGIM", 1)).unwrap();
    for line in ["restore small.json", "sessions export default"] {
        scratch.run(line).fails(1, &["--salvage", "damaged"]);
        let salvaged = scratch.run(&format!("{line} --salvage"));
        assert_eq!(salvaged.stderr.matches("Lost message ").count(), 1, "{}", salvaged.stderr);
        let (messages, original) = (json(salvaged.ok()), json(sample()));
        let foreign = messages.as_array().unwrap().iter().filter(|it| !original.as_array().unwrap().contains(it));
        assert_eq!(foreign.map(|it| it.to_string().contains("a message was lost here")).collect::<Vec<_>>(), [true]);
    }
}
