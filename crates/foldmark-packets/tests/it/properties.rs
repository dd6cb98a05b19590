use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::{quoted, read, step};

fn soup(pieces: &'static str) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(Vec::from_iter(pieces.split('~'))), 0..12).prop_map(|it| it.concat())
}

const COMMAND: &str = "make ~git commit ~sed -i ~'s/é/ü/' ~a.rs ~cat > ~<<E\n~E\n~$(~)~\"~'~\\~ | head ~ && ~\n~-k ~é";
const RESULT: &str = "Exit code 1~\n~\r~Chunk ID: ~\nOutput:\n~<returncode>~</returncode>~<output>~</output>~<status>~\
    {\"output\":\"~\",\"exit_code\":1}~\\n~\\~\"~é~FAILED ~--- FAIL~[a 1a2b3c4] ~<usage>~</usage>~agentId: ~\
    The user rejected ~the user said:\n~<feedback>~</feedback>~Process running with ID ~id: 7~User has approved ";

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_000, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn every_range_lies_within_its_text(command in soup(COMMAND), result in soup(RESULT)) {
        let tools = ["Task", "clarify", "send_message", "ExitPlanMode", "exec"].map(|name| step(name, json!(command), &result));
        for packet in read(&[tools.concat(), step("bash", json!({"command": command}), &result).to_vec()].concat()) {
            prop_assert!(packet.sources().all(|source| source.passage().get(source.bytes.clone()).is_some()));
            for act in &packet.acts {
                let lines = act.verdict(3).into_iter().chain(act.receipts.iter().map(|it| it.line.clone()));
                prop_assert!(quoted(act.result.as_ref(), lines.collect()).iter().all(|line| !line.contains('\n')));
                prop_assert!(quoted(act.call.as_ref(), act.added()).iter().all(|line| !line.is_empty()));
            }
        }
    }
}
