//! One transcript in every language. `.ci/node` installs what this needs.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use foldmark::{Compactor, Transcript};
use serde_json::Value;

const LANGUAGES: [&str; 4] = ["Rust", "Python", "Node", "command line"];

const PYTHON: &str = "import foldmark, json, sys
method, store, input = sys.argv[1:]
session, messages = foldmark.Compactor(store).session('default'), json.load(open(input, 'rb'))
print(json.dumps(session.compact(messages, 2000).messages if method == 'compact' else session.restore(messages)))";

const NODE: &str = "import { Compactor } from 'foldmark';
const [method, store, input] = process.argv.slice(1);
const [session, messages] = [new Compactor(store).session('default'), JSON.parse(fs.readFileSync(input))];
const result = await (method === 'compact' ? session.compact(messages, { budget: 2000 }) : session.restore(messages));
console.log(JSON.stringify(method === 'compact' ? result.messages : result));";

/// Has `language` compact or restore the messages in the file `input`.
fn run(language: &str, method: &str, store: &Path, input: &Path) -> Value {
    let command = |program, words: &[&str]| {
        let mut command = Command::new(program);
        command.args(words).args([store, input]).current_dir(env::var("FOLDMARK_TEST_NODE_PROJECT").unwrap());
        let output = command.output().unwrap();
        assert!(output.status.success(), "{language}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let session = || Compactor::open(store).unwrap().session("default");
    let given = || Transcript::parse(fs::read(input).unwrap()).unwrap();
    let json = match (language, method) {
        ("Rust", "compact") => session().compact(&given(), 2000).unwrap().transcript.to_json(),
        ("Rust", _) => session().restore(&given()).unwrap().to_json(),
        ("Python", _) => command("python", &["-c", PYTHON, method]),
        ("Node", _) => command("node", &["--input-type=module", "--eval", NODE, method]),
        (_, "compact") => command("foldmark", &[method, "--budget", "2000", "--store"]),
        _ => command("foldmark", &[method, "--store"]),
    };
    serde_json::from_str(&json).unwrap()
}

#[test]
#[ignore = "needs the Python and npm packages"]
fn each_writes_the_same_record_and_reads_the_others_stores() {
    let folder = tempfile::tempdir().unwrap();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/token-refresh.json");
    let whole: Value = serde_json::from_slice(&fs::read(&fixture).unwrap()).unwrap();

    let [small, others @ ..] =
        LANGUAGES.map(|language| run(language, "compact", &folder.path().join(language), &fixture));
    assert!(small.to_string().contains("<history checkpoint="));
    for (language, other) in LANGUAGES[1..].iter().zip(others) {
        assert_eq!(other, small, "{language}");
    }

    let input = folder.path().join("small.json");
    fs::write(&input, small.to_string()).unwrap();
    for writer in LANGUAGES {
        for reader in LANGUAGES {
            assert_eq!(run(reader, "restore", &folder.path().join(writer), &input), whole, "{writer} to {reader}");
        }
    }
}
