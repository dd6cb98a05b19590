use foldmark_packets::{ActionKind, Outcome, PinKind, ReceiptKind, Todos};
use foldmark_transcript::{Message, Transcript};
use serde_json::{Value, json};

use crate::support::{act, quoted, read, shell, step};

#[test]
fn a_verdict_is_the_lines_that_say_how_it_went() {
    let cases: [(&str, &str, &[&str]); 6] = [
        (
            "pytest",
            "Exit code 1\nE   KeyError: 'a'\n== 1 failed in 1s ==",
            &["E   KeyError: 'a'", "== 1 failed in 1s =="],
        ),
        ("pytest --cov", "TOTAL 80 2 97%\n66 passed in 3s\n\n", &["66 passed in 3s", "TOTAL 80 2 97%"]),
        ("bun test", " 12 pass\n 0 fail\n 30 expect() calls", &[" 12 pass", " 0 fail"]),
        ("./job", "<returncode>0</returncode>\n<output>\na\nwrote 3 rows\n</output>", &["wrote 3 rows"]),
        ("make", r#"{"output": "cc a.c\na.c:1:2: error: no x\n", "exit_code": 2}"#, &["a.c:1:2: error: no x"]),
        (
            "go test ./...",
            "Error: logged by a test that passes\nok a 1s\n--- FAIL: TestB (0s)\nFAIL\tb\t1s\nFAIL",
            &["--- FAIL: TestB (0s)", "FAIL\tb\t1s"],
        ),
    ];
    for (command, output, expected) in cases {
        let act = act(&shell(command, output));
        assert_eq!(quoted(act.result.as_ref(), act.verdict(2)), expected, "{command}");
    }
}

#[test]
fn a_finished_side_effect_has_a_receipt() {
    let ids = |messages: [Message; 2]| Vec::from_iter(act(&messages).receipts.into_iter().map(|it| (it.kind, it.id)));
    let url = "https://example.com/o/r/pull/7";
    let output = format!("[fix 1a2b3c4] Mend\nTo example.com:o/r\n   0a0a0a0..1a2b3c4  fix -> fix\n{url}");
    let all = [(ReceiptKind::Commit, "1a2b3c4"), (ReceiptKind::Push, "1a2b3c4"), (ReceiptKind::PullRequest, url)];
    assert_eq!(
        ids(shell("git commit -m Mend && git push && gh pr create", &output)),
        all.map(|(a, b)| (a, b.to_owned()))
    );
    assert_eq!(ids(shell("cat old.log", &output)), []);
    assert_eq!(ids(shell("gh pr create", &format!("a pull request already exists:\n{url}"))), []);
    assert_eq!(ids(shell("git pull && git push", "From x\n   0a0a0a0..1a2b3c4  fix -> origin/fix")), []);

    let send = |result| ids(step("message", json!({"action": "send", "chat_id": "c9"}), result));
    assert_eq!(send(r#"{"chat_id": "c9", "messageId": "m41"}"#), [(ReceiptKind::Message, "m41".to_owned())]);
    assert_eq!(send(r#"{"ok": false, "request_id": "r1"}"#), []);
}

fn ends(messages: &[Message]) -> Vec<(String, Outcome, String)> {
    let ended = read(messages).into_iter().flat_map(|packet| packet.ended);
    ended.map(|end| (end.process, end.outcome, end.report.text().to_owned())).collect()
}

#[test]
fn a_process_runs_until_a_poll_a_kill_or_a_notice_ends_it() {
    let start = |command| shell(command, "Chunk ID: 1\nProcess running with session ID 9120\nOutput:\nExit code 3");
    assert_eq!((act(&start("make")).outcome, act(&start("rg x")).process), (Outcome::Running, Some("9120".to_owned())));
    let poll = |chars: &str, result| step("write_stdin", json!({"session_id": 9120, "chars": chars}), result);
    let notice = "<task-notification>\n<task-id>9120</task-id>\n<status>failed</status>\n\
                  <summary>Failed with exit code 2</summary>\n</task-notification>";
    let cases = [
        ("make", poll("", "Chunk ID: 2\nProcess exited with code 0\nOutput:\nok").to_vec(), Some(Outcome::Passed)),
        ("make | cat", poll("", "Chunk ID: 2\nProcess exited with code 0\nOutput:\n").to_vec(), Some(Outcome::Unknown)),
        ("make", poll("\u{3}", "Chunk ID: 2\nProcess exited with code 1\nOutput:\n").to_vec(), Some(Outcome::Unknown)),
        ("make", poll("\u{3}", "write_stdin failed: stdin is closed").to_vec(), None),
        ("make", poll("", "Chunk ID: 2\nProcess running with session ID 9120\nOutput:\n").to_vec(), None),
        ("make", step("KillShell", json!({"shell_id": "9120"}), "killed").to_vec(), Some(Outcome::Unknown)),
        ("make", vec![Message::user(notice)], Some(Outcome::Failed)),
    ];
    for (command, then, expected) in cases {
        let ends = ends(&[&start(command), then.as_slice()].concat());
        assert_eq!(ends.first().map(|end| (end.0.as_str(), end.1)), expected.map(|it| ("9120", it)), "{then:?}");
    }
}

#[test]
fn a_subagent_starts_with_an_id_and_ends_with_its_report() {
    for (tool, result) in [("Agent", "Async agent launched.\nagentId: a7 (x)"), ("spawn_agent", r#"{"agent_id":"a7"}"#)]
    {
        let act = act(&step(tool, json!({"prompt": "Review"}), result));
        assert_eq!((act.action.kind, act.process.as_deref()), (ActionKind::Delegate, Some("a7")));
    }
    let reports = [
        vec![Message::user(
            "<task-notification><task-id>a7</task-id><status>completed</status><result>Sound.</result></task-notification>",
        )],
        vec![Message::user(
            r#"<subagent_notification>{"agent_path":"a7","status":{"completed":"Sound."}}</subagent_notification>"#,
        )],
        step("wait_agent", json!({"targets": ["a7"]}), r#"{"status":{"a7":{"completed":"Sound."},"b":"running"}}"#)
            .to_vec(),
    ];
    for messages in reports {
        assert_eq!(ends(&messages), [("a7".to_owned(), Outcome::Unknown, "Sound.".to_owned())]);
    }
    let act = act(&step("Task", json!({}), "Could not fault it.\nagentId: a8 (to resume)\n<usage>a\nb</usage>"));
    assert_eq!((act.outcome, act.result.unwrap().text()), (Outcome::Unknown, "Could not fault it."));
}

#[test]
fn to_dos_come_as_a_list_a_checklist_or_one_by_one() {
    let todos = |name, arguments, result| act(&step(name, arguments, result)).todos;
    let lists = [
        json!({"todos": [{"content": "Fix", "status": "completed"}, {"content": "Test", "status": "in_progress"}]}),
        json!({"todos": "Today:\n- [x] Fix\n- [ ] Test"}),
    ];
    for list in lists {
        let Some(Todos::Replace(items)) = todos("update_todo_list", list, "ok") else { panic!() };
        assert_eq!(Vec::from_iter(items.iter().map(|it| (&*it.text, it.done))), [("Fix", true), ("Test", false)]);
    }
    let Some(Todos::Add(item)) = todos("TaskCreate", json!({"subject": "Fix"}), "Task #4 created") else { panic!() };
    assert_eq!((item.id.as_deref(), &*item.text), (Some("4"), "Fix"));
    let close = |result| todos("TaskUpdate", json!({"taskId": "4", "status": "completed"}), result);
    assert_eq!([close("ok"), close("Error: no such task")], [Some(Todos::Update { id: "4".into(), done: true }), None]);
}

#[test]
fn only_an_approved_plan_is_given_and_as_the_user_left_it() {
    let plan = |result| act(&step("ExitPlanMode", json!({"plan": "1. A\n2. B"}), result)).approved_plan;
    assert_eq!(plan("User has approved your plan.").unwrap().text(), "1. A\n2. B");
    assert_eq!(plan("User has approved your plan.\n## Approved Plan (edited):\n1. C").unwrap().text(), "1. C");
    assert!(plan("The user doesn't want to proceed with this tool use.").is_none());
}

#[test]
fn a_skill_is_named_by_its_label() {
    let action = act(&step("Skill", json!({"skill": "review"}), "Launching")).action;
    assert_eq!((action.kind, &*action.label), (ActionKind::Skill, "review"));
}

#[test]
fn an_edit_names_the_lines_that_it_adds() {
    let edit = json!({"path": "a.rs", "old_string": "keep\nold", "new_string": "keep\nnew"});
    let edits = [
        step("edit", edit.clone(), "ok"),
        step("MultiEdit", json!({"path": "a.rs", "edits": [edit]}), "ok"),
        step("write", json!({"path": "a.rs", "content": "\nnew\n"}), "ok"),
        step("apply_patch", "*** Begin Patch\n*** Update File: a.rs\n-keep\n+keep\n+new\n*** End Patch".into(), "ok"),
        shell("cat > a.rs <<'EOF'\nnew\nEOF", ""),
        shell("sed -i 's/o\\/ld/new/g' a.rs", ""),
    ];
    for messages in edits {
        let act = act(&messages);
        assert_eq!(quoted(act.call.as_ref(), act.added()), ["new"], "{}", act.action.label);
    }
}

#[test]
fn a_denied_or_failed_edit_writes_nothing_and_the_reason_is_the_users() {
    let denial = "The user rejected permission to use this tool with the following feedback: use the template";
    let packet = read(&step("write", json!({"path": "a.md", "content": "x"}), denial)).remove(0);
    let (act, said) = (&packet.acts[0], &packet.said[0]);
    assert!(act.outcome == Outcome::Denied && act.action.writes.is_empty() && act.added().is_empty());
    assert_eq!((said.text(), packet.kind_of(said)), ("use the template", Some(PinKind::Answer)));
    for command in ["sed -i s/a/b/ a.md", "git checkout a.md"] {
        assert!(crate::support::act(&shell(command, "Exit code 1\nno such file")).action.writes.is_empty());
    }
}

#[test]
fn a_script_that_calls_tools_is_read_as_their_calls() {
    let exec = |script: &str, result| act(&step("exec", Value::from(script), result));
    let run = exec(
        r#"const r = await tools.exec_command({cmd: "pytest -k \"a\"", workdir: '/app'}); text(r)"#,
        "Script completed\nWall time 1 seconds\nOutput:\n{\"exit_code\":1,\"output\":\"boom\"}",
    );
    assert_eq!((run.action.command.as_deref(), run.action.folder.as_deref()), (Some("pytest -k a"), Some("/app")));
    assert_eq!((run.outcome, run.result.unwrap().text()), (Outcome::Failed, "boom"));
    let patch = exec(r#"await tools.apply_patch("*** Begin Patch\n*** Add File: a.rs\n+new\n*** End Patch")"#, "{}");
    assert!(patch.action.writes == ["a.rs"] && quoted(patch.call.as_ref(), patch.added()) == ["new"]);
}

#[test]
fn a_hosted_shell_call_has_its_commands_and_their_status() {
    let outcome = |status| {
        let entry = |status| json!({"stdout": "a", "stderr": "b", "outcome": {"type": "exit", "exit_code": status}});
        let items = json!([
            {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls", "make"]}},
            {"type": "shell_call_output", "call_id": "c", "output": [entry(0), entry(status)]},
        ]);
        let act = act(Transcript::parse(items.to_string()).unwrap().messages());
        assert_eq!(act.action.command.as_deref(), Some("make"), "{:?}", act.call.as_ref().map(|call| call.text()));
        act.outcome
    };
    assert_eq!([outcome(0), outcome(2)], [Outcome::Passed, Outcome::Failed]);
}
