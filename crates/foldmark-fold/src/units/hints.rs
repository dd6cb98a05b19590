//! Plain hints from the host become knowledge, without a model.

use foldmark_transcript::quote::is_whole;
use foldmark_transcript::{Origin, TokenCounter, secrets};

use super::ground::Shown;
use super::proposal::Proposal;
use super::source::Source;
use super::validate::Validator;
use super::{Evidence, FoldOptions, FoldReport, Kind, Lane, Rule, Status, Units, quote, retain};

impl Units {
    /// Carries each hint as knowledge if the evidence holds it verbatim, and reports the others as dropped.
    ///
    /// A hint is validated like a model's unit, whatever the options say: it is established only by the user's words
    /// or a tool's output, and not if it was cut out of a denial. Leave the passage in which the agent stated the
    /// hints out of `evidence`, or each will be found there. The bounds of `options` are applied, also when there are
    /// no hints.
    pub fn remember(
        &mut self,
        hints: impl IntoIterator<Item = impl AsRef<str>>,
        evidence: &[Evidence],
        task: &str,
        options: &FoldOptions,
        counter: &dyn TokenCounter,
    ) -> FoldReport {
        let sources = Source::all(evidence.to_vec());
        let nothing = Units::default();
        let validator =
            Validator { shown: Shown::new(&sources, &[], &nothing, ""), instructions: "", checks_claims: true };
        let (mut report, since) = (FoldReport::default(), self.clock);

        for (number, hint) in hints.into_iter().enumerate() {
            let text = secrets::mask(hint.as_ref().trim()).into_owned();
            let citable = sources.iter().enumerate().filter(|(_, source)| source.evidence.lane != Lane::Archive);
            let places = citable.filter_map(|(index, source)| {
                let mut places = source.text().match_indices(&text).map(|(at, _)| at..at + text.len());
                quote::cite(&sources, index, 0..source.text().len(), places.find(|at| is_whole(source.text(), at))?)
            });
            let mut best = places.max_by_key(|cited| (cited.is_primary, cited.origin == Origin::User));
            if best.is_none() {
                report.violate(Some(number), Rule::QuoteNotFound, &text);
            } else if quote::is_trivial(&text) {
                report.violate(Some(number), Rule::TrivialQuote, &text);
                best = None;
            }

            let (kind, status) = (Some(Kind::Observation), Some(Status::Established));
            let proposal = Proposal { kind, status, text, ..Proposal::default() };
            if let Some(mut candidate) =
                validator.judge(number, proposal, Vec::from_iter(best.map(Into::into)), &mut report)
            {
                candidate.unit.knowledge = true;
                candidate.admit(self, &mut report);
            }
        }
        retain::settle(self, since, &secrets::mask(task), None, options, counter, &mut report);
        report
    }
}
