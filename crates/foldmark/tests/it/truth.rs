//! What the record says of where things stand is true or absent.

use serde_json::json;

use crate::pins::heading_over;
use crate::support::{Chat, compact, record_of, session};

fn asked() -> Chat {
    Chat::openai().user("Fix the importer.")
}

fn record(chat: Chat) -> String {
    record_of(&compact(&session(), &chat.work(16), 2_400).transcript)
}

fn state(chat: Chat) -> String {
    let record = record(chat);
    record.split_once("# Where things stand\n").unwrap().1.split("\n# ").next().unwrap().to_owned()
}

fn edit(chat: Chat, path: &str) -> Chat {
    chat.call("edit_file", json!({"path": path, "old_text": "let rows = 1;", "new_text": "let rows = 2;"}), "ok")
}

#[test]
fn a_wider_pass_or_the_same_command_with_other_variables_closes_a_failure() {
    for (failed, passed) in
        [("go test ./internal/x/", "go test ./..."), ("env GOFLAGS=-mod=mod go vet ./...", "go vet ./...")]
    {
        let chat = asked().run(failed, 1, "FAIL\tapp/internal/x");
        assert!(state(chat.clone()).contains("Failed when last run: "));
        assert!(!state(chat.run(passed, 0, "ok\tapp/internal/x")).contains("Failed"));
    }
}

#[test]
fn no_verdict_stands_once_a_like_check_passes_after_a_fix() {
    let chat = edit(asked().run("pytest --strict-markers", 1, "1 failed"), "rows.py");
    assert!(state(chat.clone()).contains("Failed when last run, before later edits: pytest --strict-markers ["));
    assert!(!state(chat.run("pytest", 0, "9 passed")).contains("Failed"));
}

#[test]
fn only_checks_are_said_to_fail_or_pass() {
    let chat = asked().run("python probe.py", 1, "KeyError: 'id'").run("git add nothing", 128, "fatal: pathspec");
    let chat = chat.run("gh issue view 36", 0, "title: Slow import").run("git checkout -b fast", 0, "");
    assert!(!state(chat.clone()).contains("Failed") && !record(chat).contains("passed"));
}

#[test]
fn a_failure_is_seen_through_colour_codes_and_ages_out() {
    let output = "tests/rows.py::test_count \u{1b}[31mFAILED\u{1b}[0m\n\u{1b}[31m1 failed\u{1b}[0m in 0.1s";
    let chat = asked().call("bash", json!({"command": "pytest | tail"}), output);
    assert!(state(chat.clone()).contains("Failed when last run: pytest ["));
    assert!(!state(chat.work(600)).contains("Failed"));
}

#[test]
fn a_commit_has_its_hash_and_divides_the_changed_files() {
    let commit = |chat: Chat| {
        chat.call(
            "bash",
            json!({"command": "git commit -am 'Count rows'"}),
            "[main 1a2b3c4] Count rows\n 1 file changed",
        )
    };
    let chat = edit(commit(edit(asked(), "src/rows.rs")), "src/import.rs");
    assert!(heading_over(&record(chat.clone()), "[main 1a2b3c4] Count rows").starts_with("Committed 1a2b3c4 ["));
    let state = state(chat);
    assert!(state.contains("Touched after commit 1a2b3c4: src/import.rs ["), "{state}");
    assert!(state.contains("Touched before commit 1a2b3c4, in it or not: src/rows.rs\n"), "{state}");
    assert!(state.contains("No build, test or script has run since the change to src/import.rs"), "{state}");
}

#[test]
fn scratch_files_come_last() {
    let chat =
        edit(asked(), "src/rows.py").call("write_file", json!({"path": "probe.py", "content": "print(1)"}), "ok");
    let state = state(chat.run("python probe.py", 0, "1"));
    assert!(
        state.starts_with("Touched, with no commit seen since: src/rows.py [")
            && state.ends_with("Scratch files: probe.py")
    );
}

