use foldmark_condense::{Focus, condense, diagnostics};
use foldmark_transcript::O200k;

use crate::support::{assert_shows, chatter, focused, lines, view, word};

fn function(name: &str) -> String {
    format!(
        "def {name}(cart):\n    total = cart.total()\n    if total < 0:\n        log.warn('error: bad total')\n        \
         raise ValueError('fatal: {name} failed')\n    return total\n"
    )
}

fn source() -> String {
    "import log\n\n".to_owned() + &lines(300, |n| function(&if n == 200 { "apply_coupon".into() } else { word(n) }))
}

fn with_gutter(text: &str) -> String {
    text.lines().zip(1..).map(|(line, n)| format!("{n:>6}\t{line}\n")).collect()
}

#[test]
fn words_of_trouble_in_source_code_are_no_diagnostics() {
    let listing: String = source().lines().zip(1..).map(|(line, n)| format!("shop/cart.py:{n}:{line}\n")).collect();
    let diff: String = source().lines().map(|line| format!("+{line}\n")).collect();
    for text in [source(), with_gutter(&source()), listing, format!("@@ -0,0 +1,2102 @@\n{diff}")] {
        assert_eq!(diagnostics(&text, 5), []);
    }
}

#[test]
fn source_code_is_shown_as_its_head_and_its_declarations() {
    let view = focused(&source(), 1000, "fix the error in the total");
    assert_shows(&view, "1| import log");
    assert!(view.text().matches("| def ").count() > 3 * view.text().matches("raise ").count(), "{}", view.text());
}

#[test]
fn the_function_that_the_task_names_is_shown_whole() {
    for text in [source(), with_gutter(&source())] {
        let view = focused(&text, 400, "Customers say that apply_coupon rounds the wrong way");
        let first = text.lines().position(|line| line.contains("def apply_coupon")).unwrap() + 1;
        let shown: Vec<_> = view.shown().iter().map(|shown| shown.line()).collect();
        assert!((first..first + 6).all(|line| shown.contains(&line)), "{}", view.text());
    }
}

#[test]
fn a_match_deep_in_a_function_brings_its_declaration() {
    let body = |n| format!("    {} = {}", word(n), if n == 80 { "vat_rate" } else { "1" });
    let text = source() + "def invoice():\n" + &lines(120, body) + &source();
    assert_shows(&focused(&text, 300, "vat_rate is stale"), "| def invoice():");
}

#[test]
fn the_values_of_a_calls_arguments_steer_the_view_and_its_keys_do_not() {
    let text = chatter(700) + "the teapot is here\n" + &chatter(700) + "the needle is here\n" + &chatter(700);
    let view = condense(&text, 90, &Focus::default().with_arguments(r#"{"needle": "teapot"}"#), None, &O200k);
    assert_shows(&view, "teapot");
    assert!(!view.text().contains("needle"), "{}", view.text());
}

#[test]
fn a_focus_works_in_other_scripts() {
    for (task, line) in [("返金の処理を直して", "注文の返金が終わりません"), ("где возврат", "Возврат не оформлен")]
    {
        assert_shows(&focused(&format!("{}{line}\n{}", chatter(777), chatter(2000)), 120, task), line);
    }
}

#[test]
fn a_diff_names_each_file_and_spends_little_on_a_lockfile() {
    let file = |name: &str, count| {
        let changes = lines(count, |n| format!("+{name} {}", word(n)));
        format!("diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n@@ -0,0 +1,{count} @@\n{changes}")
    };
    let view = view(&(file("Cargo.lock", 2000) + &file("cart.rs", 500) + &file("tax.rs", 3)), 500);
    for wanted in ["diff --git a/Cargo.lock", "+cart.rs de\n", "+tax.rs lo"] {
        assert_shows(&view, wanted);
    }
    assert!(view.text().matches("+Cargo.lock").count() < 3);
}

#[test]
fn a_search_listing_shows_each_file_before_more_of_one() {
    let file = |n: usize| if n.is_multiple_of(100) { word(n) } else { "big".into() };
    let view = view(&lines(1000, |n| format!("src/{}.rs:{n}:    cart.{}();", file(n), word(n))), 500);
    for n in (100..=1000).step_by(100) {
        assert_shows(&view, &format!("src/{}.rs", word(n)));
    }
}

#[test]
fn one_long_line_shows_windows_on_its_error_and_on_the_focus() {
    let item = |n| match n {
        7000 => r#"{"user":"u7000","error":"card declined"}"#.to_owned(),
        _ => format!(r#"{{"user":"u{n}","error":null}}"#),
    };
    let text = format!(r#"{{"items":[{}],"more":false}}"#, (0..20_000).map(item).collect::<Vec<_>>().join(","));
    let view = focused(&text, 700, "look up u15123");
    for wanted in ["1| {\"items\":[", "card declined", "u15123", "\"more\":false}"] {
        assert_shows(&view, wanted);
    }
    assert!(view.shown().len() >= 4 && view.shown().iter().all(|shown| shown.line() == 1));
}

#[test]
fn uniform_output_is_sampled_from_end_to_end() {
    let view = view(&lines(10_000, |n| format!("row {n}")), 600);
    for quarter in 0..4 {
        assert!(view.shown().iter().any(|shown| (shown.line() - 1) / 2500 == quarter));
    }
    assert_eq!(view.text().matches("10000 lines in all").count(), 1);
}

#[test]
fn the_scalars_at_the_top_of_a_json_object_always_show() {
    let objects =
        |count| (0..count).map(|n| format!(r#"{{"id":{n},"name":"{}"}}"#, word(n))).collect::<Vec<_>>().join(",");
    for count in [400, 60_000] {
        let text = format!(
            r#"{{"items":[{}],"next_cursor":"c_8Zk2","facets":[{}],"more":true,"tail":[{0}]}}"#,
            objects(count),
            objects(300)
        );
        for text in [text.replace(',', ",\n"), text] {
            let view = condense(&text, 400, &Focus::default(), None, &O200k);
            assert!(
                view.text().contains(r#""next_cursor":"c_8Zk2""#) && view.text().contains(r#""more":true"#),
                "{}",
                view.text()
            );
        }
    }
}

#[test]
fn a_lone_error_comes_before_any_filler() {
    let fillers: [fn(usize) -> String; 4] = [
        |n| format!("synced the folder of {} without changes", word(n)),
        |n| format!("src/{}.rs:{n}:use crate::{};", word(n), word(n + 1)),
        |n| format!("let {} = {n};", word(n)),
        |n| format!("## {}", word(n)),
    ];
    for filler in fillers {
        let text =
            lines(500, |n| if n == 317 { "Error: the quota of the bucket is used up".into() } else { filler(n) });
        let view = condense(&text, 70, &Focus::default(), None, &O200k);
        assert!(view.text().contains("Error: the quota"), "{}", view.text());
    }
}
