//! Narrows tool output before it enters the context, and archives the original first.

use foldmark_archive::{Artifact, Batch, Digest, RecallTools};
use foldmark_condense::{Decision, Focus, OnInvalid, Output, Round, Settings, Voided};
use foldmark_model::Spend;
use foldmark_transcript::{Message, Part, PartAt, Role, Transcript, steps, text};

use crate::{Result, Session};

/// What the line that names an artifact may cost.
const ARTIFACT_NOTE_TOKENS: usize = 250;

/// One output, narrowed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Condensed {
    /// What to show in its place.
    pub text: String,
    /// The handle by which the original is recalled.
    pub handle: String,
    /// The original as a file, if it is 512 KiB or more and the store has a folder.
    pub artifact: Option<Artifact>,
    /// Why the selector model's answer was not used, if it was not.
    pub voided: Option<Voided>,
}

/// A round of results, narrowed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CondensedRound {
    /// The transcript with the views in place of the oversized results.
    pub transcript: Transcript,
    /// Which results were replaced, and by what.
    pub replaced: Vec<(PartAt, Condensed)>,
    /// Why the selector model's answer was not used, if it was not.
    pub voided: Option<Voided>,
}

impl Session {
    /// Archives `output` byte for byte, and gives the lines of it that matter within `budget` tokens.
    /// The selector model chooses them if there is one, and rules do if its answer is unusable.
    pub fn condense(&self, output: &[u8], budget: usize, focus: &str) -> Result<Condensed> {
        let mut batch = Batch::default();
        let digest = batch.add_bytes(output);
        let handle = self.archive().handles(&batch)?.of(&digest);
        self.archive().keep(&batch)?;
        drop(batch);
        let decoded = text::decode(output);
        let (mut chosen, mut voided) = (None, None);
        if self.settings().selector.is_some() {
            let settings = Settings::default().with_tokens_threshold(budget).with_round_budget(budget);
            let round = Round::new([Output::new(&decoded).with_handle(&handle)], settings, self.counter());
            let (decisions, why) = self.decide(&round.with_goal(focus))?;
            (chosen, voided) = (decisions.first().and_then(Decision::view).cloned(), why);
        }
        let focus = Focus::default().with_task(focus);
        let view = chosen
            .unwrap_or_else(|| foldmark_condense::condense(&decoded, budget, &focus, Some(&handle), self.counter()));
        Ok(Condensed { text: view.text().to_owned(), handle, artifact: self.artifact(&digest, output.len())?, voided })
    }

