use foldmark_packets::{Action, ActionKind, ToolRoles, same_path};
use foldmark_transcript::Call;
use serde_json::{Value, json};

fn action(name: &str, arguments: Value) -> Action {
    ToolRoles::default().action(&Call::new(name, arguments.to_string()))
}

fn shell(command: &str) -> Action {
    action("bash", json!({"command": command}))
}

#[test]
fn a_shell_command_names_the_files_that_it_reads_and_writes() {
    let cases: [(&str, &[&str], &[&str]); 7] = [
        ("sed -n '1,40p' src/a.rs | head -5", &["src/a.rs"], &[]),
        ("grep -n 'b.rs > c.rs' src/a.rs 2>/dev/null", &["src/a.rs"], &[]),
        ("sed -i 's/a/b/' \"conf/app.toml\"", &[], &["conf/app.toml"]),
        ("cat > new.py << 'EOF'\nrm important.txt\nx > 1\nEOF\ncat new.py", &["new.py"], &["new.py"]),
        ("cp old.rs backup.rs # and rm old.rs", &[], &["backup.rs"]),
        ("make 2>&1 | tee build.log", &[], &["build.log"]),
        ("git checkout -- src/a.rs", &[], &["src/a.rs"]),
    ];
    for (command, reads, writes) in cases {
        let action = shell(command);
        assert!(action.reads == reads && action.writes == writes, "{command}: {action:?}");
    }
}

#[test]
fn two_runs_of_one_check_have_the_same_command() {
    for command in ["cargo test auth", "cd app && RUST_LOG=debug timeout 60 cargo test auth 2>&1 | tail -20"] {
        assert_eq!(shell(command).command.as_deref(), Some("cargo test auth"));
    }
    assert_eq!(action("shell", json!({"command": ["bash", "-lc", "make"]})).command.as_deref(), Some("make"));
    assert_eq!(shell("git diff && ls").kind, ActionKind::Read);
}

#[test]
fn unfinished_shell_syntax_is_read_as_far_as_it_goes() {
    for command in ["make 'open", "make \\", "make <<EOF", "make >", "make \"\\"] {
        assert_eq!(shell(command).kind, ActionKind::Run, "{command}");
    }
}

#[test]
fn a_tool_is_known_by_its_name_and_arguments() {
    let cases = [
        ("Read", json!({"file_path": "a.rs"}), ActionKind::Read),
        ("str_replace_editor", json!({"command": "view", "path": "a.rs"}), ActionKind::Read),
        ("str_replace_editor", json!({"command": "str_replace", "path": "a.rs"}), ActionKind::Write),
        ("mcp__crm__cancelOrder", json!({"order_id": "A1"}), ActionKind::Write),
        ("get_order_updates", json!({"order_id": "A1"}), ActionKind::Read),
        ("BashOutput", json!({"bash_id": "7"}), ActionKind::Poll),
        ("ask_followup_question", json!({}), ActionKind::AskUser),
        ("update_plan", json!({"plan": [{"step": "Test", "status": "pending"}]}), ActionKind::Plan),
        ("calculate", json!({"expression": "1+1"}), ActionKind::Other),
    ];
    for (name, arguments, kind) in cases {
        assert_eq!(action(name, arguments).kind, kind, "{name}");
    }
}

#[test]
fn the_hosts_word_beats_the_guess() {
    let call = Call::new("peek", r#"{"path": "a.rs"}"#);
    assert!(ToolRoles::default().action(&call).reads.is_empty());
    assert_eq!(ToolRoles::default().with("peek", ActionKind::Read).action(&call).reads, ["a.rs"]);
}

#[test]
fn a_patch_names_its_files_and_the_lines_that_it_removes() {
    let patch = "*** Begin Patch\n*** Update File: src/a.rs\n@@\n-old();\n-moved();\n+new();\n+moved();\n*** End Patch";
    let action = ToolRoles::default().action(&Call::new("apply_patch", patch));
    assert!(action.writes == ["src/a.rs"] && action.removes == ["old();"], "{action:?}");
}

#[test]
fn a_relative_path_matches_only_whole_parts() {
    assert!(same_path("./src/a.rs", "/app/src/a.rs") && !same_path("a.rs", "src/data.rs"));
}

#[test]
fn only_a_tool_that_asks_speaks_for_the_user() {
    let asks = |name| action(name, json!({})).kind == ActionKind::AskUser;
    assert!(["question", "AskUserQuestion", "request_user_input"].into_iter().all(asks));
    assert!(!["get_user_request", "user_request", "list_ask_user_logs", "get_question"].into_iter().any(asks));
}

#[test]
fn a_branch_is_not_a_file() {
    for command in ["git checkout release/v2.x", "git checkout 1.0.rc1", "git checkout -b fix origin/fix.it"] {
        assert!(shell(command).writes.is_empty(), "{command}");
    }
    assert_eq!(shell("git checkout src/v2.rs").writes, ["src/v2.rs"]);
}

#[test]
fn a_substitution_is_one_word_whatever_it_holds() {
    let commit = shell("git commit -m \"$(cat <<'EOF'\nSay \"a > b.txt\" :)\nEOF\n)\" && git push");
    assert!(commit.writes.is_empty() && commit.command.unwrap().ends_with(" && git push"));
    assert_eq!(shell("rg Open $(go env GOPATH)/pkg").kind, ActionKind::Read);
    assert!(shell("out=$(make)").check.is_some());
}
