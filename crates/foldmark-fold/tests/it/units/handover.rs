//! The hand-over: how it is asked for, read and carried.

use std::sync::Arc;

use foldmark_fold::units::{EvictionCause, Evidence, Folding, Heading, Lane, Rule, Status, Unit, Units};
use foldmark_model::Request;
use foldmark_transcript::O200k;
use foldmark_transcript::Origin::{Assistant, Tool, User};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{drive, hand_over, options, passage, reply, session, shown, texts, unit};

fn in_order(units: &[Unit]) -> Vec<(Heading, &str)> {
    let mut units: Vec<_> = units.iter().collect();
    units.sort_by_key(|unit| unit.stated());
    units.into_iter().map(|unit| (unit.heading(), unit.text())).collect()
}

fn log(lines: usize) -> String {
    (1..=lines).map(|n| format!("shard {n} is warm\n")).collect()
}

fn requests(evidence: Vec<Evidence>, carried: Units, input: usize, room: usize) -> Vec<Request> {
    let options = options(|o| o.max_input_tokens = input);
    let mut folding = Folding::new(evidence, carried, "", options, Arc::new(O200k)).with_record("User: go on", room);
    let ask = || folding.next_request().inspect(|_| folding.answer(Ok("# Findings".into())));
    std::iter::from_fn(ask).collect()
}