#[test]
fn a_job_is_listed_with_its_id_until_the_harness_says_that_it_ended() {
    let started = "Command running in background with ID: b71x0q";
    let chat = asked().call("Bash", json!({"command": "cargo test", "run_in_background": true}), started);
    assert!(state(chat.clone()).contains("Started, with no notice of its end, under the id b71x0q: cargo test ["));
    let notice = "<task-notification>\n<task-id>b71x0q</task-id>\n<status>failed</status>\n\
        <summary>Background command failed with exit code 101</summary>\n</task-notification>";
    let state = state(chat.assistant("Waiting.").user(notice));
    assert!(!state.contains("Running") && state.contains("Failed when last run: cargo test ["), "{state}");
}

#[test]
fn open_to_dos_stay_and_are_marked_once_the_request_has_changed() {
    let todos = json!([{"content": "Parse the header", "status": "completed"}, {"content": "Count the rows", "status": "pending"}]);
    let chat = asked().call("TodoWrite", json!({"todos": todos}), "ok");
    let open = state(chat.clone());
    assert!(open.contains("to-dos [") && open.contains("- Count the rows") && !open.contains("header"), "{open}");
    assert!(
        state(chat.assistant("Done.").user("Now write the release notes.")).contains("to-dos for an earlier request [")
    );
}

#[test]
fn a_skill_and_an_approved_plan_stay() {
    let chat = asked().call("Skill", json!({"skill": "csv-dialects"}), "Launching skill: csv-dialects");
    let chat =
        chat.call("ExitPlanMode", json!({"plan": "1. Sniff the delimiter first."}), "User has approved your plan.");
    assert!(heading_over(&record(chat.clone()), "Sniff the delimiter").starts_with("Plan, approved by the user ["));
    assert!(state(chat).contains("Skills loaded: csv-dialects ["));
}

#[test]
fn a_rejected_write_keeps_its_reason_and_changes_nothing() {
    let refusal =
        "The user rejected permission to use this specific tool call with the following feedback: use the template";
    let record = record(asked().call("write", json!({"filePath": "notes.md", "content": "x"}), refusal));
    assert!(heading_over(&record, "use the template").starts_with("User") && !record.contains("Touched"), "{record}");
}

#[test]
fn a_change_to_one_record_does_not_date_another_that_shares_its_card() {
    let update = |chat: Chat, id: &str| {
        let result =
            json!({"reservation_id": id, "flight_number": format!("FM{}X", id.len() * 111), "payment_id": "card_77"});
        chat.call("update_reservation", json!({"reservation_id": id, "payment_id": "card_77"}), &result.to_string())
    };
    let record = record_of(
        &compact(&session(), &update(update(asked(), "K7Q2"), "M4N8Z").too_large_to_keep(), 1_500).transcript,
    );
    assert!(!heading_over(&record, "FM444X").contains("changed since"), "{record}");
}

#[test]
fn an_amended_commit_is_not_told_as_another() {
    let record = record(asked().run("git commit --amend -m Import", 0, "[main 9f8e7d6] Import\n 1 file changed"));
    assert!(record.contains("Amended a commit, now 9f8e7d6") && !record.contains("Committed"), "{record}");
}

#[test]
fn a_file_that_a_script_rewrites_is_touched_once_the_script_has_run() {
    let scripts = [
        ("patch.py", "python3 patch.py", "with open('src/rows.py', 'w') as out:\n    out.write(text)"),
        ("/tmp/fix.py", "uv run python /tmp/fix.py", "target = Path(\"src/rows.py\")\ntarget.write_text(text)"),
        ("fix.mjs", "node ./fix.mjs", "const file = 'src/rows.py';\nfs.writeFileSync(file, text);"),
    ];
    for (path, command, code) in scripts {
        let written = edit(asked(), "src/other.py").call("write_file", json!({"path": path, "content": code}), "ok");
        let linted = written.run(&format!("python -m ruff check {path}"), 0, "");
        assert!(!state(linted.clone()).contains("rows.py"));
        let state = state(linted.run(command, 0, "done"));
        assert!(state.contains(&format!("src/rows.py (last by `{command}`, going by its code)")), "{state}");
    }
}