    /// Narrows the oversized results of the last step, within one budget for the round. Call it when they have been
    /// appended and not yet sent, and keep the returned transcript. It blocks on the selector model, if there is one.
    ///
    /// Images, structured payloads, the user's answers and the results of recall tools pass untouched.
    pub fn condense_results(&self, transcript: &Transcript) -> Result<CondensedRound> {
        let mut result = CondensedRound { transcript: transcript.clone(), replaced: Vec::new(), voided: None };
        let messages = transcript.messages();
        let Some(step) = steps(messages).pop().filter(|_| self.condenses()) else { return Ok(result) };
        let (places, outputs): (Vec<(PartAt, &str)>, Vec<Output<'_>>) = step
            .exchanges()
            .iter()
            .filter_map(|exchange| self.output(messages, exchange.call, exchange.result?))
            .unzip();

        let round_within =
            |budget| Round::new(outputs.clone(), self.round_settings().with_round_budget(budget), self.counter());
        let budget = self.config().supervisor.condense.round_budget;
        let files = places.iter().filter(|(_, text)| text.len() >= Artifact::THRESHOLD_BYTES).count();
        let for_notes = (files * ARTIFACT_NOTE_TOKENS).min(budget / 2);
        let mut round = round_within(budget - for_notes);
        if round.oversized().is_empty() {
            return Ok(result);
        }
        let mut batch = Batch::default();
        let digests: Vec<(usize, Digest)> =
            round.oversized().into_iter().map(|at| (at, batch.add_text(places[at].1))).collect();
        let handles = self.archive().handles(&batch)?;
        self.archive().keep(&batch)?;
        digests.iter().for_each(|(at, digest)| round.set_handle(*at, handles.of(digest)));

        let said = |role, messages: &[Message]| {
            messages.iter().filter(|message| message.role() == role).map(Message::text).collect::<Vec<_>>().join("\n")
        };
        let (standing, reason) = (said(Role::System, messages), said(Role::Assistant, &messages[step.range()]));
        let goal = self.goal(transcript)?.unwrap_or_default();
        let round = round.with_standing_context(&standing).with_goal(&goal).with_reason(&reason);
        let (decisions, voided) = self.decide(&round)?;

        let mut edited = messages.to_vec();
        for (at, digest) in digests {
            let (Some(view), (place, original)) = (decisions[at].view(), places[at]) else { continue };
            let artifact = self.artifact(&digest, original.len())?;
            let note = artifact.as_ref().map(|file| {
                format!(
                    "\n[Whole output: {}, with its pages listed in {}]",
                    file.path().display(),
                    file.manifest().display()
                )
            });
            let note = note.filter(|note| self.counter().count(note) < for_notes / files.max(1));
            let text = format!("{}{}", view.text(), note.unwrap_or_default());
            let message = &mut edited[place.message];
            let nth = message.parts().iter().take(place.part).filter(|part| matches!(part, Part::Result(_))).count();
            *message = message.with_result_text(nth, &text);
            result
                .replaced
                .push((place, Condensed { text, handle: handles.of(&digest), artifact, voided: voided.clone() }));
        }
        (result.transcript, result.voided) = (transcript.with_messages(edited), voided);
        Ok(result)
    }

    fn decide(&self, round: &Round<'_>) -> Result<(Vec<Decision>, Option<Voided>)> {
        let asked = self.settings().selector.as_ref().and_then(|selector| Some((selector, round.question()?)));
        let Some((selector, question)) = asked else { return Ok((round.select(), None)) };
        let (answer, mut spend) = (selector.ask(question.request()), Spend::default());
        spend.record(question.request(), &answer);
        self.add_spend(&spend)?;
        let selection = question.answer(&answer);
        Ok((selection.decisions, selection.voided))
    }

    fn condenses(&self) -> bool {
        self.config().supervisor.condense_above().is_some()
    }

    fn round_settings(&self) -> Settings {
        let config = &self.config().supervisor.condense;
        let on_invalid =
            if config.on_invalid == foldmark_config::OnInvalid::Select { OnInvalid::Select } else { OnInvalid::Keep };
        let settings = Settings::default().with_tokens_threshold(config.tokens_threshold).with_on_invalid(on_invalid);
        settings.with_recallable(self.settings().recallable)
    }

    fn output<'a>(&self, messages: &'a [Message], call: PartAt, at: PartAt) -> Option<((PartAt, &'a str), Output<'a>)> {
        let part = |at: PartAt| messages.get(at.message)?.parts().get(at.part);
        let (Part::Call(call), Part::Result(result)) = (part(call)?, part(at)?) else { return None };
        let asks_user = self.settings().tools.action(call).kind == foldmark_packets::ActionKind::AskUser;
        let is_recalled = RecallTools::handles(call.name()) || RecallTools::is_reply(result.text());
        let exempt = asks_user || result.is_structured() || is_recalled;
        let output = Output::new(result.text()).with_call(call.name(), call.arguments()).with_error(result.is_error());
        Some(((at, result.text()), output.with_exempt(exempt)))
    }

    fn artifact(&self, digest: &Digest, bytes: usize) -> Result<Option<Artifact>> {
        Ok(if bytes >= Artifact::THRESHOLD_BYTES { self.archive().artifact(digest)? } else { None })
    }
}
