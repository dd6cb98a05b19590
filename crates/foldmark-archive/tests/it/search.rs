use std::fs;

use foldmark_archive::{Archive, Error, FileStore, Query};
use foldmark_transcript::{Format, Message};
use proptest::prelude::*;
use serde_json::json;

use crate::support::{anthropic, in_memory, keep, on_disk, seeded};

fn lines(archive: &Archive, query: Query) -> Vec<String> {
    let found = archive.search(&query).unwrap();
    for hit in found.hits() {
        let text = archive.text(&archive.resolve(hit.handle()).unwrap()).unwrap();
        assert_eq!(text.lines().nth(hit.line_number() - 1).unwrap().trim_end(), hit.line().trim_end());
    }
    found.hits().iter().map(|hit| hit.line().to_owned()).collect()
}

fn session() -> Archive {
    let archive = in_memory();
    let call = json!([
        { "type": "thinking", "thinking": "a hunch about refresh", "signature": "s" },
        { "type": "tool_use", "id": "toolu_1", "name": "bash", "input": { "command": "grep \"refresh_token\" C:\\src" } },
    ]);
    let result = |id, text| json!({ "type": "tool_result", "tool_use_id": id, "content": text });
    let results = json!([
        result("a", "fn main() {}\r\nfn refreshTokenCache() {}\r\n"),
        result("b", "\n接続がタイムアウトしました")
    ]);
    keep(&archive, |batch| {
        batch.add_message(&anthropic("assistant", call));
        batch.add_message(&anthropic("user", results));
        batch.add_bytes(b"\xff\xfew\0i\0d\0e\0");
        batch.add_index("1 refresh step");
        batch.add_data(r#"{"refresh":1}"#, &[]);
    });
    archive
}

#[test]
fn a_literal_finds_the_text_that_the_model_saw() {
    let archive = session();
    let literal = |text| lines(&archive, Query::literal(text));
    assert_eq!(literal("refresh"), ["command: grep \"refresh_token\" C:\\src", "fn refreshTokenCache() {}"]);
    assert_eq!(literal("\"refresh_token\" C:\\s").len(), 1);
    assert_eq!([literal("call bash"), literal("タイムアウト"), literal("wide")].map(|found| found.len()), [1; 3]);
    assert!(["toolu_1", "\\r\\n", "tool_result", "hunch", "REFRESH"].into_iter().all(|text| literal(text).is_empty()));
    assert_eq!(lines(&archive, Query::literal("HUNCH").with_ignore_case(true).with_reasoning(true)).len(), 1);
}

#[test]
fn a_regex_is_anchored_at_lines_and_a_bad_one_is_explained() {
    let archive = session();
    assert_eq!(lines(&archive, Query::regex(r"^fn \w+\(\) \{\}$")).len(), 2);
    assert_eq!(lines(&archive, Query::regex("^$")), [""]);
    assert!(archive.search(&Query::regex("a(")).unwrap_err().to_string().contains("unclosed group"));
    for empty in [Query::literal(""), Query::regex(""), Query::words("?!")] {
        assert!(matches!(archive.search(&empty), Err(Error::Invalid { .. })));
    }
}

#[test]
fn words_find_parts_of_identifiers_and_cjk_with_rare_words_first() {
    let archive = session();
    keep(&archive, |batch| (0..20).for_each(|n| _ = batch.add_text(&format!("cache line {n}\nthe same cache line"))));
    let words = |text| lines(&archive, Query::words(text));
    assert_eq!(words("token cache")[..2], ["fn refreshTokenCache() {}", "command: grep \"refresh_token\" C:\\src"]);
    assert_eq!(words("タイムアウト 原因"), ["接続がタイムアウトしました"]);
    assert_eq!(words("same"), ["the same cache line"]);
    assert!(words("ach").is_empty() && words("efres").len() == 2);
}

#[test]
fn a_limit_says_that_there_is_more_and_an_excerpt_shows_the_match() {
    let archive = in_memory();
    keep(&archive, |batch| batch.add_text(&format!("{0}needle{0}\nneedle", "é".repeat(5_000))));
    let search = |limit| archive.search(&Query::literal("needle").with_limit(limit)).unwrap();
    assert!(search(1).has_more() && !search(2).has_more());
    let excerpts: Vec<_> = search(2).hits().iter().map(|hit| hit.excerpt(14)).collect();
    assert_eq!(excerpts, ["…ééneedleéé…", "needle"]);
}

/// A JSON string in which the characters that `mask` picks are written as `\uXXXX`.
fn quoted(text: &str, mask: u64) -> String {
    let escape = |(at, c): (usize, char)| match mask >> (at % 64) & 1 == 1 || c < ' ' {
        true => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")).collect(),
        false => {
            if "\"\\/".contains(c) {
                format!("\\{c}")
            } else {
                c.to_string()
            }
        }
    };
    format!("\"{}\"", text.chars().enumerate().map(escape).collect::<String>())
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn any_part_of_a_passage_is_found_however_its_json_is_escaped(
        text in "[a-cA-C é日😀ſ\"\\\\/:,<\n]{1,12}",
        masks in [any::<u64>(), any::<u64>(), any::<u64>(), any::<u64>()],
        escaped in [any::<bool>(), any::<bool>()],
        (start, length, ignore_case) in (any::<prop::sample::Index>(), 1..14_usize, any::<bool>()),
    ) {
        let [inner, outer] = [0, 1].map(|n| if escaped[n] { masks[n] & masks[n + 2] } else { 0 });
        let arguments = format!(r#"{{ "path" : {0}, "list": [ 1 , {0} ] }}"#, quoted(&text, inner));
        let function = format!(r#"{{"name":"edit","arguments":{}}}"#, quoted(&arguments, outer));
        let json = format!(r#"{{"role":"assistant","content":{},"tool_calls":[{{"function":{function}}}]}}"#, quoted(&text, outer));
        let (archive, message) = (in_memory(), Message::from_json(Format::OpenAiChat, &json).unwrap());
        keep(&archive, |batch| batch.add_message(&message));

        let seen: Vec<_> = message.passages()[0].text().chars().collect();
        let needle: String = seen.iter().skip(start.index(seen.len())).take(length).collect();
        let needle = if ignore_case { needle.to_uppercase() } else { needle };
        // The branch that never matches keeps any block from being passed over.
        let unsieved = |pattern: &str| Query::regex(format!(r"{pattern}|\b\B")).with_ignore_case(ignore_case);
        let escaped = regex::escape(&needle);
        let expected = lines(&archive, unsieved(&escaped));
        prop_assert!(!expected.is_empty());
        let classes: String = needle.chars().map(|c| format!("[{}#]", regex::escape(&c.to_string()))).collect();
        for query in [Query::literal(needle), Query::regex(escaped), Query::regex(classes)] {
            prop_assert_eq!(&lines(&archive, query.with_ignore_case(ignore_case)), &expected);
        }
    }
}

#[test]
fn a_regex_finds_every_line_that_it_matches_whatever_it_must_hold() {
    let lines = [
        "error[E0432]: no `Äpfel`",
        "warning: \"x\" is unused",
        "path C:\\src/lib.rs",
        "call me",
        "Colour 42",
        "color",
    ];
    let archive = in_memory();
    for line in lines {
        let escaped =
            json!({ "role": "user", "content": line }).to_string().replace('Ä', "\\u00c4").replace('/', "\\/");
        keep(&archive, |batch| batch.add_message(&Message::from_json(Format::OpenAiChat, &escaped).unwrap()));
    }
    let patterns = [
        r"error\[E\d+\]",
        "^(error|warning).*(Äpfel|unused)",
        r#""x" is"#,
        r"\\src/\w+",
        "colou?r",
        "(?i)COLOU*R",
        "(absent)*me$",
        r"absent|\d\d$",
        "(absent){0,2}call",
        "äpfel|absent",
        r"\w+ \d+",
        "(aa|bb|cc|dd|ee|ff|gg|hh|or)$",
        "(?x) no \\s `",
        r"\b[A-Z]\d{4}\b",
        r"\p{Lu}\w{4}`",
        r"(?i)absent|unused$|(\s\d+)+",
        r"[a-z]{3}\W[a-z]{3}\.[a-z]+",
    ];
    for (pattern, ignore_case) in patterns.into_iter().flat_map(|pattern| [(pattern, false), (pattern, true)]) {
        let regex = regex::RegexBuilder::new(pattern).case_insensitive(ignore_case).build().unwrap();
        let found = archive.search(&Query::regex(pattern).with_ignore_case(ignore_case)).unwrap();
        let expected: Vec<_> = lines.into_iter().filter(|line| regex.is_match(line)).collect();
        assert_eq!(found.hits().iter().map(|hit| hit.line()).collect::<Vec<_>>(), expected, "{pattern}");
        assert!(!ignore_case || !expected.is_empty(), "{pattern}");
    }
}

#[test]
fn a_regex_without_literals_reads_only_the_blocks_that_could_match() {
    let folder = tempfile::tempdir().unwrap();
    let archive = on_disk(folder.path());
    keep(&archive, |batch| ["port 8443", "no number"].map(|text| batch.add_text(text)));
    let blocks = FileStore::open(folder.path()).unwrap().session_folder(archive.session()).join("blocks.jsonl");
    fs::write(&blocks, fs::read_to_string(&blocks).unwrap().replace("number", "NUMBER")).unwrap();
    let found = |pattern| archive.search(&Query::regex(pattern)).map(|it| (it.hits().len(), it.damaged().len()));
    assert_eq!([r"\b\d{4}\b", "(?i)port", "(?i)number"].map(|it| found(it).unwrap()), [(1, 0), (1, 0), (0, 1)]);
}