/// The tokens that a request asks for.
fn length(request: &Request) -> usize {
    request.instructions().split("room for ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn common_ways_to_write_it_are_read_alike() {
    let replies = [
        "# Findings\n- Tracing is disabled. [flags:1]\n# Failed or rejected\n- The deploy was denied. [deploy:1-2]",
        "Here it is.\n\n```markdown\n## Key findings\r\n* Tracing is\r\n  disabled. [flags:L1]\r\n**Failed:**\n1. The deploy was denied. [deploy: 1–2]\n```\n",
        "FINDINGS: Tracing is disabled. [flags]\n---\nRejected approaches\nThe deploy was denied. [deploy:1, 2; flags]\nOpen:\n- None.",
    ];
    for text in replies {
        let folded = hand_over(session::evidence(), Units::default(), text);
        let expected = [(Heading::Findings, "Tracing is disabled."), (Heading::Failed, "The deploy was denied.")];
        assert_eq!((in_order(folded.units()), folded.report.kept), (expected.to_vec(), 2), "{text}");
    }
}

#[test]
fn brackets_in_code_are_no_citations() {
    let evidence = vec![passage("a", Tool, "rows[0] is [main 4be91c2] and ids[100000]")];
    let folded =
        hand_over(evidence, Units::default(), "# Findings\n- rows[0] is [main 4be91c2], as is `ids[100000]`. [a]");
    assert_eq!(texts(folded.units()), ["rows[0] is [main 4be91c2], as is `ids[100000]`."]);
}

#[test]
fn an_own_view_needs_no_citation_and_is_never_a_fact() {
    let text = "# Done\n- ~ All 99 tests pass. [red]\n- Nothing was committed.\n- ~/.profile was not read. [ls]";
    let folded = hand_over(session::evidence(), Units::default(), text);
    let own: Vec<_> = folded.units().iter().filter(|unit| unit.is_own_view()).collect();
    assert!(own.len() == 2 && own.iter().all(|unit| unit.status() == Status::Tentative && !unit.text().contains('~')));
}

#[test]
fn lines_are_numbered_as_the_archive_has_them_and_a_few_can_be_shown() {
    let text = format!("Exit code 0\n{}", log(40));
    let evidence = || vec![passage("a", Tool, &text).with_range(12..text.len())];
    let folded =
        hand_over(evidence(), Units::default(), "- Shard 9 is warm. [a] [a:10!]\n- Shard 30 is warm. [a:2-40!]");
    let entry = &folded.requests[0].field("evidence").unwrap()[0];
    assert!(entry["line"] == 2 && entry["text"].as_str().unwrap().contains("\n§10\nshard 9 is warm\n"));

    let quoted: Vec<_> =
        folded.units().iter().filter(|unit| unit.shows_quote()).map(|unit| &unit.supports()[0]).collect();
    assert!(quoted.len() == 1 && quoted[0].is_quoted());
    assert_eq!(quoted[0].span().within(&text), Some("shard 9 is warm"));
}

#[test]
fn a_quote_may_take_line_numbers_along() {
    let folded = drive(vec![passage("a", Tool, &log(7))], Units::default(), options(|_| ()), |request| {
        reply(&[unit("observation established", shown(request)[0], &[("a", shown(request)[0])])])
    });
    assert_eq!(folded.units()[0].text(), log(7).trim().replace('\n', " "));
    assert_eq!(folded.report.kept, 1);
}

#[test]
fn output_is_whole_where_there_is_room_and_the_frontier_is_always_seen() {
    let evidence = || {
        let steps = (0..4).map(|n| passage(&format!("s{n}"), Tool, &log(600 + n)).with_packet(n));
        steps.chain([passage("now", User, "Stop there.").with_packet(9).with_lane(Lane::Frontier)]).collect()
    };
    let [whole] = &requests(evidence(), Units::default(), 100_000, 1_000)[..] else { panic!("one request") };
    assert!(!whole.data().contains("[…]") && whole.field("record").unwrap() == "User: go on");

    let parts = requests(evidence(), Units::default(), 3_000, 3_000);
    assert!(parts.len() > 1 && shown(parts.last().unwrap()).last() == Some(&"Stop there."));
    assert!((2_700..=3_000).contains(&parts.iter().map(length).sum::<usize>()));
}

#[test]
fn a_first_fold_is_asked_to_fill_the_room_and_a_later_one_for_a_share() {
    let evidence = || vec![passage("a", Tool, &log(70))];
    let bullets: String = (1..=70).map(|n| format!("- Shard {n} is warm. [a:{n}]\n")).collect();
    let full = hand_over(evidence(), Units::default(), &bullets).result.unwrap();
    let [first, later] = [Units::default(), full].map(|carried| requests(evidence(), carried, 32_000, 1_000).remove(0));
    assert_eq!((length(&first), length(&later)), (950, 400));
    assert!(later.instructions().contains("Minor:") && !first.instructions().contains("Minor:"));
}

fn first_round() -> Units {
    let text = "# Goal\n- Fix the token refresh race. [task]\n# Decisions\n- Never push to main. [task]\n\
        # Findings\n- Tracing is disabled. [flags]\n- The auth crate is at 0.3.1. [build]\n\
        # Open\n- test_quota fails. [unflagged]\n- The deploy was denied. [deploy]\n# Next\n- Look at src/web.rs. [grep]";
    hand_over(session::evidence(), Units::default(), text).result.unwrap()
}

#[test]
fn a_later_fold_closes_and_replaces_but_lifts_no_rule_of_the_users() {
    let evidence = vec![passage("a", Tool, "tracing is enabled"), passage("b", User, "Now speed up the login page.")];
    let text =
        "# Goal\n- Speed up the login page. [b]\n# Findings\n- Tracing is enabled. [a] (replaces u3)\nClosed: u2, u5";
    let folded = hand_over(evidence, first_round(), text);
    let gone: Vec<_> = folded.report.evictions.iter().map(|gone| (gone.id.as_str(), gone.cause)).collect();
    assert_eq!(gone, ["u1", "u7", "u5", "u3"].map(|id| (id, EvictionCause::Superseded)));
    assert!(folded.broke(Rule::BadSupersession) && texts(folded.units()).contains(&"Never push to main."));
}

#[test]
fn old_detail_is_last_to_be_kept_and_what_is_minor_or_overtaken_after_it() {
    let next = |carried, list: &str| {
        let evidence = vec![passage("a", Assistant, "I chose a mutex."), passage("b", Tool, "port 80 is open")];
        let text = format!("# Findings\n- Port 80 is open. [b]\n{list}");
        let folded = hand_over(evidence, carried, &text);
        folded.units().iter().skip(1).map(|unit| unit.id().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(next(first_round(), ""), ["u8", "u2", "u5", "u6", "u3", "u4"]);
    assert_eq!(next(first_round(), "- `Minor: u3`"), ["u8", "u2", "u5", "u6", "u4", "u3"]);

    let mut overtaken = first_round();
    overtaken.overtake(|unit| unit.id() == "u3");
    assert_eq!(overtaken.as_slice().iter().filter(|unit| unit.is_overtaken()).count(), 1);
    assert_eq!(next(overtaken, ""), ["u8", "u2", "u5", "u6", "u4", "u3"]);
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_hand_over_gives_lines_of_one_statement_each(
        text in r"(# Done\n|Closed:|\n- |\n  |```|`|~|\[a\]|\[a:[0-9]{1,21}-3!\]|\[|\]|\(replaces u1\)|shard 2 |not |passed|; |\. |é|İ|語|\r){1,40}",
    ) {
        let block = log(9);
        for unit in hand_over(vec![passage("a", Tool, &block)], Units::default(), &text).units() {
            prop_assert!(!unit.text().contains(['\n', '\r']));
            prop_assert!(unit.supports().iter().all(|support| support.span().within(&block).is_some()));
            prop_assert!(!unit.status().is_fact() || !unit.supports().is_empty());
        }
    }
}
