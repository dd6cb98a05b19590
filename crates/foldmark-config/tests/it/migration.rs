use std::fs;

use foldmark_config::{Config, Error, ProblemKind, TEMPLATE, WriteMode, migrate, migrate_file};
use proptest::prelude::*;

const OLD: &str = "# Café settings
version = 2  # do not edit

[compression]
  knowledge_retention = 0x0A
  # hints_enabled = true

# Early, for a small model.
[[compression.pressure_levels]]
threshold = 50_000
target_ratio = 2

# The host's.
[mcp]
servers = []
";

#[test]
fn an_upgrade_adds_the_missing_keys_to_their_own_tables() {
    let migration = migrate(OLD).unwrap();
    assert_eq!((migration.from, migration.warnings), (2, vec![]));
    insta::assert_snapshot!(format!("{}\n\n{}", migration.changes.join("\n"), migration.diff));
}

#[test]
fn each_style_of_table_is_continued_in_that_style() {
    let texts = [
        "",
        "# Levels.\n[[compression.pressure_levels]]\nthreshold = 9\ntarget_ratio = 2",
        "# Title\n\ncompression.attention.enabled = true\nhost = 1\ncompression.max_bytes = 5\n[supervisor]\n",
        "version = 1\ncompression = { attention = { enabled = true } } # inline\nsupervisor = {}\n",
        "version = 2\n[compression.attention.governance]\nverify_hash = false\n",
    ];
    insta::assert_snapshot!(texts.map(|text| migrate(text).unwrap().text).join("--------\n"));
}

#[test]
fn an_older_file_loads_in_prose_mode_with_a_warning() {
    let loaded = Config::parse(OLD).unwrap();
    assert!(!loaded.config.compression.attention.enabled);
    assert_eq!((loaded.warnings[0].kind, loaded.warnings[0].line), (ProblemKind::Outdated, Some(2)));
}

#[test]
fn a_misplaced_key_stays_where_it_is_and_is_reported() {
    let migration = migrate(&OLD.replace("ratio = 2\n", "ratio = 2\nanalysis_findings_max_tokens = 7\n")).unwrap();
    let [warning] = migration.warnings.as_slice() else { panic!("{:?}", migration.warnings) };
    assert_eq!(migration.text.lines().nth(warning.line.unwrap() - 1), Some("analysis_findings_max_tokens = 7"));
}

#[test]
fn a_file_keeps_its_encoding_and_gets_a_backup() {
    let new = migrate(OLD).unwrap().text;
    let forms = crate::saved_forms(OLD).into_iter().zip(crate::saved_forms(&new));
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("config.toml");
    let mut backups = Vec::new();
    for (old, new) in forms {
        fs::write(&path, &old).unwrap();
        backups.push((migrate_file(&path, WriteMode::Replace).unwrap().backup.unwrap(), old));
        assert_eq!(fs::read(&path).unwrap(), new);
    }
    assert!(backups[0].0.ends_with("config.toml.v2.bak"));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), backups.len() + 1);
    for (backup, old) in backups {
        assert_eq!(fs::read(backup).unwrap(), old);
    }
}

#[test]
fn a_file_that_did_not_decode_cleanly_is_never_rewritten() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("config.toml");
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for old in [
        b"version = 2 # caf\xe9\n".to_vec(),
        b"\xef\xbb\xbfversion = 2 # caf\xe9\n".to_vec(),
        [utf16("\u{feff}version = 2 # "), vec![0x00, 0xd8]].concat(),
        utf16("version = 2\n"),
    ] {
        fs::write(&path, &old).unwrap();
        let error = migrate_file(&path, WriteMode::Replace).unwrap_err();
        assert!(error.to_string().contains("save it as UTF-8"), "{error}");
        assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&directory).unwrap().count()), (old, 1));
    }
}

#[test]
fn nothing_is_written_for_a_dry_run_or_a_current_newer_or_broken_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("config.toml");
    let run = |text: &str, mode| {
        fs::write(&path, text).unwrap();
        let outcome = migrate_file(&path, mode);
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
        outcome
    };
    assert!(run(OLD, WriteMode::DryRun).unwrap().diff.contains("+version = 3"));
    assert_eq!(run(TEMPLATE, WriteMode::Replace).unwrap().diff, "");
    assert!(matches!(run("version = 7", WriteMode::Replace), Err(Error::NewerVersion { found: 7, .. })));
    assert!(matches!(run("compression = 1", WriteMode::Replace), Err(Error::Invalid { .. })));
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_permissions_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let directory = tempfile::tempdir().unwrap();
    let (real, link) = (directory.path().join("real.toml"), directory.path().join("link.toml"));
    fs::write(&real, OLD).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.toml", &link).unwrap();

    let migration = migrate_file(&link, WriteMode::Replace).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&real).unwrap(), migration.text);
    for file in [real, migration.backup.unwrap()] {
        assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o640);
    }
}

const TOP_LINES: [&str; 9] = [
    "# note",
    "version = 2",
    "host = '''\n[compression]\n# text'''",
    "compression.max_bytes = 4",
    "compression.attention.governance.enabled = false",
    "compression = { attention.telemetry = false, pressure_levels = [] }",
    "supervisor = { detectors = {}, enabled = true }",
    "supervisor.detectors.loop_threshold = 9 # why",
    "supervisor.gate = { enabled = false }",
];

const BLOCKS: [&str; 10] = [
    "[compression] # ours",
    "[ 'compression' ]\nattention.enabled = true\nlist = [\n  1, # one\n]",
    "[compression]\nattention = { governance = { verify_hash = false } }",
    "# first\n[[compression.pressure_levels]]\nthreshold = 9\ntarget_ratio = 3",
    "\t[compression.attention]\n\tvalidator = false",
    "[compression.attention.governance]",
    "[compression.decision]\ntext = '''\n# text'''",
    "[supervisor.detectors]\nsequential_max_steers_per_turn = 4",
    "[supervisor.gate]\n# nothing",
    "\n[[host2]]\nname = 'é'\n",
];

fn old_files() -> impl Strategy<Value = String> {
    let some = |all: &'static [&'static str], most| prop::sample::subsequence(all, 0..=most).prop_shuffle();
    (some(&TOP_LINES, 3), some(&BLOCKS, 4), any::<bool>(), any::<bool>())
        .prop_map(|(top, blocks, ends_line, crlf)| {
            let text = [top, blocks].concat().join("\n") + if ends_line { "\n" } else { "" };
            if crlf { text.replace('\n', "\r\n") } else { text }
        })
        .prop_filter("tables clash", |text| Config::parse(text).is_ok())
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn migration_only_inserts_changes_no_setting_and_is_idempotent(old in old_files()) {
        let once = migrate(&old).unwrap();
        prop_assert_eq!(&once.warnings, &[]);
        prop_assert_eq!(Config::parse(&once.text).unwrap().config, Config::parse(&old).unwrap().config);

        let mut new = once.text.chars();
        prop_assert!(old.replace("version = 2", "version = 3").chars().all(|c| new.any(|kept| kept == c)));
        if old.contains('\r') {
            prop_assert!(!once.text.replace("\r\n", "").contains('\n'));
        }

        let twice = migrate(&once.text).unwrap();
        prop_assert_eq!((twice.text, twice.changes), (once.text, vec![]));
    }
}
