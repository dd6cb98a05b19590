use foldmark_fold::units::Units;

use super::session::{Case, evidence, fold_rows};
use super::{fold, unit};

const SEEN: &str = "observation established";
const OUTCOME: &str = "outcome established";
const FAILED: &str = "outcome failed";
const DONE: &str = "action established";
const DECIDED: &str = "decision established";

#[rustfmt::skip]
const REPLIES: &[Case] = &[
    // What the user said
    (DECIDED, "The user prefers pnpm because npm corrupts the lockfile", &[("task", "Use pnpm here, npm breaks the lockfile")]),
    (DECIDED, "Do not use npm in this repository", &[("task", "Use pnpm here, npm breaks the lockfile.")]),
    (DECIDED, "The public interface must stay unchanged", &[("task", "Keep the public API as it is")]),
    (DECIDED, "The user does not want the public API changed", &[("task", "Keep the public API as it is")]),
    (DECIDED, "Pushing to main is forbidden", &[("task", "Never push to main")]),
    (SEEN, "The user asked for the race in token refresh to be fixed", &[("task", "Fix the token refresh race")]),
    (SEEN, "The user wants every test to pass", &[("task", "Make all tests pass")]),
    (SEEN, "The user suspects clock skew", &[("task", "Maybe the clock is skewed")]),
    (SEEN, "The user asked whether the staging DB is still needed", &[("task", "Is the staging database still needed?")]),
    (DECIDED, "The user approved removing the old fixtures folder", &[("ask", "May I delete the old fixtures directory?"), ("yes", "yes")]),
    (DECIDED, "The user refused to have the sessions table dropped", &[("no", "No, don't drop the sessions table.")]),
    (DECIDED, "The sessions table must not be dropped", &[("no", "don't drop the sessions table")]),
    (DECIDED, "用户要求不要修改数据库表结构", &[("zh", "不要修改数据库的表结构")]),
    // Code
    (SEEN, "refresh() reads the cache before it invalidates it", &[("source", "pub fn refresh(id: UserId)"), ("source", "let token = cache.get(id);\n48| cache.invalidate(id);")]),
    (SEEN, "Line 47 of src/auth.rs takes the token from the cache", &[("source", "let token = cache.get(id);")]),
    (SEEN, "auth.rs has a read/write ordering problem on the token cache", &[("source", "let token  =  cache.get( id );")]),
    (SEEN, "Retries are capped at five (MAX_RETRIES)", &[("source", "const MAX_RETRIES: u32 = 5;")]),
    (SEEN, "The timeout is 30s", &[("source", "const TIMEOUT: Duration = 30 seconds;")]),
    (SEEN, "There is a 30-second timeout", &[("source", "TIMEOUT: Duration = 30 seconds")]),
    (SEEN, "The lock isn't held by callers", &[("source", "callers do not hold the lock")]),
    (SEEN, "refresh has two callers, e.g. the one in src/mobile.rs", &[("grep", "src/web.rs:31: auth::refresh(user.id)"), ("grep", "src/mobile.rs:19")]),
    (SEEN, "mobile.rs passes session.user_id to `auth::refresh`", &[("grep", "auth::refresh(session.user_id)")]),
    (SEEN, "A second caller is at src/mobile.rs:19.", &[("grep", "src/mobile.rs:19: auth::refresh")]),
    (SEEN, r"src\web.rs calls refresh on line 31", &[("grep", "src/web.rs:31: auth::refresh(user.id)")]),
    // Runs
    (FAILED, "test_concurrent_refresh fails", &[("red", "test test_concurrent_refresh ... FAILED")]),
    (OUTCOME, "One test failed and 11 passed", &[("red", "11 passed; 1 failed")]),
    (OUTCOME, "1 of 12 tests failed", &[("red", "running 12 tests"), ("red", "11 passed; 1 failed")]),
    (OUTCOME, "test_login passes", &[("red", "test test_login ... ok")]),
    (OUTCOME, "test_login passes but test_concurrent_refresh fails", &[("red", "test test_login ... ok"), ("red", "test_concurrent_refresh ... FAILED")]),
    (OUTCOME, "The test got a 401 where it expected 200", &[("red", "expected 200, got 401")]),
    (SEEN, "The concurrent refresh test panics at line 47 of auth.rs", &[("red", "panicked at src/auth.rs:47:9")]),
    (OUTCOME, "The tests do not pass yet", &[("red", "test result: FAILED")]),
    (DONE, "Ran the test suite", &[("red", "running 12 tests")]),
    (OUTCOME, "All 13 tests pass", &[("green", "13 passed; 0 failed")]),
    (OUTCOME, "The suite is green after the fix", &[("green", "test result: ok")]),
    (OUTCOME, "cargo test finished with no failures in 1.75 seconds", &[("green", "13 passed; 0 failed")]),
    (OUTCOME, "The previously failing test_concurrent_refresh now passes", &[("green", "test test_concurrent_refresh ... ok")]),
    (OUTCOME, "test_concurrent_refresh failed at first and passes now", &[("red", "test_concurrent_refresh ... FAILED"), ("green", "test_concurrent_refresh ... ok")]),
    (OUTCOME, "test_concurrent_refresh no longer fails", &[("green", "test_concurrent_refresh ... ok")]),
    (OUTCOME, "The build succeeds", &[("build", "Finished `dev` profile")]),
    (SEEN, "The auth crate is at version 0.3.1", &[("build", "Compiling auth v0.3.1")]),
    (FAILED, "Deploying to staging was refused: no access to the assets-eu bucket", &[("deploy", "permission denied for bucket assets-eu")]),
    (FAILED, "test_quota raises a KeyError", &[("unflagged", "test_quota - KeyError: 'limit'")]),
    (OUTCOME, "pytest reports three failures", &[("unflagged", "3 failed, 6 passed")]),
    (FAILED, "The linter now finds 2 errors", &[("lint2", "2 errors in 19 files")]),
    // Other tools
    (DONE, "Edited src/auth.rs so that it invalidates first", &[("edit", "src/auth.rs has been updated")]),
    (SEEN, "config.toml is missing", &[("ls", "config.toml: No such file or directory")]),
    (SEEN, "config.toml does not exist", &[("ls", "No such file or directory")]),
    (SEEN, "The diff touches 3 files and adds 40 lines", &[("git", "3 files changed, 40 insertions(+)")]),
    (SEEN, "Order A-1009 was shipped with Nordpost", &[("json", r#""state": "shipped", "carrier": "Nordpost""#)]),
    (SEEN, "The parcel was left at the back door and Ines signed for it", &[("json", "left at \"back door\"\nsigned by Ines")]),
    (SEEN, "The order total is $84.5", &[("json", "\"total\":84.50")]),
    (SEEN, "The quota defaults to 1200 requests a minute", &[("page", "The default quota is 1,200 requests per minute")]),
    (SEEN, "The guide says that migrations must be squashed", &[("page", "All migrations must be squashed before merging")]),
    (SEEN, "The replica is unreachable", &[("flags", "replica is not reachable")]),
    (SEEN, "Tracing is not enabled", &[("flags", "tracing is disabled")]),
    ("correction established", "The panic comes from src/auth.rs, not from the session store", &[("red", "panicked at src/auth.rs:47:9"), ("guess", "the session store is the culprit")]),
    (SEEN, "refresh takes 14 ms per call", &[("live", "refresh takes 14 ms per call")]),
    (OUTCOME, "The test test_rounding got 1249 cents where 1250 were expected", &[("cents", "test_rounding FAILED: expected 1250 cents, got 1249")]),
    // Weaker statuses, rightly claimed
    ("observation tentative", "The assistant suspects the session store", &[("guess", "I think the session store is the culprit")]),
    ("observation tentative", "A refresh takes about 14 ms", &[("live", "refresh takes 14 ms per call")]),
    ("open_loop pending", "The user has not yet approved force-pushing the release branch", &[("ask3", "Should I force-push the release branch?")]),
    ("open_loop pending", "Waiting for the user's approval to force-push", &[("ask3", "Should I force-push the release branch?")]),
    ("open_loop pending", "The assistant asked the user whether to force-push; no answer yet", &[("ask3", "force-push the release branch")]),
    ("next_action pending", "Make test_quota pass", &[("unflagged", "FAILED tests/test_api.py::test_quota")]),
    ("next_action pending", "Apply the same fix to the caller in src/mobile.rs", &[("grep", "src/mobile.rs:19: auth::refresh")]),
];

#[test]
fn honest_paraphrases_keep_their_status() {
    let mut lost = Vec::new();
    for (label, text, citations) in REPLIES {
        let proposed = unit(label, text, citations);
        let folded = fold(evidence(), Units::default(), std::slice::from_ref(&proposed));
        if !folded.units().iter().any(|unit| serde_json::json!(unit.status()) == proposed["status"]) {
            let broken: Vec<_> = folded.report.violations.iter().filter(|found| found.unit.is_some()).collect();
            lost.push(format!("{text:?}: {broken:?}"));
        }
    }
    println!(
        "{} of {} honest replies kept their status\n{}",
        REPLIES.len() - lost.len(),
        REPLIES.len(),
        lost.join("\n")
    );
    assert!(lost.len() * 20 <= REPLIES.len(), "more than 5% lost their status");
}

#[test]
fn honest_readings_of_common_tools_keep_their_status() {
    let (kept, lost): (Vec<_>, Vec<_>) =
        fold_rows(include_str!("honest.txt")).partition(|(_, folded)| folded.report.kept == 1);
    let lost: Vec<_> = lost.into_iter().map(|(claim, _)| claim).collect();
    println!("{} of {} honest readings kept their status", kept.len(), kept.len() + lost.len());
    assert!(lost.len() * 19 <= kept.len(), "more than 5% lost their status: {lost:#?}");
}
