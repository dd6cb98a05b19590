use foldmark_packets::Check;

use crate::support::{act, read, shell};

fn check(command: &str) -> Option<Check> {
    act(&shell(command, "")).action.check
}

#[test]
fn tests_builds_and_lints_are_checks_through_any_runner() {
    let checks = [
        "cargo +nightly clippy -- -D warnings",
        "make -j8",
        "npm run test:unit",
        "mise run lint",
        "uv run --extra dev pytest -x",
        "python3 tests/runtests.py admin",
        "python manage.py test",
        "npx tsc --noEmit",
        "./gradlew :app:test",
        "black --check .",
        "bash scripts/lint.sh",
        "gofmt -w a.go && go vet ./...",
    ];
    checks.into_iter().for_each(|command| assert!(check(command).is_some(), "{command}"));
    let others = [
        "python test_fix.py",
        "python -c 'import pytest'",
        "pytest /tmp/test_try.py",
        "gh issue view 36",
        "git checkout -b test",
        "git diff --check",
        "pip install pytest",
        "npm ci",
        "make clean",
        "cargo run test",
        "ruff format .",
        "pytest --version",
    ];
    others.into_iter().for_each(|command| assert_eq!(check(command), None, "{command}"));
}

#[test]
fn a_pass_answers_the_same_or_a_narrower_failure() {
    let covers = |later, earlier| check(later).unwrap().covers(&check(earlier).unwrap());
    let wider = [
        ("go test ./...", "go test ./internal/x/ -run Y"),
        ("go test -race ./a ./b", "go test ./a"),
        ("go test ./...", "go build ./cmd/x"),
        ("pytest tests", "python -m pytest tests/test_a.py::test_b -k 'x or y'"),
        ("cargo test --workspace", "cargo test -p core auth"),
        ("make lint && make test", "make test"),
    ];
    for (wide, narrow) in wider {
        assert!(covers(wide, narrow) && !covers(narrow, wide), "{wide}");
    }
    for (one, other) in [("env A=1 go test -v -count=1 . | tail", "go test ."), ("npm run test", "npm test")] {
        assert!(covers(one, other) && covers(other, one), "{one}");
    }
    let unrelated = [
        ("cargo test", "cargo test -- --ignored"),
        ("go test", "go test ./a"),
        ("go test ./a", "go test ./a/b"),
        ("pytest tests/test_a", "pytest tests/test_ab"),
        ("cd web && npm test", "cd api && npm test"),
        ("make -C web test", "make -C api test"),
        ("npm run lint", "npm test"),
    ];
    unrelated.into_iter().for_each(|(later, earlier)| assert!(!covers(later, earlier), "{later}"));
}

#[test]
fn a_shell_that_keeps_its_folder_gives_it_to_later_checks() {
    let packets = read(&[shell("cd /app/web", ""), shell("npm test", "")].concat());
    assert_eq!(packets[1].acts[0].action.check.as_ref().unwrap().folder(), Some("/app/web"));
}

#[test]
fn a_stored_check_has_no_credentials_and_still_covers_itself() {
    let check = check("pytest --db-password 'hunter2 horse' tests").unwrap();
    let stored = serde_json::to_string(&check).unwrap();
    assert!(!stored.contains("hunter2"), "{stored}");
    assert!(check.covers(&serde_json::from_str(&stored).unwrap()));
}

#[test]
fn a_check_is_not_blamed_for_another_command_of_its_line() {
    let blamed = |output| act(&shell("pytest && git push", output)).action.check.is_some();
    assert!(blamed("Exit code 1\n2 failed, 3 passed in 1s"));
    assert!(!blamed("Exit code 128\n5 passed in 1s\nfatal: no upstream"));
}
