use foldmark_transcript::text::{clip, decode, guttered, stem, terms, without_colour, without_gutter};
use proptest::prelude::*;

#[test]
fn every_way_of_saving_decodes_alike() {
    let text = "naïve 🙂\r\n";
    for mark in ["", "\u{feff}"] {
        let marked = format!("{mark}{text}");
        assert_eq!(decode(marked.as_bytes()), text);
        for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(decode(&marked.encode_utf16().flat_map(bytes_of).collect::<Vec<_>>()), text);
        }
    }
    assert_eq!(decode(b"caf\xe9"), "caf\u{fffd}");
}

#[test]
fn a_line_number_is_a_gutter_and_a_time_is_not() {
    for line in ["  47→3 left", "47\t3 left", "47|3 left"] {
        assert_eq!(without_gutter(line), "3 left");
    }
    assert_eq!(without_gutter(&guttered(47, "x").to_string()), " x");
    for line in ["12:30 lunch", "2026-01-02", "47 left", "| x", "47", ""] {
        assert_eq!(without_gutter(line), line);
    }
}

#[test]
fn links_and_caret_notation_are_colour_but_a_title_cut_off_is_not() {
    assert_eq!(without_colour("\x1b]8;;^[[1m\x1b\\link\x1b]8;;\x07 ^[[31mred\x1b(B a^[b]"), "link red a^[b]");
    let cut_off = "\x1b]0;title\nerror: no space\x07";
    assert_eq!(without_colour(cut_off), cut_off);
}

#[test]
fn forms_of_a_word_share_a_stem() {
    for (a, b) in [("caching", "caches"), ("dropped", "drop"), ("passes", "pass"), ("retried", "retry")] {
        assert_eq!(stem(a), stem(b));
    }
    assert_eq!(stem("max_tokens"), "max_tokens");
}

#[test]
fn terms_hold_identifiers_and_their_parts() {
    assert_eq!(terms("Fix max_retryCount, ___ now"), ["fix", "max_retrycount", "max", "retry", "count", "now"]);
    assert_eq!(terms("用pnpm安装依赖"), ["用", "pnpm", "安装", "装依", "依赖"]);
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn clipping_gives_the_longest_whole_prefix(text in "\\PC{0,30}", max in 0..100usize) {
        let clipped = clip(&text, max);
        let rest = text.strip_prefix(clipped).unwrap();
        prop_assert!(clipped.len() <= max);
        prop_assert!(rest.chars().next().is_none_or(|next| clipped.len() + next.len_utf8() > max));
    }
}
