use serde_json::{Value, json};

use crate::{RULE, call, chat, session, survey};

/// The pieces of a compaction, which must add up to its messages.
fn pieces(whole: &Value) -> Vec<Value> {
    let run = |pieces| call(&session(json!({})), "compact", json!({"budget": 2000, "pieces": pieces}), whole);
    let pieces = run(true)["pieces"].as_array().unwrap().clone();
    let message = |piece: &Value| piece.as_u64().map_or(&piece["message"], |index| &whole[index as usize]).clone();
    assert_eq!(pieces.iter().map(message).collect::<Value>(), run(false)["messages"]);
    pieces
}

#[test]
fn kept_messages_are_named_by_their_own_index_though_others_look_the_same() {
    assert_eq!(pieces(&chat(1)), [0, 1, 2, 3]);
    let turn =
        [json!({"role": "user", "content": "Again."}), json!({"role": "assistant", "content": "Done. ".repeat(90)})];
    let pieces = pieces(&turn.iter().cycle().take(60).cloned().collect());
    assert!(pieces[0]["edits"].is_null() && pieces[0]["message"].is_object());
    assert_eq!(pieces[1..], Vec::from_iter(61 - pieces.len()..60));
}

#[test]
fn a_condensed_result_names_the_message_that_it_edits() {
    let mut whole = chat(4);
    whole[9]["content"] = (0..20).map(survey).collect::<String>().into();
    let pieces = pieces(&whole);
    assert_eq!((&pieces[0], &pieces[pieces.len() - 1]["edits"]), (&json!(0), &json!(9)));
}

#[test]
fn system_text_that_leaves_a_drained_message_is_a_new_piece() {
    let part = |kind: &str, text: &str| json!({"part_kind": kind, "content": text});
    let request = |parts| json!({"kind": "request", "parts": parts});
    let opening = request(vec![part("system-prompt", "You count crates."), part("user-prompt", RULE)]);
    let turn = |shelf| {
        [
            json!({"kind": "response", "parts": [part("text", &survey(shelf))]}),
            request(vec![part("user-prompt", "On.")]),
        ]
    };
    let pieces = pieces(&[opening].into_iter().chain((0..8).flat_map(turn)).collect());
    assert_eq!(pieces[0], json!({"edits": null, "message": request(vec![part("system-prompt", "You count crates.")])}));
    assert_eq!(pieces[pieces.len() - 1], 16);
}