#[test]
fn a_script_within_a_command_touches_only_what_it_plainly_writes() {
    let code = "text = open('src/read.py').read()\nopen('src/rows.py', 'w').write(text)\n\
        name = 'src/first.py'\nname = pick()\nopen(name, 'w').write(text)";
    for command in [format!("python - <<'END'\n{code}\nEND"), format!("cat > f.py <<'END'\n{code}\nEND\npython f.py")] {
        let state = state(asked().run(&command, 0, ""));
        assert!(state.contains("src/rows.py") && !state.contains("read.py") && !state.contains("first.py"), "{state}");
    }
}

#[test]
fn an_edit_just_before_a_check_is_no_later_edit() {
    let failed = asked().run("sed -i s/1/2/ src/rows.py && pytest", 1, "FAILED test_rows.py::test_count\n1 failed");
    assert!(state(failed.clone()).contains("Failed when last run: "));
    assert!(state(edit(failed, "src/rows.py")).contains("Failed when last run, before later edits: "));
}

#[test]
fn a_scratch_file_is_no_later_edit() {
    let failed = edit(asked(), "src/rows.py").run("pytest", 1, "FAILED test_rows.py::test_count\n1 failed");
    let probed = failed.call("write_file", json!({"path": "probe.py", "content": "print(1)"}), "ok");
    assert!(state(probed.run("python probe.py", 0, "1")).contains("Failed when last run: pytest"));
}

#[test]
fn a_copy_of_a_file_and_what_is_made_in_tmp_are_scratch_files() {
    let chat = asked().run("cat src/rows.py", 0, "rows = 1").run("cp src/rows.py src/rows.py.old", 0, "");
    let state = state(chat.run("cd /tmp/trial && touch src/empty.py", 0, ""));
    assert!(state.ends_with("Scratch files: /tmp/trial/src/empty.py, src/rows.py.old"), "{state}");
}

#[test]
fn a_pass_by_its_absolute_path_closes_a_failure() {
    let failed = asked().run("pytest tests/test_rows.py", 4, "ERROR: file or directory not found: tests/test_rows.py");
    let failed = edit(failed, "src/rows.py");
    assert!(state(failed.clone().run("pytest /srv/app/tests/test_sums.py", 0, "2 passed")).contains("Failed"));
    assert!(!state(failed.run("pytest /srv/app/tests/test_rows.py", 0, "2 passed")).contains("Failed"));
}

#[test]
fn a_merge_that_left_conflicts_is_listed_until_it_ends() {
    let stopped = "CONFLICT (content): Merge conflict in src/rows.py\nAutomatic merge failed";
    let merging = edit(asked().run("git merge main", 1, stopped), "src/rows.py").run("git add src/rows.py", 0, "");
    assert!(state(merging.clone()).contains("Left conflicts, with no commit seen since: git merge main ["));
    for end in ["git merge --abort", "git commit -q --no-edit"] {
        assert!(!state(merging.clone().run(end, 0, "")).contains("conflicts"));
    }
}

#[test]
fn the_last_change_that_nothing_has_tried_is_not_a_documents() {
    assert!(state(edit(edit(asked(), "src/rows.py"), "README.md")).contains("since the change to src/rows.py"));
}

#[test]
fn a_package_manager_touches_its_manifest_unless_it_fails_or_works_elsewhere() {
    let touches = |command, status| state(asked().run(command, status, "")).contains(" (last by `");
    assert!(state(asked().run("GOFLAGS=-v go get example.org/csv", 0, "")).contains("since: go.mod (last by `"));
    assert!(touches("cargo add csv", 0) && !touches("cargo add csv", 101) && !touches("pnpm add -g tsx", 0));
}

#[test]
fn a_commit_that_ends_in_the_background_is_told_once() {
    let started = "Process running with session ID 7\nOutput:\n";
    let ended = "Process exited with code 0\nOutput:\n[main 1a2b3c4] Count rows\n 1 file changed";
    let chat = asked().call("exec_command", json!({"cmd": "git commit -am 'Count rows'"}), started);
    let record = record(chat.call("write_stdin", json!({"session_id": 7, "chars": ""}), ended));
    assert!(record.contains("Committed 1a2b3c4") && !record.contains("Ran git commit"), "{record}");
}
