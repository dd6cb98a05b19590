use foldmark_transcript::{Error, Format, MAX_DEPTH, MAX_INPUT_BYTES, MAX_MESSAGES, Message, Transcript, check};
use proptest::prelude::*;
use serde_json::json;

use crate::script::{FORMATS, turns, write};

#[test]
fn errors_name_the_place_and_the_cause() {
    let cases: [(&[u8], &str); 12] = [
        (b" \n", "the input is empty"),
        (b"[\n  {\"role\": user}]", "line 2, column 12: not valid JSON: expected value"),
        (b"{\"role\":\"user\",\"content\":\"a\"}\n{\"role\":", "line 2, column 8: not valid JSON: the input ends"),
        (b"[\n\"caf\xe9\"]", "line 2, column 5: not valid UTF-8"),
        (br#"{"turns": [], "id": 1}"#, r#"but found an object with "turns", "id""#),
        (b"42", "but found a number"),
        (br#"[{"role":"user","content":"a"}, 7]"#, "message 2: expected an object, but found a number"),
        (br#"[{"sender":"human","content":"a"}]"#, "message 1: it has no `role`"),
        (br#"[{"role":"user","text":"a"}]"#, "message 1: it has no `content`"),
        (br#"[{"role":"user","content":7}]"#, "message 1: its content is a number"),
        (br#"[{"role":"assistant","tool_calls":[{"id":"a"}]}]"#, "message 1: its call 1 has no name"),
        (br#"[{"foldmark":2,"role":"user","parts":[]}]"#, "version 2, and this release reads version 1"),
    ];
    for (input, expected) in cases {
        let error = Transcript::parse(input).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_stated_format_that_is_plainly_wrong_is_refused() {
    let wrong = |stated, json| Transcript::parse_as(stated, json).unwrap_err().to_string();
    assert_eq!(
        wrong(Format::Anthropic, r#"[{"role":"tool"}]"#),
        "the messages are in the openai-chat format, not anthropic"
    );
    assert!(wrong(Format::Gemini, r#"[{"role":"user","content":"a"}]"#).ends_with("not gemini"));
}

#[test]
fn a_refused_message_leaves_the_transcript_as_it_was() {
    let mut transcript = Transcript::from_messages(vec![Message::user("a")]);
    let before = transcript.clone();
    assert!(matches!(transcript.push_value(&json!({"content": "b"})), Err(Error::Message { number: 2, .. })));
    assert_eq!(transcript, before);
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_beyond() {
    let nested = |depth: usize| {
        let input = format!("{}1{}", r#"{"a":"#.repeat(depth - 4), "}".repeat(depth - 4));
        format!(r#"[{{"role":"assistant","content":[{{"type":"tool_use","id":"a","name":"f","input":{input}}}]}}]"#)
    };
    let deepest = Transcript::parse(nested(MAX_DEPTH)).unwrap();
    assert_eq!(
        Transcript::from_value(&deepest.to_value()).unwrap().messages()[0].identity(),
        deepest.messages()[0].identity()
    );
    assert!(matches!(Transcript::parse(nested(MAX_DEPTH + 1)), Err(Error::TooDeep { line: 1, .. })));
    let endless = Transcript::parse("[".repeat(1_000_000));
    assert!(matches!(endless, Err(Error::TooDeep { line: 1, column, .. }) if column == MAX_DEPTH + 1));
}

#[test]
fn arguments_nested_beyond_the_limit_are_plain_text() {
    let arguments = format!("{{\"a\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let item = |arguments: &str| {
        let item = json!({"type": "function_call", "call_id": "a", "name": "f", "arguments": arguments});
        Message::from_json(Format::OpenAiResponses, &item.to_string()).unwrap()
    };
    assert!(item(&arguments).passages()[0].text().ends_with(&arguments));
    assert_ne!(item(&arguments).identity(), item("{}").identity());
}

#[test]
fn oversized_input_is_refused() {
    // Zeroed pages that are never read take no memory.
    assert_eq!(Transcript::parse(vec![0; MAX_INPUT_BYTES + 1]), Err(Error::TooLarge));
    assert_eq!(Transcript::parse("1\n".repeat(MAX_MESSAGES + 1)), Err(Error::TooManyMessages));
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn damaged_input_is_refused_or_reads_back(
        turns in turns(),
        format in prop::sample::select(FORMATS.to_vec()),
        at in any::<prop::sample::Index>(),
        damage in prop::sample::select(vec!["", "null", "7", "[]", "{}", "\\", "\\ud83d", "x", "\":{\"", "\",\"a\":\""]),
    ) {
        let json = write(format, &turns).to_string();
        let mut pieces: Vec<_> = json.split_inclusive(['"', ':']).collect();
        let at = at.index(pieces.len());
        let damaged = format!("{damage}{}", pieces[at]);
        pieces[at] = &damaged;
        if let Ok(transcript) = Transcript::parse(pieces.concat()) {
            let again = Transcript::parse(transcript.to_json())?;
            prop_assert_eq!(check(&again, true), check(&transcript, true));
            for message in transcript.messages() {
                let edited = message.with_result_text(0, "r").with_leading_text("t");
                prop_assert_eq!(Message::from_json(edited.format(), edited.json())?.identity(), edited.identity());
            }
        }
    }
}

#[test]
fn each_kind_of_error_has_its_code() {
    let codes = ["", "[", "{}", "[7]"].map(|input| Transcript::parse(input).unwrap_err().code());
    assert_eq!(codes, ["empty_input", "invalid_json", "unknown_shape", "invalid_message"]);
}
